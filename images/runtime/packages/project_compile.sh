# shellcheck shell=bash disable=SC2154 # The scripts beside this one set the variables.
# Gets a source package ready in /compile, so that project_run.sh can build it with no network.
#
#   env/        a virtual environment: its tools, and links to what it borrows from the image
#   source      a link to its folder
#   settings    an array of the image's variables, and one of the command that activates conda's
#   options     more arguments for pip, and more variables, from the project's own settings

# project_make_bench NAME FOLDER ARCHITECTURES
project_make_bench() {
    local tools=$img_tmp/tools-$1 variable variables=() files
    rm -rf /compile/{env,source}
    mkdir -p /compile "$tools"
    ln -s "$2" /compile/source
    cp "$img_given/project_run.sh" /compile/run
    pins_of "pip-for-$1-build" | pip_download "$tools" "$tools" || return
    command "$pip_python" -m venv --without-pip /compile/env || return
    project_do link "$1" pip || return
    mapfile -t files < <(find_files "$tools")
    [ ${#files[@]} = 0 ] || /compile/env/bin/python -Im pip install -q --no-deps --no-index --no-compile --disable-pip-version-check "${files[@]}" || return
    project_do link "$1" borrowed || return
    # A proxy's URL may have a password in it.
    for variable in "${pip_variables[@]}"; do
        [[ ${variable%%=*} =~ ^(PIP_.*|PYTHONPATH|.*_(proxy|PROXY)|IMGCTL_REFRESH)$ ]] || variables+=("$variable")
    done
    [ -z "$3" ] || variables+=("TORCH_CUDA_ARCH_LIST=$3")
    {
        echo "variables=($(printf '%q ' "${variables[@]}"))"
        echo "activation=($(printf '%q ' /usr/bin/env "${pip_command[@]:0:${#pip_command[@]}-3}"))"
        printf 'prefix=%q\n' "$PREFIX"
    } >/compile/settings
}

find_files() {
    local each
    for each in "$1"/*; do [ ! -f "$each" ] || echo "$each"; done
}

project_prepare() {
    local name architectures
    { read -r name && read -r architectures; } <"$img_given/prepare"
    project_do fetch "$name" /compile/fetched || return
    project_make_bench "$name" "$(readlink /compile/fetched/top)" "$architectures"
}
