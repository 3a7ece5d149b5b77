#include "manage/manage.h"
#include "print.h"
#include "verb.h"

static const Option options[] = {
    {"format", 0, TEXT, "github|gitlab|circleci|kubernetes", "The scheduler"},
    {"changed", 0, FLAG, NULL, "Only what the registry lacks"},
    {"runner", 0, TEXT, "LABELS", "Where to build: labels, tags or a resource class"},
    {"gpu-runner", 0, TEXT, "LABELS", "Where to test; for Kubernetes, the GPU resource"},
    {"image", 0, TEXT, "IMAGE", "An image with imgctl, for GitLab and Kubernetes"},
    {"workdir", 0, TEXT, "DIR", "The workspace, as the jobs see it"},
    {0},
};

static void print(const json_t *result)
{
    print_harmless(stdout, img_text_or(img_json_text(result, "text"), ""));
    print_errors(json_object_get(result, "refused"), "name");
}

const Verb verb_matrix = {
    "matrix",
    "--format FORMAT [PATTERN...]",
    "Emit a build job and a GPU test job for each image",
    "matrix --format gitlab --changed > pipeline.yml",
    0,
    ANY,
    options,
    img_command_matrix,
    .print = print,
};
