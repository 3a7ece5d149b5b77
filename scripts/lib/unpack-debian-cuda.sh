# shellcheck shell=bash
# Runs in a Debian 11 container. Writes Debian's CUDA toolkit to stdout as a tar in NVIDIA's layout.
set -euo pipefail
exec 3>&1 >&2

sed -i 's/ main$/ main non-free/' /etc/apt/sources.list
apt-get update -qq
cd "$(mktemp -d)"
apt-get download -qq nvidia-cuda-toolkit nvidia-cuda-dev libcudart11.0 libcublas11 libcublaslt11 \
    libcusparse11 libnvtoolsext1 libnvrtc11.2 libnvvm4 libthrust-dev libcub-dev 2>/dev/null
for deb in *.deb; do dpkg-deb -x "$deb" debian; done

target=cuda/targets/x86_64-linux
mkdir -p cuda/bin cuda/nvvm/bin cuda/nvvm/libdevice $target/lib/stubs
mv debian/usr/include $target/include
for tool in bin2c cudafe++ cuobjdump fatbinary nvdisasm nvlink nvprune ptxas; do
    mv "debian/usr/bin/$tool" cuda/bin/
done
private=debian/usr/lib/nvidia-cuda-toolkit
mv $private/bin/nvcc $private/bin/crt cuda/bin/
mv $private/bin/cicc cuda/nvvm/bin/
cp -L $private/libdevice/* cuda/nvvm/libdevice/
libraries=debian/usr/lib/x86_64-linux-gnu
mv $libraries/stubs/libcuda.so $target/lib/stubs/
mv $libraries/lib{cudart,cudadevrt,culibos,nvrtc,nvvm,nvToolsExt}* $libraries/libcu{blas,blasLt,sparse}.so* $target/lib/

cat >cuda/bin/nvcc.profile <<'PROFILE'
TOP = $(_HERE_)/..
NVVMIR_LIBRARY_DIR = $(TOP)/nvvm/libdevice
PATH += $(TOP)/nvvm/bin:$(_HERE_):
INCLUDES += "-I$(TOP)/include" $(_SPACE_)
LIBRARIES =+ $(_SPACE_) "-L$(TOP)/lib64/stubs" "-L$(TOP)/lib64"
PROFILE
tar -C cuda -c . >&3
