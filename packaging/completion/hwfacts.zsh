#compdef hwfacts hwfactsd
# It reads the program's --help, so it knows whatever the installed release knows.

local program=${~words[1]} help word argument
local -a commands choices

# _hwfacts_listed HEADINGS: "name:description" for each line below the headings that match.
_hwfacts_listed() {
    awk -v wanted="^($1)" '
        /^[^ ]/ { listed = $0 ~ wanted && /:$/ }
        listed && /^  [^ ]/ { name = $1; sub(/^  (--[^ ]+ [^ ]+|[^ ]+) +/, ""); print name ":" $0 }' <<<$help
}

help=$($program --help 2>/dev/null)
commands=(${(f)"$(_hwfacts_listed Commands)"})
for word in ${words[2,CURRENT-1]}; do
    if (( ${commands[(I)${(b)word}:*]} )); then
        help=$($program $word --help 2>/dev/null)
        break
    fi
done

argument=$(awk -v option=${words[CURRENT-1]} \
    '$1 == option && index($0, option " " $2) == 3 { print $2; exit }' <<<$help)
case $argument in
*FILE*) _files ;;
DIR) _files -/ ;;
*[[:upper:]]*) _message $argument ;;
?*) compadd -- ${(s:|:)argument} ;;
*)
    if [[ $PREFIX == -* || $#commands == 0 ]]; then
        choices=(${(f)"$(_hwfacts_listed Options)"})
        _describe -o option choices
    elif [[ $word == capture || ${words[CURRENT-1]} == compare ]]; then
        _files
    elif [[ $word == clear ]]; then
        # Only a daemon is asked: doing the work here would probe the GPUs at the press of a key.
        compadd -- $($program check --url ${HWFACTS_DAEMON:-unix:/run/hwfactsd/control} 2>/dev/null |
            sed -nE 's,^(critical|warning|unknown) ([[:alnum:]_:./-]+): .*,\2,p')
    elif [[ $word == bind ]]; then
        compadd -S '' -- $(_hwfacts_listed Selectors | sed -E 's/:(N|NAME):.*/:/; t; s/:.*//')
    else
        choices=(${(f)"$(_hwfacts_listed 'Commands|Actions|Sections|Formats|Names')"})
        _describe argument choices
    fi
    ;;
esac
