# shellcheck shell=bash
mkdir -p "$PREFIX/bin"

if [ -n "${PACKAGED:-}" ]; then
    # Before clang 7, packages are named by major and minor.
    suffix=${PACKAGED%%.*}
    [ "$suffix" -ge 7 ] || suffix=$PACKAGED
    # The sanitizers' run-time libraries have a package of their own in newer releases.
    apt_install "clang-$suffix" "llvm-$suffix" "^libclang-(rt|common)-$suffix-dev\$"
    for tool in clang clang++ llvm-symbolizer; do ln -s "/usr/bin/$tool-$suffix" "$PREFIX/bin/$tool"; done
else
    if [ "${VERSION%%.*}" -ge 8 ]; then
        conda_install "$PREFIX/conda" "clangxx=$VERSION" "compiler-rt=$VERSION"
    else
        conda_install "$PREFIX/conda" "clangdev=$VERSION"
    fi
    # Aim it at the image's own headers, libraries and libstdc++, so that it sees what apt installs.
    rm -f "$PREFIX"/conda/bin/*.cfg
    for tool in clang clang++; do
        cat >"$PREFIX/bin/$tool" <<WRAPPER
#!/bin/sh
# $(conda_builds "$PREFIX/conda")
exec $PREFIX/conda/bin/$tool -Qunused-arguments --sysroot=/ --gcc-toolchain=/usr "\$@"
WRAPPER
        chmod +x "$PREFIX/bin/$tool"
    done
fi
ln -s clang "$PREFIX/bin/cc"
ln -s clang++ "$PREFIX/bin/c++"
