# shellcheck shell=bash
# Completion for imgctl. Commands and options come from its help, and names from the catalog.

_imgctl() {
    local program=${COMP_WORDS[0]} current=${COMP_WORDS[COMP_CWORD]} verb='' place=() words i
    for ((i = 1; i < COMP_CWORD; i++)); do
        case ${COMP_WORDS[i]} in
        -C | --directory) place=(-C "${COMP_WORDS[++i]}") ;;
        -*) ;;
        *) verb=${verb:-${COMP_WORDS[i]}} ;;
        esac
    done
    if "$program" help ${verb:+"$verb"} 2>/dev/null | sed -En 's/^ *((-.), )?(--[a-z-]+) (DIR|FILE) .*/\2\n\3/p' |
        grep -qxF -- "${COMP_WORDS[COMP_CWORD - 1]}"; then
        return
    fi
    case $current:$verb in
    -*) words=$("$program" help ${verb:+"$verb"} 2>/dev/null | sed -n 's/^ *\(-., \)\{0,1\}\(--[a-z-]*\).*/\2/p') ;;
    *: | *:help) words=$("$program" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p') ;;
    *:init | *:sync | *:test | *:diff | *:inventory) return ;;
    *) words=$("$program" "${place[@]}" list 2>/dev/null | grep -x '[a-z0-9._-]*') ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o default -F _imgctl imgctl
