# shellcheck shell=sh
# Runs one of the catalog's own checks, in a folder that holds a copy of its files.
own=$CHECKS/../custom/$IMGCTL_CHECK
[ ! -d "$own/files" ] || cp -R "$own/files/." .
script=$own/script
case $(head -n 1 "$script") in
'#!'*) cp "$script" .script && chmod +x .script && exec ./.script ;;
*) exec sh -e "$script" ;;
esac
