# shellcheck shell=bash
# Completion for hwfacts and hwfactsd. It reads their --help, so it knows whatever the installed release knows.

# _hwfacts_listed HELP HEADINGS: the first word of each line below the headings that match.
_hwfacts_listed() {
    awk -v wanted="^($2)" '/^[^ ]/ { listed = $0 ~ wanted && /:$/ } listed && /^  [^ ]/ { print $1 }' <<<"$1"
}

# _hwfacts_argument HELP OPTION: what the option's value is called; nothing for a switch.
_hwfacts_argument() {
    awk -v option="$2" '$1 == option && index($0, option " " $2) == 3 { print $2; exit }' <<<"$1"
}

_hwfacts_offer() {
    mapfile -t COMPREPLY < <(compgen -W "$1" -- "$cur")
}

_hwfacts_value() {
    case $1 in
    *FILE*) _filedir ;;
    DIR) _filedir -d ;;
    *[[:upper:]]*) ;;
    *) _hwfacts_offer "${1//|/ }" ;;
    esac
}

# Only a daemon is asked: doing the work here would probe the GPUs at the press of a key.
_hwfacts_findings() {
    _get_comp_words_by_ref -n : cur
    _hwfacts_offer "$("$1" check --url "${HWFACTS_DAEMON:-unix:/run/hwfactsd/control}" 2>/dev/null |
        sed -nE 's,^(critical|warning|unknown) ([[:alnum:]_:./-]+): .*,\2,p')"
    __ltrim_colon_completions "$cur"
}

_hwfacts() {
    # shellcheck disable=SC2034 # _init_completion sets them all
    local cur prev words cword split
    _init_completion -s || return

    local program=${words[0]/#\~/$HOME} help commands command='' word argument
    help=$("$program" --help 2>/dev/null)
    commands=$(_hwfacts_listed "$help" Commands)
    for word in "${words[@]:1:cword-1}"; do
        if [[ -z $command && $word ]] && grep -qxF -- "$word" <<<"$commands"; then
            command=$word
            help=$("$program" "$command" --help 2>/dev/null)
        fi
    done

    argument=$(_hwfacts_argument "$help" "$prev")
    if [[ $argument ]]; then
        _hwfacts_value "$argument"
    elif [[ $cur == -* || -z $commands ]]; then
        _hwfacts_offer "$(_hwfacts_listed "$help" Options)"
    elif [[ $command == capture || $prev == compare ]]; then
        _filedir
    elif [[ $command == clear ]]; then
        _hwfacts_findings "$program"
    elif [[ $command == bind ]]; then
        _hwfacts_offer "$(_hwfacts_listed "$help" Selectors | sed 's/:.*/:/')"
        [[ ${COMPREPLY[0]-} != *: ]] || compopt -o nospace
    else
        _hwfacts_offer "$(_hwfacts_listed "$help" 'Commands|Actions|Sections|Formats|Names')"
    fi
}

complete -F _hwfacts hwfacts hwfactsd
