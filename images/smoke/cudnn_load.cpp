// Opens cuDNN's main library and then each of the others, as cuDNN would at first use, and has each
// compare its version with the rest. Needs no header.
#include <dlfcn.h>
#include <stdio.h>

typedef size_t (*GetNumber)();
typedef int (*GetProperty)(int, int *);
typedef int (*Check)();

static const char *const CHECKS[] = {
    "cudnnGraphVersionCheck",    "cudnnOpsVersionCheck",      "cudnnCnnVersionCheck",
    "cudnnAdvVersionCheck",      "cudnnOpsInferVersionCheck", "cudnnOpsTrainVersionCheck",
    "cudnnCnnInferVersionCheck", "cudnnCnnTrainVersionCheck", "cudnnAdvInferVersionCheck",
    "cudnnAdvTrainVersionCheck",
};

int main(int argc, char **argv)
{
    size_t version = 0;
    for (int i = 1; i < argc; i++) {
        void *library = dlopen(argv[i], RTLD_NOW);
        if (!library) {
            printf("error: %s\n", dlerror());
            return 1;
        }
        GetNumber get_version = reinterpret_cast<GetNumber>(dlsym(library, "cudnnGetVersion"));
        if (i == 1) {
            int parts[3] = {0, 0, 0};
            for (int part = 0; part < 3; part++)
                reinterpret_cast<GetProperty>(dlsym(library, "cudnnGetProperty"))(part,
                                                                                  &parts[part]);
            version = get_version();
            printf("version %d.%d.%d\ncuda %zu\n", parts[0], parts[1], parts[2],
                   reinterpret_cast<GetNumber>(dlsym(library, "cudnnGetCudartVersion"))() / 1000);
            continue;
        }
        if (get_version && get_version() != version) {
            printf("error: %s is of version %zu, not %zu\n", argv[i], get_version(), version);
            return 1;
        }
        for (size_t j = 0; j < sizeof CHECKS / sizeof *CHECKS; j++) {
            Check check = reinterpret_cast<Check>(dlsym(library, CHECKS[j]));
            if (check && check() != 0) {
                printf("error: %s fails %s\n", argv[i], CHECKS[j]);
                return 1;
            }
        }
    }
    return 0;
}
