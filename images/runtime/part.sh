# shellcheck shell=bash
# Builds one part, with the arguments of step.sh. The install script fills $PREFIX. That, and
# whatever it puts under /out, is all that is kept.

# expose FOLDER PROGRAM...: links only these into $PREFIX/bin, so that the rest of a conda
# environment shadows nothing on PATH.
expose() {
    local program
    mkdir -p "${img_told[PREFIX]}/bin"
    for program in "${@:2}"; do ln -s "$1/$program" "${img_told[PREFIX]}/bin/"; done
}

# Has the loader find the libraries in a folder. The manifest must say `ldconfig: true`.
add_library_folder() {
    mkdir -p /out/etc/ld.so.conf.d
    echo "$1" >"/out/etc/ld.so.conf.d/00-imgctl-$img_component.conf"
}

# step.sh calls this before the script. The folder's name is fixed, since builds note where they ran.
img_start_part() {
    WORK=/tmp/imgctl-work img_root=/out
    rm -rf "$WORK"
    mkdir -p "$WORK" "/out${img_told[PREFIX]%/*}"
    export HOME=$WORK
}

# shellcheck source=images/runtime/step.sh
. /opt/imgctl/step.sh
mv "${img_told[PREFIX]}" "/out${img_told[PREFIX]}"
rm -rf /tmp/imgctl-work
