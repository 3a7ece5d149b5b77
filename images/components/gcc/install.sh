# shellcheck shell=bash
mkdir -p "$PREFIX/bin"

if [ -n "${PACKAGED:-}" ]; then
    # Before gcc 5, packages are named by major and minor.
    suffix=${PACKAGED%%.*}
    [ "$suffix" -ge 5 ] || suffix=$PACKAGED
    command -v "g++-$suffix" >/dev/null || apt_install "gcc-$suffix" "g++-$suffix"
    for tool in gcc g++ gcov; do ln -s "/usr/bin/$tool-$suffix" "$PREFIX/bin/$tool"; done
else
    subdir=linux-${ARCH/x86_64/64}
    conda_install "$PREFIX/conda" "gcc_impl_$subdir=$VERSION" "gxx_impl_$subdir=$VERSION" "sysroot_$subdir=$GLIBC"
    # Aim it at the image's own headers and libraries, so that it sees what apt installs. Its sysroot
    # and the headers that it patched from there are then not needed.
    rm -rf "$PREFIX"/conda/*/sysroot "$PREFIX"/conda/lib/gcc/*/*/include-fixed/{pthread.h,features.h,bits,sys}
    multiarch=${ARCH/ppc64le/powerpc64le}-linux-gnu
    cat >"$PREFIX/specs" <<SPECS
*link:
+ -rpath-link /usr/lib/$multiarch:/lib/$multiarch -rpath $PREFIX/conda/lib

SPECS
    for tool in gcc g++; do
        real=("$PREFIX"/conda/bin/*-conda*-linux-gnu-"$tool")
        cat >"$PREFIX/bin/$tool" <<WRAPPER
#!/bin/sh
# $(conda_builds "$PREFIX/conda")
exec ${real[0]} --sysroot=/ -specs=$PREFIX/specs -B/usr/lib/$multiarch/ \\
    -idirafter /usr/include/$multiarch -L$PREFIX/conda/lib "\$@"
WRAPPER
        chmod +x "$PREFIX/bin/$tool"
    done
    real=("$PREFIX"/conda/bin/*-conda*-linux-gnu-gcov)
    ln -s "${real[0]}" "$PREFIX/bin/gcov"
fi
ln -s gcc "$PREFIX/bin/cc"
ln -s g++ "$PREFIX/bin/c++"
