#include "manage/manage.h"
#include "print.h"
#include "verb.h"

static const Option options[] = {
    {"registry", 0, TEXT, "PLACE", "Where images are to be published"},
    {0},
};

static json_t *run(const Invocation *invocation)
{
    const json_t *request = invocation->request;
    json_t *result = json_pack("{si}", "status", IMG_STATUS_OK);
    g_autoptr(GError) error = NULL;
    if (!img_manage_init(
            invocation->folder,
            json_string_value(json_array_get(json_object_get(request, "arguments"), 0)),
            img_json_text(request, "registry"), result, &error))
        img_json_set_error(result, error);
    return result;
}

static void print(const json_t *result)
{
    const json_t *images = json_object_get(result, "images");
    if (images)
        printf("wrote %s, with %zu images\n", img_json_text(result, "catalog"),
               json_array_size(images));
    print_problems(images);
}

const Verb verb_init = {
    "init",
    "[FILE]",
    "Start a workspace, from a file of names if one is given",
    "init names.txt --registry registry.example.com/ci",
    0,
    1,
    options,
    .run = run,
    .makes_workspace = TRUE,
    .print = print,
};
