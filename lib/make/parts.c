#include "make/parts.h"

#include "core/text.h"
#include "make/environment.h"
#include "recipe/context.h"

#define BUILT_LABEL "imgctl.built"
#define VOUCHER_LABEL "imgctl.voucher"

typedef struct {
    const ImgTargetBuilder *builder;
    ImgTask *task;
    const ImgPart *part;
    const ImgEnvironment *environment; /* Only while its stock is obtained. */
} Work;

static const char *stamp_of(const ImgLocalImage *image)
{
    return image ? img_map_get(image->config.labels, BUILT_LABEL) : NULL;
}

static gboolean admit(const ImgTargetBuilder *builder, const ImgLocalImage *image)
{
    return img_stocks_admit(builder->stocks, img_map_get(image->config.labels, VOUCHER_LABEL));
}

/* NULL unless the engine has one that will do. */
static ImgLocalImage *find_present(const Work *work)
{
    g_autofree char *name = img_context_part_name(work->part);
    g_autoptr(ImgLocalImage) image =
        img_image_inspect(work->builder->engine, work->task, name, NULL);
    gboolean is_fresh = img_stocks_is_fresh(work->builder->stocks, stamp_of(image), IMG_STOCK_AGES);
    return is_fresh && admit(work->builder, image) ? g_steal_pointer(&image) : NULL;
}

/* The part's own image is its cache. The engine's would hand back a stale one as new. @orders,
 * which may be NULL, are added to its files. */
static ImgLocalImage *build(const Work *work, const char *name, const ImgFileSet *orders,
                            const ImgPackageSet *only, GError **error)
{
    ImgHosts *hosts = work->builder->hosts;
    const ImgRecipe *recipe = work->builder->target->recipe;
    img_task_say(work->task, IMG_EVENT_STEP, "make the part %s", work->part->id);
    g_autoptr(ImgMap) labels = img_map_new();
    img_map_set(labels, "imgctl.part", work->part->key);
    img_map_set(labels, BUILT_LABEL, hosts->options.stamp);
    g_autoptr(ImgContext) context =
        img_context_for_part(hosts->workspace, recipe, work->part, labels);
    if (orders)
        img_fileset_add_all(context->files, orders);
    context->only = only;
    if (!img_builder_pull(work->builder, work->task, img_map_find(recipe->pins, "micromamba"),
                          error))
        return NULL;
    return img_builder_run(work->builder, work->task, context, name, IMG_BUILD_PART, error);
}

/* NULL if it cannot be had that way. */
static ImgLocalImage *load_known(const Work *work, const char *name)
{
    const ImgTargetBuilder *builder = work->builder;
    const ImgStock *stock = img_stocks_find(builder->stocks, work->part->key, IMG_STOCK_AGES);
    if (!stock || !stock->settings)
        return NULL;
    g_autoptr(ImgMap) labels = img_map_new();
    img_map_set(labels, VOUCHER_LABEL, img_stocks_voucher(builder->stocks));
    ImgAssemblyRequest request = {stock->tree, .settings = stock->settings, .labels = labels,
                                  .created = IMG_ASSEMBLY_TIMELESS};
    g_autoptr(GError) ignored = NULL;
    g_autoptr(ImgAssembly) assembly = img_assembly_new(work->task, &request, &ignored);
    ImgLoadRequest load = {builder->engine, assembly, name, .packing = builder->hosts->packing};
    return assembly ? img_load_image(builder->hosts->loads, work->task, &load, &ignored) : NULL;
}

static gpointer obtain_image(ImgTask *task, void *data, GError **error)
{
    Work *work = data;
    work->task = task;
    g_autofree char *name = img_context_part_name(work->part);
    ImgLocalImage *image = find_present(work);
    if (!image)
        image = load_known(work, name);
    return image ? image : build(work, name, NULL, NULL, error);
}

const ImgLocalImage *img_parts_get(const ImgTargetBuilder *builder, ImgTask *task,
                                   const ImgPart *part, GError **error)
{
    g_autofree char *key = g_strconcat("part ", part->key, NULL);
    const ImgLocalImage *image =
        img_once(builder->hosts->once, key, task, obtain_image,
                 &(Work){builder, task, .part = part}, (GDestroyNotify)img_local_image_free, error);
    /* Another image of this run may have obtained it. */
    if (image)
        admit(builder, image);
    return image;
}

static gint64 made_at(const ImgLocalImage *image)
{
    return stamp_of(image) ? img_stamp_time(stamp_of(image)) * 1000 : G_MAXINT64;
}

gint64 img_parts_made_at(const ImgTargetBuilder *builder, ImgTask *task, const ImgPart *part)
{
    return made_at(img_parts_get(builder, task, part, NULL));
}

static ImgFileTree *extract(const Work *work, const ImgLocalImage *image, GError **error)
{
    const ImgTargetBuilder *builder = work->builder;
    ImgChanges changes = {image, NULL, work->part->is_own ? IMG_MAKER_BOTH : IMG_MAKER_INSTALLERS,
                          made_at(image)};
    return img_extract_changes(builder->hosts->extractor, builder->engine, work->task, &changes,
                               error);
}

static const ImgStock *stock_tree(const Work *work, const ImgEnvironment *environment,
                                  const ImgFileTree *tree, const ImgLocalImage *image,
                                  GError **error)
{
    const ImgStock *stock = img_stocks_add(work->builder->stocks, work->part->key, stamp_of(image),
                                           tree, image->settings, error);
    return stock && img_environment_stock(environment, stock->tree, error) ? stock : NULL;
}

/* Installs all but the known packages of @environment, and lays those over it. NULL if that would
 * not give what a whole install does, or fails. */
static const ImgStock *stock_around_known(const Work *work, const ImgEnvironment *environment)
{
    g_autoptr(ImgFileSet) orders = img_fileset_new();
    g_autoptr(ImgPackageSet) rest = img_environment_leave_known(environment, orders);
    if (!rest)
        return NULL;
    g_autofree char *name = g_strconcat(IMG_LOCAL "part-rest:", work->part->key, "-",
                                        work->builder->hosts->options.stamp, NULL);
    g_autoptr(GError) ignored = NULL;
    ImgTargetBuilder quiet = *work->builder;
    quiet.options.failed_step = NULL;
    g_autoptr(ImgLocalImage) image =
        build(&(Work){&quiet, work->task, .part = work->part}, name, orders, rest, &ignored);
    g_autoptr(ImgFileTree) installed = image ? extract(work, image, &ignored) : NULL;
    img_image_remove(quiet.engine, NULL, name);
    g_autoptr(ImgFileTree) whole = installed ? img_environment_lay(environment, installed) : NULL;
    return whole ? stock_tree(work, environment, whole, image, &ignored) : NULL;
}

static const ImgStock *make_stock(void *data, GError **error)
{
    const Work *work = data;
    const ImgEnvironment *environment = work->environment;
    g_autoptr(ImgLocalImage) present = find_present(work);
    const ImgStock *stock = present ? NULL : stock_around_known(work, environment);
    if (stock)
        return stock;
    const ImgLocalImage *image = img_parts_get(work->builder, work->task, work->part, error);
    g_autoptr(ImgFileTree) tree = image ? extract(work, image, error) : NULL;
    return tree ? stock_tree(work, environment, tree, image, error) : NULL;
}

const ImgStock *img_parts_stock(const ImgTargetBuilder *builder, ImgTask *task, const ImgPart *part,
                                GError **error)
{
    g_autoptr(ImgEnvironment) environment = img_environment_new(builder, task, part);
    const ImgStock *stock =
        img_stocks_obtain(builder->stocks, part->key, IMG_STOCK_AGES, make_stock,
                          &(Work){builder, task, part, environment}, error);
    if (stock)
        img_environment_include_known(environment);
    return stock;
}
