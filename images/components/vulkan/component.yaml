summary: Vulkan's loader and headers, the glslc compiler and Mesa's software driver, from conda-forge
kind: part
version: optional
env: {VULKAN_SDK: "{prefix}/sdk", VK_ICD_FILENAMES: "{prefix}/software.json"}
paths: {PATH: ["{prefix}/bin"]}
