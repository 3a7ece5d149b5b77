# shellcheck shell=bash
# Does what `conda activate` does:
#
#   activate.sh PREFIX KEPT COMMAND...      runs a command in that environment
#   activate.sh PREFIX KEPT --record USER   lists what it changes, for the image's configuration
#
# KEPT lists the variables, between commas, that the catalog has set. A package may add to those, and
# not replace them. IMGCTL_ACTIVATED has a checksum for each script whose work the environment
# already holds, so that none runs twice.
set -euo pipefail
img_prefix=$1 img_kept=$2
shift 2

# Prints the environment that results. Packages' scripts may set options, arguments and any variable.
img_activate() {
    local img_file img_mark img_pair
    set +eu
    export CONDA_PREFIX=$img_prefix
    [[ :$PATH: == *":$img_prefix/bin:"* ]] || PATH=$img_prefix/bin:$PATH
    for img_file in "$img_prefix"/etc/conda/{env_vars.d/*,activate.d/*.sh} "$img_prefix/conda-meta/state"; do
        [ -f "$img_file" ] || continue
        img_mark=$(command -p cksum <"$img_file") img_mark=${img_mark%% *}
        [[ :$IMGCTL_ACTIVATED: != *":$img_mark:"* ]] || continue
        export IMGCTL_ACTIVATED=${IMGCTL_ACTIVATED:+$IMGCTL_ACTIVATED:}$img_mark
        if [[ $img_file == */activate.d/* ]]; then
            img_source "$img_file" </dev/null >&2
            set +eu
            continue
        fi
        while IFS= read -rd '' img_pair; do export "${img_pair?}"; done < <("$img_prefix/bin/python" -E -c '
import json, sys
found = json.load(open(sys.argv[1]))
for pair in found.get("env_vars", {} if sys.argv[1].endswith("/state") else found).items():
    sys.stdout.write("%s=%s\0" % pair)' "$img_file")
    done
    command -p env -0
}

img_source() {
    local img_script=$1
    shift
    # shellcheck source=/dev/null
    . "$img_script"
}

# Fills img_changes with NAME=VALUE.
img_compare() {
    local -A img_before=()
    local img_pair img_name img_ended=''
    while IFS= read -rd '' img_pair; do img_before[${img_pair%%=*}]=${img_pair#*=}; done < <(command -p env -0)
    while IFS= read -rd '' img_pair; do
        img_name=${img_pair%%=*} img_ended=1
        [[ ! $img_name =~ ^(_|SHLVL|PWD|OLDPWD|SHELLOPTS|BASHOPTS|BASH_FUNC_.*)$ ]] || continue
        [[ -z ${img_before[$img_name]+set} || ${img_before[$img_name]} != "${img_pair#*=}" ]] || continue
        [[ ,$img_kept, != *",$img_name,"* || -z ${img_before[$img_name]:-} ||
            " ${img_pair#*=} " == *[\ :\;]"${img_before[$img_name]}"[\ :\;]* ]] || continue
        img_changes+=("$img_pair")
    done < <(img_activate)
    [ -n "$img_ended" ] || { echo "A script in $img_prefix/etc/conda/activate.d ends the shell that reads it." >&2 && exit 1; }
}

img_changes=()
[ "$1" != --record ] || HOME=$(getent passwd "${2%:*}" | cut -d: -f6) || true
[ ! -d "$img_prefix/conda-meta" ] || img_compare
[ "$1" = --record ] || exec /usr/bin/env ${img_changes[@]+"${img_changes[@]}"} "$@"
for img_pair in ${img_changes[@]+"${img_changes[@]}"}; do
    printf '%s\n' "${img_pair//$'\n'/ }"
done | LC_ALL=C sort >/opt/imgctl/activated.env
