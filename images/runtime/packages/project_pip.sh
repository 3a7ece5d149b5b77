# shellcheck shell=bash disable=SC2154,SC2034 # The scripts beside this one set and read the variables.
# The pip step of an entry that has a project file or `compile`. lib/config/packageset.h names its
# calls. Nothing is compiled here: a step that installs is given the wheels.
#
# While it solves, what has been chosen is not installed. Each such package has a *stub*, a record
# that makes pip take it for installed, so that the entry's other lines are solved around it.
# shellcheck source=images/runtime/packages/project_shared.sh
. "$img_given/project_shared.sh"
# shellcheck source=images/runtime/packages/project_pixi.sh
. "$img_given/project_pixi.sh"
# shellcheck source=images/runtime/packages/project_uv.sh
. "$img_given/project_uv.sh"
# shellcheck source=images/runtime/packages/project_compile.sh
. "$img_given/project_compile.sh"

project_file='' project_format=none project_folder=$PWD

# A tool gives URLs with their ${NAME}s filled in.
project_hide_secrets() {
    [ ${#pip_secrets[@]} -gt 0 ] && [ -s "$img_pins" ] || return 0
    cut -f5 "$img_pins" | pip_as_written | paste "$img_pins" - |
        awk -F'\t' -v OFS='\t' '{ print $1, $2, $3, $4, $5 ~ /:\/\// ? $6 : $5 }' >"$img_tmp/hidden.tsv"
    cat "$img_tmp/hidden.tsv" >"$img_pins"
}

# project_do TASK ARGUMENT...: see project_tasks.py.
project_do() {
    local status=0
    pip_as project_tasks.py "$img_tmp" "$img_pins" "$@" || status=$?
    case $status in
    0) project_hide_secrets ;;
    "$img_conflict") tail -n 5 "$img_tmp/pip.log" | conflict ;;
    "$img_out_of_reach") out_of_reach ;;
    *) return "$status" ;;
    esac
}

project_read() {
    local choices
    for choices in .imgctl-project-*; do [ ! -f "$choices" ] || project_load "$choices"; done
    case $project_format in
    none) ;;
    pixi) pixi_list pypi ;;
    conda-lock) sed -n "s/^$(project_subdir)\\t//p" .imgctl-listed.tsv >"$img_tmp/listed.tsv" ;;
    *) uv_read ;;
    esac || return
    project_do gather "$project_folder" "$project_file" "$project_format"
}

project_forget() { sed -i "/^$1\\(-build\\)\\?\\t/d" "$img_pins"; }

# project_add FILE...: solves those requirements around all that has been chosen. pip must know the
# real metadata of a package of which an extra is asked for.
project_add() {
    local call file lacking files=()
    for file; do [ ! -s "$file" ] || files+=(-r "$file"); done
    [ ${#files[@]} -gt 0 ] || return 0
    call=$(next_call pip)
    while true; do
        project_do stubs || return
        pip_solve "$call" "${pip_sources[@]}" -c "$img_tmp/from-conda.txt" -c "$img_tmp/stubs.txt" "${files[@]}" | tee "$img_tmp/solving.log" || return
        mapfile -t lacking < <(sed -n 's/^WARNING: \(\S*\) \S* does not provide the extra.*/\1/p' "$img_tmp/solving.log" | grep -vxFf "$img_tmp/filled" | sort -u)
        [ ${#lacking[@]} -gt 0 ] || return 0
        printf '%s\n' "${lacking[@]}" >>"$img_tmp/filled"
        project_forget "$call"
        project_do fill "${lacking[@]}" || return
    done
}

# Installs, or only keeps, the wheels and whatever else pip has chosen.
project_install() {
    local call
    while read -r call; do
        # The image may have another build of the same version.
        if [ "$call" = pip-compiled ]; then pip_places=(--force-reinstall); else pip_places=(); fi
        pip_install_pins "$call" </dev/null || return
    done < <(cut -f1 "$img_pins" | grep -v -e '-build$' -e '^pip-source$' | LC_ALL=C sort -u)
}

# project_solve_tools CALL FILE: a project that names indexes of its own gets its tools from those.
project_solve_tools() {
    if uv_has_own_indexes; then
        uv_solve_tools "$@" && project_do chosen_tools "$1" "$project_folder"
    else
        pip_solve "$1" --ignore-installed --prefer-binary "${pip_sources[@]}" -r "$2"
    fi
}

# project_choose_tools NAME: for the source package in sources/NAME.
project_choose_tools() {
    local call=pip-for-$1-build
    project_do tools "$1" "$project_folder" || return
    cat "$img_tmp/needed.txt" "$img_tmp/useful.txt" >"$img_tmp/all-tools.txt"
    [ -s "$img_tmp/all-tools.txt" ] || return 0
    project_solve_tools "$call" "$img_tmp/all-tools.txt" >/dev/null && return
    forget_verdict
    [ ! -s "$img_tmp/needed.txt" ] || project_solve_tools "$call" "$img_tmp/needed.txt"
}

# Runs the build backend of each source that does not say in its files what it is.
project_describe_unread() {
    local folder name is_installed=''
    for folder in "$img_tmp"/sources/unread-*; do
        [ -d "$folder" ] || continue
        name=${folder##*/}
        project_choose_tools "$name" || return
        if [ -z "$is_installed" ] && pins_of "pip-for-$name-build" | grep $'\tborrowed$' >/dev/null; then
            is_installed=1
            rm -rf "$img_tmp/stubs"
            last_call='' project_install || return
        fi
        project_make_bench "$name" "$folder" '' && bash -p /compile/run "$name" describe || return
        project_forget "pip-for-$name-build"
        project_do described "$name" || return
    done
}

project_solve() {
    local name
    : >"$img_tmp/filled"
    pip_variables+=("PYTHONPATH=$img_tmp/stubs$(printf '%s\n' "${pip_variables[@]}" | sed -n 's/^PYTHONPATH=/:/p' | tail -n 1)")
    project_read || return
    project_add .imgctl-hashed.txt || return
    project_add .imgctl-plain.txt "$img_tmp/compiled.txt" || return
    : >"$img_tmp/compiled.txt"
    project_describe_unread || return
    project_add "$img_tmp/compiled.txt" || return
    while read -r name _; do project_choose_tools "$name" </dev/null || return; done < <(pins_of pip-source)
}

project_keep_for_compiling() {
    local name
    project_do keep || return
    while read -r name _; do
        pins_of "pip-for-$name-build" | pip_download "$img_tmp/tools-$name" "$img_tmp/tools-$name" || return
    done < <(pins_of pip-source)
}

project_get() {
    last_call=1
    is_locked || project_solve || return
    ! is_keeping || project_keep_for_compiling || return
    project_install || return
    may_stop || pip_mend_notes
}
