#compdef imgctl
# Commands and options come from imgctl's help, and names from the catalog.
local verb i
local -a place takes_file
for ((i = 2; i < CURRENT; i++)); do
    case $words[i] in
    -C | --directory) place=(-C ${(Q)words[++i]}) ;;
    -*) ;;
    *) verb=${verb:-$words[i]} ;;
    esac
done
takes_file=($($words[1] help $verb 2>/dev/null | sed -En 's/^ *((-.), )?(--[a-z-]+) (DIR|FILE) .*/\2 \3/p'))
case ${takes_file[(Ie)$words[CURRENT-1]]}:$words[CURRENT]:$verb in
[1-9]*) _files ;;
*:-*:*) compadd -- ${(f)"$($words[1] help $verb 2>/dev/null | sed -n 's/^ *\(-., \)\{0,1\}\(--[a-z-]*\).*/\2/p')"} ;;
*:(|help)) compadd -- ${(f)"$($words[1] --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p')"} ;;
*:(init|sync|test|diff|inventory)) _files ;;
*) compadd -- ${(f)"$($words[1] $place list 2>/dev/null)"} ;;
esac
