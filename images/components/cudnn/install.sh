# shellcheck shell=bash
source=$WORK/cudnn
if conda_pick "$source" 'cudnn|libcudnn|libcudnn-dev' "cudnn=$VERSION" "cuda-version=$CUDA_VERSION"; then
    release=$(basename "$source"/conda-meta/cudnn-*.json | cut -d- -f2)
else
    echo "conda-forge has no cuDNN $VERSION for CUDA $CUDA_VERSION; taking NVIDIA's archive."
    command -v xz >/dev/null || apt_install xz-utils
    fetch "$WORK/archive"
    mkdir -p "$source"
    tar -C "$source" --strip-components=1 --no-same-owner --exclude='*.a' -xf "$WORK/archive"
    release=$DOWNLOAD_VERSION
fi
mkdir -p "$PREFIX"/{include,lib}
mv "$source"/include/cudnn*.h "$PREFIX/include/"
mv "$source"/lib*/libcudnn*.so* "$PREFIX/lib/"
# Neither header nor library knows the fourth part of the version.
echo "$release" >"$PREFIX/version.txt"
add_library_folder "$PREFIX/lib"
