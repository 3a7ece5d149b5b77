# shellcheck shell=sh
# Runs one of the catalog's own checks, in a folder that holds a copy of its files.
[ ! -d "$CHECKS/../custom/files" ] || cp -R "$CHECKS/../custom/files/." .
script=$CHECKS/../custom/script
case $(head -n 1 "$script") in
'#!'*) cp "$script" .script && chmod +x .script && exec ./.script ;;
*) exec sh -e "$script" ;;
esac
