#include "make/compiled.h"

#include "config/sources.h"
#include "core/text.h"
#include "make/hold.h"
#include "plan/variant.h"
#include "recipe/compile.h"

/* A wheel lies in a folder that is named after its SHA-256, so that is known without its bytes. */
#define WHEEL "[^/]+/([0-9a-f]{64})/([^/-]+-([^/-]+)-[^/]+\\.whl)"

typedef struct {
    ImgTargetBuilder *builder;
    ImgTask *task;
    const ImgCompilation *compilation;
} Work;

/* Of ImgPackagePin, borrowed: those of @set that are installed as they are. */
static GPtrArray *list_finished(const ImgPackageSet *set)
{
    GPtrArray *pins = g_ptr_array_new();
    img_foreach (ImgPackagePin *, pin, set->pins) {
        if (!img_text_matches(IMG_CALL_SOURCE "|pip-for-.*", pin->call))
            g_ptr_array_add(pins, pin);
    }
    return pins;
}

static gboolean borrows_packages(const ImgPackageSet *set, const char *name)
{
    g_autofree char *call = img_compile_tools_call(name);
    img_foreach (const ImgPackagePin *, pin, set->pins) {
        if (img_text_is(pin->call, call) && img_text_is(pin->file, IMG_BORROWED))
            return TRUE;
    }
    return FALSE;
}

/* With the network, puts the source and its tools on the bench, which it leaves as @tag. Returns
 * the context that compiles there. */
static ImgContext *prepare(const Work *work, const char *tag, GError **error)
{
    const ImgRecipe *recipe = work->builder->target->recipe;
    const ImgPackageSet *set = recipe->pip->set;
    const ImgPackagePin *source = work->compilation->pin;
    g_autoptr(GPtrArray) installed =
        borrows_packages(set, source->name) ? list_finished(set) : g_ptr_array_new();
    g_autoptr(ImgContext) context = img_hold_bench(work->builder, work->task, installed, error);
    if (!context)
        return NULL;
    g_autofree char *order = g_strconcat(source->name, "\n", recipe->archs, "\n", NULL);
    img_context_order(context, recipe->pip, "prepare", order);
    g_autofree char *path = img_package_pin_path(source);
    g_autoptr(ImgFileSet) files = path ? img_sources_at(recipe->sources, path) : img_fileset_new();
    img_fileset_add_under(context->files, IMG_PACKAGES_FOLDER IMG_ENTRY_PIP "/workspace", files);
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    g_ptr_array_add(chosen, (gpointer)source);
    g_autoptr(ImgPackageSet) only = img_package_set_choose(set, chosen);
    context->only = only;
    g_autoptr(ImgLocalImage) image =
        img_builder_run(work->builder, work->task, context, tag, IMG_BUILD_CACHED, error);
    return image ? img_context_for_compiling(context, tag, source->name) : NULL;
}

/* One at a time, since each takes as much memory as is free. */
static ImgLocalImage *compile(const Work *work, ImgContext *context, const char *tag,
                              GError **error)
{
    ImgHosts *hosts = work->builder->hosts;
    img_context_keep_solution(context);
    ImgGate *turn = img_hosts_turn(hosts, "compile");
    if (!img_gate_enter(turn, work->task, error))
        return NULL;
    ImgLocalImage *image =
        img_builder_run(work->builder, work->task, context, tag, IMG_BUILD_PART, error);
    img_gate_leave(turn);
    return image;
}

static const ImgStock *make_stock(void *data, GError **error)
{
    const Work *work = data;
    const ImgTargetBuilder *builder = work->builder;
    g_autofree char *nonce = g_uuid_string_random();
    g_autofree char *bench = g_strconcat(IMG_LOCAL "bench:", nonce, NULL),
                    *tag = g_strconcat(IMG_LOCAL "solution:", nonce, NULL);
    g_autoptr(ImgContext) context = prepare(work, bench, error);
    if (!context)
        return NULL;
    g_autoptr(ImgLocalImage) image = compile(work, context, tag, error);
    ImgChanges changes = {image, NULL, IMG_MAKER_INSTALLERS, G_MAXINT64};
    g_autoptr(ImgFileTree) tree =
        image ? img_extract_changes(builder->hosts->extractor, builder->engine, work->task,
                                    &changes, error)
              : NULL;
    img_image_remove(builder->engine, NULL, tag);
    img_image_remove(builder->engine, NULL, bench);
    return tree ? img_stocks_add(builder->stocks, work->compilation->key, NULL, tree, NULL, error)
                : NULL;
}

/* Adds the pin of the wheel in @stock to @wheels, and its file to the builder. */
static gboolean take_wheel(const Work *work, const ImgStock *stock, ImgPackageSet *wheels,
                           GError **error)
{
    const char *name = work->compilation->pin->name;
    g_autoptr(GPtrArray) nodes = img_filetree_nodes(stock->tree);
    img_foreach (ImgNode *, node, nodes) {
        g_auto(GStrv) parts = img_text_capture(WHEEL, node->path);
        if (!parts)
            continue;
        g_autofree char *digest = g_strconcat("sha256:", parts[0], NULL);
        g_autofree char *line = g_strjoin(" ", name, parts[2], digest, parts[1], NULL);
        img_map_put(work->builder->compiled, digest, node);
        return img_package_set_add(wheels, IMG_CALL_COMPILED, line, error);
    }
    return img_fail(error, IMG_ERROR_FAILED, "compiling %s has left no wheel", name);
}

static gboolean obtain(Work *work, ImgPackageSet *wheels, GError **error)
{
    const ImgCompilation *compilation = work->compilation;
    const ImgStock *stock =
        img_stocks_find(work->builder->stocks, compilation->key, IMG_STOCK_LASTS);
    if (stock)
        img_task_say(work->task, IMG_EVENT_REUSE, "%s is compiled already", compilation->pin->name);
    else
        stock = img_stocks_obtain(work->builder->stocks, compilation->key, IMG_STOCK_LASTS,
                                  make_stock, work, error);
    return stock && take_wheel(work, stock, wheels, error);
}

ImgTarget *img_compiled_settle(ImgTargetBuilder *builder, ImgTask *task, const ImgTarget *like,
                               const ImgTarget *solved, GError **error)
{
    const ImgRecipe *recipe = solved->recipe;
    ImgTargetBuilder compiler = *builder;
    compiler.target = solved;
    g_autoptr(ImgPackageSet) wheels = img_package_set_new(NULL, NULL);
    img_foreach (const ImgCompilation *, compilation, recipe->compilations) {
        if (!obtain(&(Work){&compiler, task, compilation}, wheels, error))
            return NULL;
    }
    g_autoptr(GPtrArray) pins = recipe->pip ? list_finished(recipe->pip->set) : NULL;
    if (pins)
        g_ptr_array_extend(pins, wheels->pins, NULL, NULL);
    return img_variant_new(builder->hosts->workspace, like, solved, pins, error);
}
