# shellcheck shell=bash
env=$WORK/toolkit
read -ra wanted <<<"$PIECES"
# The metapackage has no files. It holds the libraries to one release, and bears that release's number.
conda_pick "$env" "cuda-libraries-dev|$PIECES_PATTERN" "cuda-version=$CUDA_VERSION" "cuda-libraries-dev=$VERSION" "${wanted[@]}"

mkdir -p "$PREFIX/bin"
mv "$env/targets" "$PREFIX/"
[ ! -d "$env/nvvm" ] || mv "$env/nvvm" "$PREFIX/"
for program in "$env"/bin/*; do
    [[ $program == *-conda-* ]] || [[ ! -e $program && ! -L $program ]] || mv "$program" "$PREFIX/bin/"
done
# It is x86_64-linux, or on arm64 sbsa-linux.
target=targets/$(basename "$PREFIX"/targets/*)
# Before 12.5, conda-forge keeps Thrust and CUB outside the toolkit's own include folder.
for name in cub cuda nv thrust; do
    [ -e "$PREFIX/$target/include/$name" ] || [ ! -d "$env/include/$name" ] || mv "$env/include/$name" "$PREFIX/$target/include/"
done
# NVRTC comes twice. Nothing loads the second unless it is linked to it by that name.
rm -f "$PREFIX/$target"/lib/libnvrtc*.alt.so*
if [ -n "${ONLY_LIBRARIES:-}" ]; then
    rm -rf "${PREFIX:?}/$target"/{include,lib/{*.a,cmake,pkgconfig,stubs}}
else
    ln -s "$target/include" "$PREFIX/include"
fi
ln -s "$target/lib" "$PREFIX/lib64"
basename "$env"/conda-meta/cuda-libraries-dev-*.json | cut -d- -f4 >"$PREFIX/release.txt"
ln -s "${PREFIX##*/}" /out/usr/local/cuda
add_library_folder /usr/local/cuda/lib64
