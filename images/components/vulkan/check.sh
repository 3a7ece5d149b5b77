# shellcheck shell=sh
sdk=${VULKAN_SDK:-/usr}
printf '#version 450\nvoid main() {}\n' >shader.comp
try "glslc cannot compile a shader" "Vulkan builds fail" "reinstall shaderc" glslc shader.comp
links_and_runs Vulkan -I"$sdk/include" -L"$sdk/lib" -Wl,-rpath,"$sdk/lib" -lvulkan <<'CODE'
#include <stdio.h>
#include <vulkan/vulkan.h>
int main() {
    VkInstanceCreateInfo info = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO};
    VkInstance instance;
    uint32_t devices = 0, version = 0;
    if (vkCreateInstance(&info, 0, &instance) || vkEnumeratePhysicalDevices(instance, &devices, 0) || !devices)
        return puts("error: Vulkan finds no device");
    vkEnumerateInstanceVersion(&version);
    printf("%u.%u.%u\n", VK_VERSION_MAJOR(version), VK_VERSION_MINOR(version), VK_VERSION_PATCH(version));
}
CODE
found=$(tail -n 1 output)
want_version Vulkan "$(echo "$WANT" | cut -d. -f1-3)" "$found" "$sdk/lib/libvulkan.so"
pass "Vulkan $found finds its software device"
