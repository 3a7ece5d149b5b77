# shellcheck shell=bash
if ! conda_install "$PREFIX/release" "cmake${VERSION:+=$VERSION}"; then
    fetch "$WORK/cmake.tar.gz"
    apt_install g++ make
    tar -C "$WORK" -xf "$WORK/cmake.tar.gz"
    (cd "$WORK/cmake-$DOWNLOAD_VERSION" && ./bootstrap --prefix="$PREFIX/release" --parallel="$(nproc)" && make -j "$(nproc)" install)
fi
expose "$PREFIX/release/bin" cmake cpack ctest
