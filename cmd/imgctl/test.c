#include "print.h"
#include "verb.h"

static const Option options[] = {
    {"as", 0, TEXT, "NAME", "The name that it must live up to; by default its own, if it has one"},
    {"only", 0, LIST, "CHECK", "Run just this check; may be repeated"},
    OPTION_GPU,
    OPTION_JUNIT,
    OPTION_DETACH,
    {0},
};

static void print(const json_t *result)
{
    print_checks(json_object_get(result, "checks"));
    const json_t *gpu = json_object_get(result, "gpu");
    if (gpu)
        printf("\nGPU: %s, %s, driver %s\n", img_json_text(gpu, "name"),
               img_text_or(img_json_text(gpu, "arch"), "?"),
               img_text_or(img_json_text(gpu, "driver"), "?"));
    print_indented(stdout, "\nverdict: ", img_json_text(result, "verdict"));
}

const Verb verb_test = {
    "test",
    "IMAGE [--as NAME]",
    "Verify any image, also one built elsewhere",
    "test nvidia/cuda:12.4.1-cudnn-devel-ubuntu22.04\n"
    "test my-image --as ci-linux-jammy-cuda12.4-cudnn9 --junit report.xml",
    1,
    1,
    options,
    img_command_test,
    .delegated = TRUE,
    .print = print,
};
