// Asks the driver about the first GPU, and says which libcuda answered.
#include <dlfcn.h>
#include <stdio.h>

enum { COMPUTE_MAJOR = 75, COMPUTE_MINOR = 76 };

template <typename Function> static Function find(void *library, const char *name)
{
    return reinterpret_cast<Function>(dlsym(library, name));
}

int main()
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    Dl_info origin;
    if (!driver || !dladdr(dlsym(driver, "cuInit"), &origin)) {
        printf("status no libcuda.so.1\n");
        return 1;
    }
    printf("library %s\n", origin.dli_fname);
    int status = find<int (*)(unsigned)>(driver, "cuInit")(0), major = 0, minor = 0, version = 0;
    char name[256] = "";
    if (status == 0)
        status = find<int (*)(char *, int, int)>(driver, "cuDeviceGetName")(name, sizeof name, 0);
    printf("status %d\n", status);
    if (status != 0)
        return 1;
    find<int (*)(int *, int, int)>(driver, "cuDeviceGetAttribute")(&major, COMPUTE_MAJOR, 0);
    find<int (*)(int *, int, int)>(driver, "cuDeviceGetAttribute")(&minor, COMPUTE_MINOR, 0);
    find<int (*)(int *)>(driver, "cuDriverGetVersion")(&version);

    char release[32] = "";
    FILE *module = fopen("/sys/module/nvidia/version", "r");
    if (module && fscanf(module, "%31s", release) != 1)
        release[0] = '\0';
    printf("arch %d%d\n@fact\tgpu\t%s\n@fact\tarch\tsm_%d%d\n", major, minor, name, major, minor);
    printf("@fact\tdriver\t%s%sfor CUDA %d.%d\n", release, *release ? " " : "", version / 1000,
           version % 1000 / 10);
    printf("@fact\tlibcuda\t%s\n", origin.dli_fname);
    return 0;
}
