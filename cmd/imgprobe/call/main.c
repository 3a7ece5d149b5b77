#include "call.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { WORD_LIMIT = 256 };

static void write_record(const char *start, const char *format, va_list arguments)
{
    FILE *report = fopen(getenv("IMGCTL_REPORT"), "a");
    if (!report || fputs(start, report) < 0 || vfprintf(report, format, arguments) < 0 ||
        fputc('\036', report) < 0 || fclose(report) != 0)
        _exit(2);
}

void say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_record("", format, arguments);
    va_end(arguments);
}

void die(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_record("error\037", format, arguments);
    va_end(arguments);
    _exit(1);
}

void *open_library(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    if (!library)
        die("%s", dlerror());
    return library;
}

void *open_all(char **paths)
{
    void *library = NULL;
    for (; *paths; paths++)
        library = open_library(*paths);
    return library;
}

Function find(void *library, const char *name)
{
    Function function = (Function)dlsym(library, name);
    if (!function)
        die("%s", dlerror());
    return function;
}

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
    } verbs[] = {{"device", call_device}, {"kernel", call_kernel},     {"runtime", call_runtime},
                 {"cudnn", call_cudnn},   {"convolve", call_convolve}, {"nvrtc", call_nvrtc}};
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
