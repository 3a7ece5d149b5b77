# shellcheck shell=bash
# Sourced by scripts/package: compiles for any Linux with glibc 2.28, from what packaging/libraries.tsv names.
#
# A toolchain is conda-forge's compiler for one processor. Debian's static libraries are put into its
# sysroot, so nothing of this machine's is compiled against or linked.

PINS=$ROOT/packaging/libraries.tsv
# A toolchain cannot be moved, so its place counts too.
RECIPE=$(cat - <<<"$TOOLS" "$PINS" "${BASH_SOURCE[0]}" "$ROOT/packaging/old-glibc.c" | sha256sum | cut -c1-12)

# pinned FROM: prints PACKAGE=VERSION for each such row.
pinned() { awk -F'\t' -v from="$1" '$1 == from { print $2 "=" $3 }' "$PINS"; }

# Sets the variables that the functions below read, for the processor $1.
choose_toolchain() {
    CPU=$1 TOOLCHAIN=$TOOLS/portable-$RECIPE/$1
    HOST=$CPU-conda-linux-gnu
    SYSROOT=$TOOLCHAIN/$HOST/sysroot LICENCES=$TOOLCHAIN/licences
    FLAGS="-O2 -fPIE -ffunction-sections -fdata-sections -fstack-protector-strong -D_FORTIFY_SOURCE=2"
    FLAGS+=" -ffile-prefix-map=$ROOT=. -ffile-prefix-map=$TOOLCHAIN=."
}

# Runs a command with the toolchain, and without the user's own settings for compilers.
with_toolchain() {
    env -i PATH="$TOOLCHAIN/bin:$PATH" LC_ALL=C.UTF-8 SOURCE_DATE_EPOCH=0 PKG_CONFIG_SYSROOT_DIR="$SYSROOT" \
        PKG_CONFIG_LIBDIR="$SYSROOT/usr/lib64/pkgconfig" "$@"
}

# quietly COMMAND...: shows what it prints only if it fails.
quietly() {
    local said
    said=$("$@" 2>&1) || { tail -n 40 <<<"$said" >&2 && die "this failed: $*"; }
}

# configure_with_cmake SOURCE BUILD OPTION...
configure_with_cmake() {
    quietly with_toolchain cmake -G Ninja -S "$1" -B "$2" -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR="$CPU" \
        -DCMAKE_SYSROOT="$SYSROOT" -DCMAKE_FIND_ROOT_PATH_MODE_{LIBRARY,INCLUDE,PACKAGE}=ONLY -DCMAKE_FIND_ROOT_PATH_MODE_PROGRAM=NEVER \
        -DCMAKE_C_COMPILER="$HOST-gcc" -DCMAKE_BUILD_TYPE=Release -DCMAKE_C_FLAGS_RELEASE="$FLAGS" -DPKG_CONFIG_ARGN=--static \
        -DCMAKE_C_LINK_EXECUTABLE="<CMAKE_C_COMPILER> <FLAGS> <LINK_FLAGS> <OBJECTS> -o <TARGET> -Wl,--gc-sections,-z,relro,-z,now \
            -Wl,--start-group <LINK_LIBRARIES> -lold-glibc -lm -ldl -lpthread -Wl,--end-group" "${@:3}"
}

# install_with_cmake SOURCE OPTION...
install_with_cmake() {
    configure_with_cmake "$1" "$1/built" -DBUILD_SHARED_LIBS=OFF -DCMAKE_INSTALL_PREFIX=/usr -DCMAKE_INSTALL_LIBDIR=lib64 "${@:2}"
    quietly with_toolchain DESTDIR="$SYSROOT" cmake --build "$1/built" --target install
}

# Nothing that is left out here is used. HAVE_POLL_FINE is a test that cannot run for another processor.
install_curl() {
    install_with_cmake "$1" -DHTTP_ONLY=ON -DUSE_NGHTTP2=ON -DCURL_USE_OPENSSL=ON -DCURL_CA_{BUNDLE,PATH}=none \
        -DCURL_USE_{LIBSSH2,LIBPSL}=OFF -DUSE_LIBIDN2=OFF -DCURL_ZLIB=OFF -DBUILD_{CURL_EXE,TESTING}=OFF -DHAVE_POLL_FINE=1
}

install_libgit2() {
    install_with_cmake "$1" -DUSE_HTTPS=OpenSSL -DUSE_SSH=ON -DUSE_HTTP_PARSER=system -DREGEX_BACKEND=pcre2 \
        -DUSE_NTLMCLIENT=OFF -DBUILD_{TESTS,CLI}=OFF
}

# install_with_autotools SOURCE OPTION...
install_with_autotools() {
    quietly with_toolchain env -C "$1" ./configure --host="$HOST" --prefix=/usr --libdir=/usr/lib64 CFLAGS="$FLAGS" \
        --disable-{shared,dependency-tracking} "${@:2}"
    quietly with_toolchain make -C "$1" -j "$(nproc)" install DESTDIR="$SYSROOT"
}

install_libisal() {
    quietly env -C "$1" ./autogen.sh
    install_with_autotools "$1"
}

install_libmicrohttpd() { install_with_autotools "$1" --disable-{https,curl,doc,examples,postprocessor,dauth}; }

add_binaries() {
    local apt=$1 deb triplet=$CPU-linux-gnu folder
    for deb in "$apt"/*.deb; do dpkg-deb -x "$deb" "$apt/root"; done
    find "$apt/root" -name '*.so' -delete
    cp -r "$apt/root/usr/include/"{,"$triplet/"}. "$SYSROOT/usr/include"
    cp -r "$apt/root/usr/lib/$triplet/." "$SYSROOT/usr/lib64"
    # libarchive's and libssh2's other libraries serve formats and ciphers that are never linked.
    sed -i -E "s|lib/$triplet|lib64|; s/ -l(acl|lz4|xml2|gpg-error)//g" "$SYSROOT"/usr/lib64/pkgconfig/*.pc
    for folder in "$apt"/root/usr/share/doc/*-dev; do cp "$folder/copyright" "$LICENCES/$(basename "$folder" -dev)"; done
}

make_toolchain() {
    local apt=$TOOLCHAIN/apt mirror package folder
    say "making a toolchain for $CPU, which takes some minutes, once"
    need_packages dpkg-dev make autoconf automake libtool cmake ninja-build pkg-config
    need_micromamba
    rm -rf "$TOOLCHAIN"
    # shellcheck disable=SC2046 # Each line is one word.
    quietly micromamba create -y -p "$TOOLCHAIN" -c conda-forge $(pinned conda | sed "s/{cpu}/${CPU#x86_}/")
    # conda's compiler would have every program look for libraries in this folder.
    sed -i 's/%{!static:-rpath [^}]*}//' "$TOOLCHAIN/lib/gcc/$HOST"/*/specs
    mirror=${DEBIAN_MIRROR:-$(debian_mirror)}
    local get=(apt_get_of "$apt" "$(debian_arch "$CPU")" "deb $mirror bookworm main"$'\n'"deb-src $mirror bookworm main")
    # shellcheck disable=SC2046
    { quietly "${get[@]}" download $(pinned binary) && quietly "${get[@]}" source $(pinned source); }

    mkdir "$LICENCES"
    cp "$TOOLCHAIN/share/licenses/gcc/RUNTIME.LIBRARY.EXCEPTION" "$LICENCES/libgcc"
    # The probe has glibc inside it. Debian's files refer to the other texts by these names.
    cp /usr/share/common-licenses/LGPL-2.1 "$LICENCES/glibc"
    cp /usr/share/common-licenses/{Apache-2.0,GPL-2,GPL-3,LGPL-2.1,LGPL-3} "$LICENCES"
    add_binaries "$apt"
    # shellcheck disable=SC2086 # They are several words.
    with_toolchain "$HOST-gcc" $FLAGS -D_GNU_SOURCE -c "$ROOT/packaging/old-glibc.c" -o "$apt/old-glibc.o"
    with_toolchain "$HOST-ar" rcD "$SYSROOT/usr/lib64/libold-glibc.a" "$apt/old-glibc.o"
    for package in $(pinned source | cut -d= -f1); do
        say "compiling $package for $CPU"
        folder=$(echo "$apt/$package"-*/)
        "install_$package" "${folder%/}"
        cp "$folder/debian/copyright" "$LICENCES/$package"
    done
    rm -rf "$apt"
    touch "$TOOLCHAIN/whole"
}

# compile_portable CPU FOLDER [TARGET]
compile_portable() {
    choose_toolchain "$1"
    [ -f "$TOOLCHAIN/whole" ] || make_toolchain
    local emulator=env
    [ "$CPU" = "$(uname -m)" ] || { need_packages qemu-user && emulator="qemu-$CPU;-L;$SYSROOT"; }
    need_packages cmake ninja-build pkg-config protobuf-c-compiler
    say "compiling ${3:-imgctl} for $CPU"
    configure_with_cmake "$ROOT" "$2" -DCMAKE_CROSSCOMPILING_EMULATOR="$emulator" \
        -DIMG_DATA_DIR=/usr/share/imgctl -DIMG_DOWNLOADS="${IMGCTL_RELEASES:-}"
    quietly with_toolchain cmake --build "$2" --target "${3:-all}"
}
