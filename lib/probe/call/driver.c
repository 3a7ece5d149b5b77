/* GPU work through the driver alone, for images that have no compiler. */
#include "call.h"

#include <dlfcn.h>
#include <stdint.h>

enum { COMPUTE_MAJOR = 75, COMPUTE_MINOR = 76, TERMS = 256, MODULUS = 65521 };

/* The kernel of images/smoke/kernel.cu, in PTX that every driver since CUDA 9 compiles. */
static const char KERNEL[] = ".version 6.0\n"
                             ".target sm_50\n"
                             ".address_size 64\n"
                             ".visible .entry fill(.param .u64 terms, .param .u32 nonce)\n"
                             "{\n"
                             "    .reg .u32 index, term;\n"
                             "    .reg .u64 place;\n"
                             "    mov.u32 index, %tid.x;\n"
                             "    ld.param.u32 term, [nonce];\n"
                             "    add.u32 term, term, index;\n"
                             "    mul.lo.u32 term, term, term;\n"
                             "    rem.u32 term, term, 65521;\n"
                             "    ld.param.u64 place, [terms];\n"
                             "    cvta.to.global.u64 place, place;\n"
                             "    mad.wide.u32 place, index, 4, place;\n"
                             "    st.global.u32 [place], term;\n"
                             "    ret;\n"
                             "}\n";

void require(int status, const char *call)
{
    if (status == 0)
        return;
    say("cuda\037%d", status);
    die("error %d from %s", status, call);
}

static void *open_driver(void)
{
    void *driver = open_library("libcuda.so.1");
    Dl_info origin;
    if (dladdr(dlsym(driver, "cuInit"), &origin))
        say("libcuda\037%s", origin.dli_fname);
    DRIVER(driver, "cuInit", 0U);
    return driver;
}

void *start_gpu(void)
{
    void *driver = open_driver(), *context = NULL;
    DRIVER(driver, "cuDevicePrimaryCtxRetain", &context, 0);
    DRIVER(driver, "cuCtxSetCurrent", context);
    return driver;
}

int find_arch(void *driver)
{
    int major = 0, minor = 0;
    DRIVER(driver, "cuDeviceGetAttribute", &major, COMPUTE_MAJOR, 0);
    DRIVER(driver, "cuDeviceGetAttribute", &minor, COMPUTE_MINOR, 0);
    return major * 10 + minor;
}

void call_device(__attribute__((unused)) char **arguments)
{
    void *driver = open_driver();
    char name[256] = "";
    int version = 0;
    DRIVER(driver, "cuDeviceGetName", name, (int)sizeof name, 0);
    DRIVER(driver, "cuDriverGetVersion", &version);
    say("device\037%s\037%d\037%d.%d", name, find_arch(driver), version / 1000,
        version % 1000 / 10);
}

/* In MiB. */
void call_memory(__attribute__((unused)) char **arguments)
{
    size_t left = 0, total = 0;
    DRIVER(start_gpu(), "cuMemGetInfo_v2", &left, &total);
    say("memory\037%zu\037%zu", left >> 20, total >> 20);
}

void call_kernel(char **arguments)
{
    uint32_t nonce = 0, terms[TERMS], sum = 0;
    for (const char *digit = arguments[0]; digit && *digit; digit++)
        nonce = nonce * 10 + (*digit - '0');
    void *driver = start_gpu(), *module = NULL, *kernel = NULL;
    uint64_t on_device = 0;
    void *parameters[] = {&on_device, &nonce};
    DRIVER(driver, "cuModuleLoadData", &module, KERNEL);
    DRIVER(driver, "cuModuleGetFunction", &kernel, module, "fill");
    DRIVER(driver, "cuMemAlloc_v2", &on_device, sizeof terms);
    DRIVER(driver, "cuLaunchKernel", kernel, 1U, 1U, 1U, (unsigned)TERMS, 1U, 1U, 0U, NULL,
           parameters, NULL);
    DRIVER(driver, "cuMemcpyDtoH_v2", terms, on_device, sizeof terms);
    for (uint32_t i = 0; i < TERMS; i++) {
        uint32_t expected = (nonce + i) * (nonce + i) % MODULUS;
        if (terms[i] != expected) {
            say("miscounted\037%u", i);
            die("the GPU gave %u where the CPU gives %u", terms[i], expected);
        }
        sum += terms[i];
    }
    say("fact\037proof\037%u", sum);
}

void call_runtime(char **paths)
{
    int count = 0;
    DRIVER(open_all(paths), "cudaGetDeviceCount", &count);
}
