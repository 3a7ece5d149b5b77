# shellcheck shell=bash
from_conda() {
    local env=$WORK/toolkit name target
    # Of the metapackages, only cuda-libraries-dev has the release's own number and no compiler.
    conda_install "$env" "cuda-version=$(cut -d. -f1,2 <<<"$VERSION")" "cuda-libraries-dev=$VERSION" \
        cuda-nvcc-impl cuda-cuobjdump cuda-cupti-dev cuda-nvml-dev
    mkdir -p "$PREFIX/bin"
    mv "$env/targets" "$env/nvvm" "$PREFIX/"
    for name in bin2c crt cudafe++ cuobjdump fatbinary nvcc nvcc.profile nvdisasm nvlink ptxas __nvcc_device_query; do
        [ ! -e "$env/bin/$name" ] || mv "$env/bin/$name" "$PREFIX/bin/"
    done
    target=targets/$(basename "$PREFIX"/targets/*)
    # Before 12.5, conda-forge keeps Thrust and CUB outside the toolkit's own include folder.
    for name in cub cuda nv thrust; do
        [ -e "$PREFIX/$target/include/$name" ] || [ ! -d "$env/include/$name" ] ||
            mv "$env/include/$name" "$PREFIX/$target/include/"
    done
    ln -s "$target/include" "$PREFIX/include"
    ln -s "$target/lib" "$PREFIX/lib64"
    basename "$env"/conda-meta/cuda-libraries-dev-*.json | cut -d- -f4 >"$PREFIX/release.txt"
}

from_installer() {
    fetch "$WORK/cuda.run"
    apt_install libxml2 perl
    sh "$WORK/cuda.run" --silent --override --toolkit --toolkitpath="$PREFIX"
    echo "$DOWNLOAD_VERSION" >"$PREFIX/release.txt"
}

if [ "${VERSION%%.*}" -ge 12 ]; then from_conda; else from_installer; fi
ln -s "${PREFIX##*/}" /out/usr/local/cuda
add_library_folder /usr/local/cuda/lib64
