# shellcheck shell=bash
# Functions with which the tests make libraries and Python distributions inside an image.
set -e
export LIB=/usr/lib/x86_64-linux-gnu CUDA=/usr/local/cuda SITE=/usr/lib/python3/dist-packages
export EXT=cpython-311-x86_64-linux-gnu.so

# library PATH [FLAG...]: of the C++ in $CODE.
library() {
    mkdir -p "${1%/*}"
    g++ -x c++ -shared -fPIC - -x none -o "$1" "-Wl,--no-as-needed,-soname,${1##*/}" "${@:2}" \
        <<<"${CODE:-int f() { return 0; \}}"
}

# needing PATH NAME [FLAG...]: a library that links NAME, which is nowhere.
needing() {
    CODE='' library "/tmp/gone/$2"
    library "$1" "/tmp/gone/$2" "${@:3}"
    rm -r /tmp/gone
}

# Prints the source of a real Python module of that name, which evaluates $2 when it is imported.
module() {
    echo "struct Module { long head[5]; const char *name, *doc; long rest[6]; } m = {{1}, \"$1\"};
        extern \"C\" void *PyModule_Create2(Module *, int); ${3:-}
        extern \"C\" void *PyInit_$1() { ${2:-0}; return PyModule_Create2(&m, 1013); }"
}

# package NAME [LINE...]: with those lines in its __init__.py.
package() {
    mkdir -p "$SITE/$1"
    printf '%s\n' "${@:2}" >"$SITE/$1/__init__.py"
}

# record NAME-VERSION FOLDER [REQUIREMENT...]: says that an installer put FOLDER there.
record() {
    local info=$SITE/$1.dist-info requirement
    mkdir -p "$info"
    touch "$info/REQUESTED"
    echo "Name: ${1%-*}" >"$info/METADATA"
    for requirement in "${@:3}"; do echo "Requires-Dist: $requirement" >>"$info/METADATA"; done
    (cd "$SITE" && find -L "$2" -type f -printf '%p,,%s\n') >"$info/RECORD"
}

# kernels PATH VIRTUAL CODE [FLAG...]: a library with GPU code.
kernels() {
    CODE="$(holding "$2" "$3") ${CODE:-}" library "$1" "${@:4}"
}

# fatbin VIRTUAL CODE: prints the path of a file with that GPU code. Each is compiled once.
fatbin() {
    echo '__global__ void k() {}' >/tmp/k.cu
    [ -f "/tmp/$1-$2" ] || nvcc -fatbin -gencode "arch=compute_$1,code=$2" /tmp/k.cu -o "/tmp/$1-$2"
    echo "/tmp/$1-$2"
}

# holding VIRTUAL CODE: prints C++ that holds such GPU code where nvcc would put it, for far less.
holding() {
    printf 'asm(".pushsection .nv_fatbin, \\"a\\"; .incbin \\"%s\\"; .popsection");' "$(fatbin "$1" "$2")"
}

# naming NAME...: prints C++ that has those names among its constants.
naming() {
    printf 'const char *names[] = {%s};' "$(printf '"%s", ' "$@")"
}

# commands NAME-VERSION LINE...: the distribution's console scripts, each as NAME=MODULE:FUNCTION.
commands() {
    local line
    printf '%s\n' '[console_scripts]' "${@:2}" >"$SITE/$1.dist-info/entry_points.txt"
    for line in "${@:2}"; do
        [[ $line =~ (.*)=(.*):(.*) ]]
        printf '#!/usr/bin/python3\nfrom %s import %s as main\nmain()\n' "${BASH_REMATCH[@]:2}" >"/usr/bin/${BASH_REMATCH[1]}"
        chmod +x "/usr/bin/${BASH_REMATCH[1]}"
        echo "../../../bin/${BASH_REMATCH[1]},," >>"$SITE/$1.dist-info/RECORD"
    done
}

# unloadable PATH: makes a compiled program need a library that is nowhere.
unloadable() { sed -i 's/libc\.so\.6/libq.so.6/' "$1"; }

# cudnn FOLDER MINOR: a stand-in for all of cuDNN 9.MINOR, as a wheel lays it out.
cudnn() {
    local part
    CODE="extern \"C\" { long cudnnGetVersion() { return 90000 + $2 * 100; } long cudnnGetCudartVersion() { return 13000; }
        int cudnnGetProperty(int which, int *part) { *part = which == 0 ? 9 : which == 1 ? $2 : 0; return 0; }
        char padding[$2 * 4096] = {1}; }" library "$1/libcudnn.so.9"
    for part in graph ops cnn adv heuristic engines_precompiled engines_runtime_compiled; do
        cp "$1/libcudnn.so.9" "$1/libcudnn_$part.so.9"
    done
}

# Puts a far older libstdc++ in /old.
old_libstdcxx() {
    echo 'GLIBCXX_3.4 { global: *; };' >/tmp/versions
    CODE='int x;' library /old/libstdc++.so.6 -Wl,--version-script=/tmp/versions -nostdlib
}

script() {
    mkdir -p "${1%/*}/"
    printf '%s\n' '#!/bin/sh' "${@:2}" >"$1"
    chmod +x "$1"
}
