#include "make/wheelstocks.h"

#include "core/digest.h"
#include "core/text.h"
#include "core/units.h"
#include "layer/dates.h"
#include "layer/owners.h"
#include "layer/split.h"
#include "make/steprun.h"

enum { LOOKUPS_AT_ONCE = 8 };

typedef struct {
    ImgWheel *known;
    ImgFileTree *installed;             /* From its report until it is stocked. */
    enum { KNOWN, AWAITED, NEW } state; /* As the thread that sends ahead sees it. */
    GError *error;
} Wheel;

typedef struct {
    const ImgWheelSite *site;
    GPtrArray *wheels;
    GPtrArray *wanted;               /* Those of them that are being installed. */
    GAsyncQueue *reported, *stocked; /* Of Wheel, and at the end the work itself. */
    GError *error;                   /* Of the step. */
} Work;

static void wheel_free(Wheel *wheel)
{
    img_filetree_unref(wheel->installed);
    g_clear_error(&wheel->error);
    g_free(wheel);
}

static void look_up(gsize index, void *data)
{
    const Work *work = data;
    Wheel *wheel = work->wheels->pdata[index];
    if (!wheel->known->stock)
        wheel->known->stock =
            img_stocks_find(work->site->builder->stocks, wheel->known->key, IMG_STOCK_LASTS);
}

/* Returns how many are still wanted. */
static guint look_up_all(Work *work)
{
    img_parallel(work->wheels->len, LOOKUPS_AT_ONCE, look_up, work);
    g_ptr_array_set_size(work->wanted, 0);
    img_foreach (Wheel *, wheel, work->wheels) {
        wheel->state = wheel->known->stock ? KNOWN : AWAITED;
        if (wheel->state == AWAITED)
            g_ptr_array_add(work->wanted, wheel);
    }
    return work->wanted->len;
}

static void take_report(const char *hash, ImgFileTree *tree, void *data)
{
    const Work *work = data;
    img_foreach (Wheel *, wheel, work->wanted) {
        if (!img_text_is(img_digest_hex(wheel->known->pin->digest), hash))
            continue;
        wheel->installed = tree;
        g_async_queue_push(work->reported, wheel);
        g_ptr_array_remove_index(work->wanted, wheel_index);
        return;
    }
    img_filetree_unref(tree);
}

static gboolean run_step(Work *work, GError **error)
{
    const ImgTargetBuilder *builder = work->site->builder;
    const ImgRecipe *recipe = builder->target->recipe;
    g_autofree char *image = img_foundation_load(builder, work->site->task, work->site->base,
                                                 work->site->foundation, error);
    if (!image)
        return FALSE;
    g_autoptr(GPtrArray) pins = g_ptr_array_new();
    img_foreach (const Wheel *, wheel, work->wanted)
        g_ptr_array_add(pins, (gpointer)wheel->known->pin);
    g_autoptr(ImgPackageSet) only = img_package_set_choose(recipe->wheels->set, pins);
    g_autoptr(ImgContext) context =
        img_context_for_wheels(builder->hosts->workspace, recipe, image);
    g_autofree char *order = g_strconcat(IMG_PACKAGES_FOLDER, recipe->wheels->id, "/apart", NULL);
    img_fileset_add_text(context->files, order, "");
    context->only = only;
    img_task_say(work->site->task, IMG_EVENT_STEP, "install %u wheel%s", pins->len,
                 pins->len > 1 ? "s" : "");
    return img_step_run(builder, work->site->task, context, image, take_report, work, error);
}

static void stock_wheel(Work *work, Wheel *wheel)
{
    g_autoptr(ImgFileTree) tree = g_steal_pointer(&wheel->installed);
    if (!img_owners_find(tree, &wheel->error))
        return;
    img_dates_find_recent(tree, NULL, G_MAXINT64);
    if (!img_dates_settle(tree, NULL, IMG_MAKER_INSTALLERS, &wheel->error))
        return;
    wheel->known->stock = img_stocks_add(work->site->builder->stocks, wheel->known->key, NULL, tree,
                                         NULL, &wheel->error);
    g_autofree char *size = img_units_size(img_filetree_size(tree));
    img_task_say(work->site->task, IMG_EVENT_STEP, "installed %s %s, %s", wheel->known->pin->name,
                 wheel->known->pin->version, size);
}

/* Hands on the wheels from *@next up to one that is awaited. Returns whether one of them is huge,
 * and has just been installed. */
static gboolean add_ready(const Work *work, guint *next)
{
    gboolean has_news = FALSE;
    for (; *next < work->wheels->len; ++*next) {
        const Wheel *wheel = work->wheels->pdata[*next];
        if (wheel->state == AWAITED)
            break;
        const ImgStock *stock = wheel->known->stock;
        if (!stock || ((const ImgLayer *)stock->layers->pdata[0])->size < IMG_SPLIT_HUGE)
            continue;
        img_ahead_add(work->site->ahead, stock);
        has_news |= wheel->state == NEW;
    }
    return has_news;
}

/* What is done while one batch is sent makes the next. The last is sent with the whole image. */
static void send_ahead(const Work *work)
{
    guint next = 0;
    for (gpointer done; (done = g_async_queue_pop(work->stocked)) != work;) {
        ((Wheel *)done)->state = NEW;
        if (g_async_queue_length(work->stocked) > 0)
            continue;
        if (add_ready(work, &next) && next < work->wheels->len)
            img_ahead_send(work->site->ahead);
    }
}

/* One thread follows the step, one sends ahead, and the others make layers of what is reported. */
static void install_or_stock(gsize index, void *data)
{
    Work *work = data;
    if (index == 1) {
        send_ahead(work);
        return;
    }
    if (index == 0) {
        run_step(work, &work->error);
        g_async_queue_push(work->stocked, work);
        g_async_queue_push(work->reported, work);
        return;
    }
    for (gpointer next; (next = g_async_queue_pop(work->reported)) != work;) {
        stock_wheel(work, next);
        g_async_queue_push(work->stocked, next);
    }
    g_async_queue_push(work->reported, work);
}

/* A step that could not run at all is left to the builder, which says why in its own way. */
static gboolean install(Work *work, GError **error)
{
    g_autoptr(GAsyncQueue) reported = g_async_queue_new(), stocked = g_async_queue_new();
    work->reported = reported;
    work->stocked = stocked;
    guint threads = 2 + g_get_num_processors();
    img_parallel(threads, threads, install_or_stock, work);
    g_autoptr(GError) cause = work->error;
    if (!img_task_check(work->site->task, error))
        return FALSE;
    if (img_error_is(cause, IMG_ERROR_TIMEOUT))
        return img_pass_on(error, cause);
    if (cause)
        img_task_say(work->site->task, IMG_EVENT_STEP, "the wheels are left to a build: %s",
                     cause->message);
    img_foreach (const Wheel *, wheel, work->wheels) {
        if (!img_error_pass_copy(wheel->error, error))
            return FALSE;
    }
    return TRUE;
}

/* One image installs at a time, since it takes all cores, and the next may want the same. */
static gboolean obtain_all(Work *work, GError **error)
{
    guint wanted = look_up_all(work);
    if (wanted < work->wheels->len)
        img_task_say(work->site->task, IMG_EVENT_REUSE, "%u of %u wheels are known",
                     work->wheels->len - wanted, work->wheels->len);
    if (wanted == 0)
        return TRUE;
    ImgGate *turn = img_hosts_turn(work->site->builder->hosts, "wheels");
    if (!img_gate_enter(turn, work->site->task, error))
        return FALSE;
    gboolean is_done = look_up_all(work) == 0 || install(work, error);
    img_gate_leave(turn);
    return is_done;
}

gboolean img_wheel_stocks_obtain(const ImgWheelSite *site, const GPtrArray *wheels, GError **error)
{
    g_autoptr(GPtrArray) all = img_array_new(wheel_free), wanted = g_ptr_array_new();
    img_foreach (ImgWheel *, wheel, wheels)
        g_ptr_array_add(all, img_new(Wheel, .known = wheel));
    return obtain_all(&(Work){site, all, .wanted = wanted}, error);
}
