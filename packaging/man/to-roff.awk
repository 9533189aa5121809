# Turns what a program prints into part of a man page. The variable "part" chooses:
#   names     the names under "Commands:", one a line
#   options   the list of options
#   command   the help of one command, without the options that all commands have
#   settings  the output of --print-config

function escape(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    gsub(/'/, "\\(aq", text)
    gsub(/"/, "\\(dq", text)
    gsub(/~/, "\\(ti", text)
    sub(/^ +/, "", text)
    return (text ~ /^\./ ? "\\&" : "") text
}

function entry(name, argument, help) {
    print ".TP"
    print "\\fB" escape(name) "\\fR" (argument == "" ? "" : " \\fI" escape(argument) "\\fR")
    print escape(help)
    in_list = 1
}

# A name, perhaps one blank and an argument, then more blanks and the help.
function item(    argument) {
    if (!match($0, /^  [^ ]+ [^ ]+  /) && !match($0, /^  --[^ ]+ [^ ]+/))
        match($0, /^  [^ ]+/)
    argument = RLENGTH > length($1) + 2 ? $2 : ""
    entry($1, argument, substr($0, RLENGTH + 1))
}

function prose() {
    if (in_list)
        print ".PP"
    in_list = 0
    print escape($0)
}

/^[A-Z][^:]*:$/ { heading = $0 }
/^$/ { heading = ""; in_list = 1 }

part == "names" && heading == "Commands:" && /^  / { print $1 }
part == "options" && heading ~ /^Options/ && /^  --/ { item() }

part == "command" && heading != "Options of every command:" && !/^$/ && $0 != "Options:" {
    if (sub(/^Usage: /, "")) {
        sub(/ \[OPTION\]\.\.\.$/, "")
        print ".SS " escape($0)
        getline
        in_list = 0
    } else if (/^  ([^ ]+ \| )?hwfacts /) {
        print ".IP\n" escape($0)
        in_list = 1
    } else if (heading != "" && /^  [^ ]/) {
        item()
    } else {
        prose()
    }
}

part == "settings" && /^\[/ { print ".SS " $0 }
part == "settings" && /^$/ { help = "" }
part == "settings" && /^# / { help = help substr($0, 2) }
part == "settings" && /^#[^ ]/ {
    entry(substr($1, 2) " =", substr($0, length($1) + 4), help)
}
