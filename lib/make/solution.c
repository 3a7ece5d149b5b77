#include "make/solution.h"

#include "core/digest.h"
#include "core/text.h"
#include "engine/container.h"
#include "make/make.h"
#include "make/prepare.h"
#include "make/steprun.h"

/* Has the digest of uv's wheel for each processor. */
#define UV_TABLE "/wheels_uv.tsv"

static ImgContext *describe_step(ImgTargetBuilder *builder, ImgTask *task,
                                 const ImgPackageStep *step, GError **error)
{
    const ImgWorkspace *workspace = builder->hosts->workspace;
    const ImgRecipe *recipe = builder->target->recipe;
    if (step == recipe->wheels) {
        g_autofree char *image = img_make_foundation(builder, task, error);
        return image ? img_context_for_wheels(workspace, recipe, image) : NULL;
    }
    if (!img_make_start(builder, task, error) || !img_prepare_step(builder, task, step, error))
        return NULL;
    return img_context_for_step(workspace, recipe, step);
}

gboolean img_make_solution(ImgHosts *hosts, ImgTask *task, const ImgTarget *target,
                           const ImgPackageStep *step, const ImgFileSet *orders,
                           const ImgPackageSet *only, ImgSolutionReader reader, GError **error)
{
    g_autoptr(ImgStocks) stocks = img_stocks_new(hosts, task, target, TRUE);
    ImgTargetBuilder builder = {hosts, target, .stocks = stocks};
    g_autoptr(ImgContext) context = describe_step(&builder, task, step, error);
    if (!context)
        return FALSE;
    img_context_keep_solution(context);
    img_fileset_add_all(context->files, orders);
    context->only = only;
    g_autofree char *nonce = g_uuid_string_random(),
                    *tag = g_strconcat(IMG_LOCAL "solution:", nonce, NULL);
    g_autoptr(ImgLocalImage) image = img_builder_run(
        &builder, task, context, tag, step->part ? IMG_BUILD_PART : IMG_BUILD_CACHED, error);
    if (!image)
        return FALSE;
    gboolean is_read = img_container_read_files(builder.engine, task, tag, hosts->owner, IMG_SOLVED,
                                                reader.take, reader.data, error);
    img_image_remove(builder.engine, NULL, tag);
    return is_read;
}

typedef struct {
    ImgHosts *hosts;
    char *uv;   /* The digest of its wheel. */
    char *pins; /* NULL unless it has solved. */
} Quick;

static void quick_clear(Quick *quick)
{
    g_free(quick->uv);
    g_free(quick->pins);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Quick, quick_clear)

/* The shelf keeps uv for the next time. The script verifies it. */
static void take_report(const char *name, ImgFileTree *reported, void *data)
{
    Quick *quick = data;
    g_autoptr(ImgFileTree) tree = reported;
    const ImgNode *pins = img_filetree_find(tree, "pins.tsv"),
                  *uv = img_filetree_find(tree, "uv.whl");
    g_autoptr(GBytes) content = img_filetree_load(uv ? uv : pins, NULL);
    if (!content)
        return;
    g_autofree char *digest = img_digest_of_bytes(content);
    if (uv && img_text_is(digest, quick->uv))
        img_shelf_add(quick->hosts->shelf, digest,
                      img_stretch_stream(&(ImgStretch){uv->spool, uv->offset, uv->size}), NULL);
    if (pins && img_text_is(name, "solved"))
        img_text_assign(&quick->pins, g_bytes_get_data(content, NULL));
}

static void lend_uv(Quick *quick, ImgTask *task, const ImgContext *context, const ImgSpec *spec)
{
    g_autofree char *folder = g_strconcat(IMG_PACKAGES_FOLDER, context->recipe->wheels->id, NULL);
    g_autofree char *table = g_strconcat(folder, UV_TABLE, NULL);
    g_autofree char *row = g_strconcat(".*\\n", spec->arch, "\\t\\S+\\t([0-9a-f]{64})\\s.*", NULL);
    g_auto(GStrv) hash = img_text_capture(row, img_fileset_text(context->files, table, NULL));
    quick->uv = hash ? g_strconcat("sha256:", hash[0], NULL) : NULL;
    g_autoptr(ImgSpool) kept =
        hash ? img_shelf_open(quick->hosts->shelf, task, quick->uv, NULL) : NULL;
    g_autoptr(GBytes) wheel =
        kept ? img_stretch_load((ImgStretch){kept, 0, img_spool_size(kept)}, NULL) : NULL;
    g_autofree char *path = g_strconcat(folder, "/uv.whl", NULL);
    if (wheel)
        img_fileset_add_program(context->files, path, wheel);
}

char *img_make_quick_solution(ImgHosts *hosts, ImgTask *task, const ImgTarget *target,
                              const ImgFileSet *orders, GError **error)
{
    g_autoptr(ImgStocks) stocks = img_stocks_new(hosts, task, target, TRUE);
    ImgTargetBuilder builder = {hosts, target, .stocks = stocks};
    g_autofree char *image = img_make_foundation(&builder, task, error);
    if (!image)
        return NULL;
    g_autoptr(ImgContext) context = img_context_for_wheels(hosts->workspace, target->recipe, image);
    img_fileset_add_all(context->files, orders);
    g_auto(Quick) quick = {.hosts = hosts};
    lend_uv(&quick, task, context, target->spec);
    g_autoptr(GError) cause = NULL;
    if (!img_step_run(&builder, task, context, image, take_report, &quick, &cause))
        img_task_say(task, IMG_EVENT_OUTPUT, "uv cannot be run: %s", cause->message);
    return img_task_check(task, error) ? g_steal_pointer(&quick.pins) : NULL;
}
