# shellcheck shell=bash
conda_pick "$PREFIX" nccl "nccl${VERSION:+=$VERSION}" "cuda-version=$CUDA_VERSION"

# conda-forge compiles NCCL with a newer gcc than most systems have. It gets that gcc's libstdc++
# under a name of its own, so that nothing else in the image loads it.
private=libstdc++-nccl.so.6
conda_install "$WORK/tools" libstdcxx patchelf
cp -L "$WORK/tools/lib/libstdc++.so.6" "$PREFIX/lib/$private"
"$WORK/tools/bin/patchelf" --set-soname "$private" "$PREFIX/lib/$private"
"$WORK/tools/bin/patchelf" --replace-needed libstdc++.so.6 "$private" "$(readlink -f "$PREFIX/lib/libnccl.so")"
add_library_folder "$PREFIX/lib"
