# shellcheck shell=bash disable=SC2154 # The scripts beside this one set the variables.
# Has uv read a uv.lock, a pylock.toml or a pyproject.toml. Each function runs in the project's
# folder, and leaves what uv has said in uv.log.

# The file that each of them is turned into.
uv_pylock=pylock.imgctl.toml

uv_lacks_network() { grep -qE 'Failed to (fetch|download)|error sending request|Git operation failed|HTTP status' "$img_tmp/uv.log"; }

# uv_explain TEXT
uv_explain() {
    if uv_lacks_network; then
        tail -n 10 "$img_tmp/uv.log"
        out_of_reach
    else
        project_refuse "$1" "$img_tmp/uv.log"
    fi
}

# uv_export OPTION...: the project itself is left out, so that an edit of it changes no image.
uv_export() {
    wheels_uv export --python "$pip_python" --format pylock.toml --no-emit-project -o "$uv_pylock" \
        ${project_options[@]+"${project_options[@]}"} "$@" >/dev/null 2>"$img_tmp/uv.log"
}

# uv wants to know the project's name.
uv_stand_in_for_manifest() {
    awk '/^name = / { name = $0 } /^source = \{ (editable|virtual) = "\." \}/ { print "[project]\n" name "\nversion = \"0\"" }' uv.lock >pyproject.toml
    [ -s pyproject.toml ] || rm pyproject.toml
}

# A fresh lock is known for that with no network. Where uv would have to build the project to tell,
# the lock is taken as it is.
uv_read_lock() {
    [ "${project_file##*/}" = uv.lock ] || cp -- "${project_file##*/}" uv.lock
    if [ ! -f pyproject.toml ]; then
        uv_stand_in_for_manifest
    elif uv_export --locked --offline || uv_export --locked; then
        return
    elif grep -qE 'needs to be updated|No solution found' "$img_tmp/uv.log"; then
        project_refuse "is stale; run 'uv lock'." "$img_tmp/uv.log"
        return
    elif ! grep -qE 'Failed to (build|generate package metadata).*(file://|editable\+|directory\+)' "$img_tmp/uv.log"; then
        uv_explain "cannot be read by uv."
        return
    fi
    echo "uv cannot tell here whether $project_file is stale, so it is taken as it is."
    uv_export --frozen || uv_explain "cannot be read by uv."
}

uv_solve_manifest() {
    while true; do
        pip_constrain pip-project pip-source
        rm -f "$uv_pylock"
        if wheels_choose -o "$uv_pylock" ${project_options[@]+"${project_options[@]}"} pyproject.toml; then
            if wheels_rule_out_young "$uv_pylock"; then continue; else return 0; fi
        fi
        grep -q 'No solution found' "$img_tmp/uv.log" || break
        tr -s '\n ' ' ' <"$img_tmp/uv.log" >"$img_tmp/complaint"
        loosen pip-project "$img_tmp/complaint" || loosen pip-source "$img_tmp/complaint" || break
    done
    uv_explain "cannot be solved by uv."
}

uv_has_own_indexes() {
    [[ $project_format =~ ^(uv|pyproject|pylock)$ ]] &&
        grep -sqE '^\s*(\[\[(tool\.uv\.)?index]]|(index|(extra-)?index-url|find-links)\s*=)' "$project_folder"/{pyproject,uv}.toml
}

# uv_solve_tools CALL FILE: leaves pylock.tools.toml. What that call has had stays, if all of it can.
uv_solve_tools() (
    local out=$img_tmp/pylock.tools.toml
    cd "$project_folder" && rm -f "$out" || return
    held_of "$1" | awk '$3 != "-" { print $1 "==" $2 }' >"$img_tmp/tools-held.txt"
    while true; do
        touch "$img_tmp/young.txt"
        cat "$img_tmp"/{tools-held,young}.txt >"$img_tmp/held.txt"
        if wheels_choose -o "$out" "$2"; then
            if wheels_rule_out_young "$out"; then rm "$out" && continue; else return 0; fi
        fi
        [ -s "$img_tmp/tools-held.txt" ] || break
        : >"$img_tmp/tools-held.txt"
    done
    uv_explain "has a source package whose build requirements cannot be solved."
)

# uv_select OPTION...: writes what uv would install here to selected.json.
uv_select() {
    wheels_uv pip install --no-config --offline --dry-run --no-deps --python "$pip_python" --target "$img_tmp/unused" \
        --preview-features pylock,json-output --output-format json -r "$uv_pylock" "$@" >"$img_tmp/selected.json" 2>"$img_tmp/uv.log" ||
        project_refuse "is not for the image, which has $(command "$pip_python" -V) on ${img_told[ARCH]} Linux." "$img_tmp/uv.log"
}

# Runs in the workspace. An index for the entry's own packages need not have uv.
uv_read() (
    wheels_get_uv "${pip_sources[@]}" || wheels_get_uv || { echo "uv reads $project_file, and cannot be had." && out_of_reach; } || return
    wheels_list_indexes
    [ "$project_format" != pyproject ] || { pip_settle_aims pip-project && pip_settle_aims pip-source; } || return
    cd "$project_folder" || return
    case $project_format in
    uv) uv_read_lock && uv_select ;;
    pyproject) uv_solve_manifest && uv_select ;;
    *) cp -- "${project_file##*/}" "$uv_pylock" && uv_select ${project_options[@]+"${project_options[@]}"} ;;
    esac
)
