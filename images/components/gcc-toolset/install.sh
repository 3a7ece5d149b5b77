# shellcheck shell=bash
major=${PACKAGED%%.*}
mkdir -p "$PREFIX/bin"
if [ "$(/usr/bin/g++ -dumpversion 2>/dev/null | cut -d. -f1)" = "$major" ]; then
    ln -s /usr/bin/{gcc,g++,gcov} "$PREFIX/bin/"
else
    dnf_install "gcc-toolset-$major-gcc" "gcc-toolset-$major-gcc-c++"
    # With its own assembler and linker, as `scl enable` would have them.
    ln -s "/opt/rh/gcc-toolset-$major/root/usr/bin"/* "$PREFIX/bin/"
    # Its wrapper around sudo takes few of the real one's options.
    rm -f "$PREFIX/bin/sudo"
fi
ln -sf gcc "$PREFIX/bin/cc"
ln -sf g++ "$PREFIX/bin/c++"
