#include "call.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { WORD_LIMIT = 256 };

/* The loader has set the C library up by now, but has passed no arguments, so they come in a
 * variable, one to a line. */
#ifdef __x86_64__
__attribute__((force_align_arg_pointer))
#endif
__attribute__((visibility("default"))) void
start(void)
{
    static const struct {
        const char *name;
        void (*run)(char **arguments);
    } verbs[] = {
        {"device", call_device},     {"kernel", call_kernel},     {"runtime", call_runtime},
        {"cudnn", call_cudnn},       {"convolve", call_convolve}, {"nvrtc", call_nvrtc},
        {"multiply", call_multiply}, {"reduce", call_reduce},     {"memory", call_memory}};
    char *words[WORD_LIMIT + 1] = {strtok(getenv("IMGCTL_CALL"), "\n")};
    for (size_t i = 1; i < WORD_LIMIT && words[i - 1]; i++)
        words[i] = strtok(NULL, "\n");
    for (size_t i = 0; words[0] && i < sizeof verbs / sizeof *verbs; i++) {
        if (strcmp(words[0], verbs[i].name) == 0) {
            verbs[i].run(words + 1);
            _exit(0);
        }
    }
    die("unknown verb");
}
