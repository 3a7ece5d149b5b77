# shellcheck shell=bash
conda_install "$PREFIX/sdk" "libvulkan-loader${VERSION:+=$VERSION}" libvulkan-headers mesa-lavapipe shaderc
expose "$PREFIX/sdk/bin" glslc
ln -s "$PREFIX"/sdk/share/vulkan/icd.d/lvp_icd*.json "$PREFIX/software.json"
