#include "make/steprun.h"

#include "core/secrets.h"
#include "engine/container.h"
#include "make/supplied.h"
#include "verify/probe.h"

/* It takes what must not be stored from its input, up to an empty line. */
static const char STARTER[] =
    "while read -r kind name text || exit; [ -n \"$kind\" ]; do case $kind in "
    "file) printf %s \"$text\" | base64 -d >\"/run/secrets/$name\" ;; "
    "*) export \"$name=$(printf %s \"$text\" | base64 -d)\" ;; "
    "esac; done; \"$@\" </dev/null 3>&1 >&2 && echo end";

typedef struct {
    ImgTask *task;
    ImgList *hidden;
    ImgReportFunc take;
    void *data;
} Listener;

static void take_output(const char *printed, void *data)
{
    const Listener *listener = data;
    g_autofree char *line = img_secrets_hide_words(printed, listener->hidden);
    img_task_say(listener->task, IMG_EVENT_OUTPUT, "%s", line);
}

static gboolean take_reports(ImgStream reports, void *data, GError **error)
{
    const Listener *listener = data;
    return img_filetree_read_each(reports, listener->take, listener->data, error);
}

/* What a build would mount. */
static ImgFileSet *gather_files(const ImgTargetBuilder *builder, ImgTask *task,
                                const ImgContext *context, const ImgScratch *scratch,
                                GError **error)
{
    g_autoptr(GBytes) probe = img_probe_for_engine(builder->engine, task, error);
    g_autoptr(ImgFileSet) supplied =
        probe ? img_builder_supply(builder, task, context, &(ImgBuilderTraits){.has_mounts = TRUE},
                                   scratch, error)
              : NULL;
    if (!supplied)
        return NULL;
    g_autofree char *folder = g_strconcat(IMG_PACKAGES_FOLDER, context->recipe->wheels->id, NULL);
    g_autoptr(ImgFileSet) given = img_fileset_inside(supplied, folder);
    img_fileset_add_program(given, "imgprobe", probe);
    ImgFileSet *files = img_fileset_new();
    img_fileset_add_under(files, &IMG_PACKAGES_MOUNT[1], given);
    return files;
}

static void add_input(GString *input, const char *kind, const char *name, const void *value,
                      gsize size)
{
    g_autofree char *text = g_base64_encode(value, size);
    g_string_append_printf(input, "%s %s %s\n", kind, name, text);
}

static char *write_input(const ImgMap *secrets)
{
    GString *input = g_string_new(NULL);
    img_map_each (secrets, secret)
        add_input(input, "file", secret->key, g_bytes_get_data(secret->item, NULL),
                  g_bytes_get_size(secret->item));
    g_autoptr(ImgMap) proxies = img_supplied_proxies();
    img_map_each (proxies, proxy)
        add_input(input, "variable", proxy->key, proxy->text, strlen(proxy->text));
    return g_string_free(g_string_append_c(input, '\n'), FALSE);
}

gboolean img_step_run(const ImgTargetBuilder *builder, ImgTask *parent, const ImgContext *context,
                      const char *image, ImgReportFunc take, void *data, GError **error)
{
    ImgHosts *hosts = builder->hosts;
    const ImgSettings *settings = hosts->workspace->settings;
    g_autoptr(ImgMap) secrets = img_supplied_secrets(builder->target->spec->entry, context, error);
    g_autoptr(ImgScratch) scratch = secrets ? img_scratch_new(error) : NULL;
    g_autoptr(ImgFileSet) files =
        scratch ? gather_files(builder, parent, context, scratch, error) : NULL;
    if (!files)
        return FALSE;
    g_autoptr(ImgList) hidden = img_list_new();
    img_map_each (secrets, secret)
        img_secrets_add_words(hidden, secret->item);
    g_autofree char *input = write_input(secrets);
    g_autoptr(ImgMap) environment = img_map_new();
    img_map_set(environment, "NVIDIA_VISIBLE_DEVICES", "void");
    g_autoptr(ImgList) command = img_list_of("bash", "-pc", STARTER, "-");
    img_list_extend(command, context->recipe->wheels->run->words);

    if (!img_gate_enter(hosts->builds, parent, error))
        return FALSE;
    g_autoptr(ImgTask) task = img_task_child(parent, NULL, settings->build.timeout);
    Listener listener = {task, hidden, take, data};
    ImgContainer container = {image,
                              hosts->owner,
                              command,
                              environment,
                              .user = "0:0",
                              .files = files,
                              .take_errors = take_output,
                              .data = &listener,
                              .input = input,
                              .network = settings->build.network};
    gboolean ran =
        img_container_stream(builder->engine, task, &container, take_reports, &listener, error);
    img_gate_leave(hosts->builds);
    return ran;
}
