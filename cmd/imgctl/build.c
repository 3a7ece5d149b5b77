#include "print.h"
#include "verb.h"

static const Option options[] = {
    {"push", 0, FLAG, NULL, "Publish what passes, and build only what is not published"},
    OPTION_ALL,
    {"jobs", 'j', NUMBER, "N", "Builds at once; by default 2"},
    {"rebuild", 0, FLAG, NULL, "Build even what is published, with every step and part anew"},
    {"no-cache", 0, FLAG, NULL, "The same as --rebuild"},
    {"no-promote", 0, FLAG, NULL, "Leave `latest` alone"},
    {"no-build", 0, FLAG, NULL, "Only test and promote what has been built"},
    OPTION_REV,
    OPTION_GPU,
    OPTION_JUNIT,
    OPTION_DETACH,
    {0},
};

static void print(const json_t *result)
{
    const json_t *images = json_object_get(result, "images");
    const json_t *checks =
        json_array_size(images) == 1 ? json_object_get(json_array_get(images, 0), "checks") : NULL;
    print_checks(checks);
    if (checks)
        putchar('\n');
    print_table(images, "name key verdict reason ref", TRUE);
}

const Verb verb_build = {
    "build",
    "NAME... | --all",
    "Build and verify images; with --push, publish them",
    "build pytorch-linux-jammy-cuda12.4-cudnn9-py3.11-gcc11\n"
    "build --push '*-cuda12.*'\n"
    "build --push --all -j 4",
    1,
    ANY,
    options,
    img_command_build,
    .delegated = TRUE,
    .print = print,
};
