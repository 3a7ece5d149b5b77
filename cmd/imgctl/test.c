#include "verb.h"

static void print(const json_t *result)
{
    print_checks(json_object_get(result, "checks"));
    const json_t *gpu = json_object_get(result, "gpu");
    g_autofree char *words = gpu ? print_gpu_words(gpu) : NULL;
    print_indented(stdout, "\nGPU: ", words);
    print_indented(stdout, "\nverdict: ", img_json_text(result, "verdict"));
}

const Verb verb_test = {.print = print};
