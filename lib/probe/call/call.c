#include "call.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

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
