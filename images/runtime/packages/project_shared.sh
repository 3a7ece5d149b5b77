# shellcheck shell=bash disable=SC2154,SC2034 # The scripts beside this one set and read the variables.
# What the readers of project files share. Those are given only to a step that solves, under
# workspace/, and lib/config/project.h says what else is there.

# Sets project_format, project_file, project_folder and project_options from the file of choices.
project_load() {
    local lines
    mapfile -t lines <"$1"
    project_format=${lines[0]} project_file=${lines[1]} project_options=("${lines[@]:2}")
    project_folder=$PWD/$(dirname -- "$project_file")
}

# project_refuse TEXT [LOG]: fails, with what a tool has said.
project_refuse() {
    { echo "$project_file $1" && grep -sv '^Using CPython' "${2:-}"; } | conflict
}

# What conda calls the image's platform.
project_subdir() {
    case ${img_told[ARCH]} in
    x86_64) echo linux-64 ;;
    *) echo "linux-${img_told[ARCH]}" ;;
    esac
}
