#include "pipeline/produce.h"

#include "core/clock.h"
#include "core/text.h"
#include "core/units.h"
#include "engine/build.h"
#include "engine/fault.h"
#include "engine/images.h"
#include "oci/ref.h"
#include "pipeline/publish.h"
#include "recipe/context.h"
#include "recipe/features.h"

enum { BUILD_LIMIT_S = 4 * 3600, BUILD_ATTEMPTS = 3, BUILD_PAUSE_MS = 2000 };

typedef struct {
    ImgSession *session;
    const ImgPlan *plan;
    ImgEngine *engine;
    const ImgPart *part;
    const char *step_id;
    gsize step_length;
} Work;

/* Steps come from the cache only within one generation. That lasts for a span of max_age, or an
 * image that is often edited would never get new packages; and it ends with a bad build, or the
 * next edit would bring that one's layers back. */
static char *cache_generation(const ImgSession *session, const ImgPlan *plan)
{
    if (plan->refresh)
        return g_strdup(session->stamp);
    GString *generation = g_string_new(plan->disgraced);
    gint64 max_age = img_session_max_age(session);
    if (max_age > 0)
        g_string_append_printf(generation, "%" G_GINT64_FORMAT,
                               session->started / G_USEC_PER_SEC / max_age);
    return g_string_free(generation, FALSE);
}

/* The engine knows these arguments without an ARG, and keeps them out of the image's history. */
static json_t *make_arguments(const Work *work, gboolean with_recipes)
{
    static const char *const proxies[] = {"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY",
                                          "http_proxy", "https_proxy", "no_proxy"};
    json_t *arguments = with_recipes ? json_copy(work->plan->recipe->arguments) : json_object();
    for (gsize i = 0; i < G_N_ELEMENTS(proxies); i++) {
        if (img_text_or(g_getenv(proxies[i]), NULL))
            img_json_set(arguments, proxies[i], g_getenv(proxies[i]));
    }
    if (!with_recipes || work->plan->recipe->own_dockerfile)
        return arguments;
    g_autofree char *generation = cache_generation(work->session, work->plan);
    if (*generation)
        img_json_set(arguments, "IMGCTL_REFRESH", generation);
    return arguments;
}

static gboolean allows_classic(const char *podman, const void *data, GError **error)
{
    const ImgPlan *plan = data;
    if (img_features_require(plan->recipe->features, podman, error))
        return TRUE;
    g_prefix_error(error, "%s: ", img_json_text(plan->spec->entry, "dockerfile"));
    return FALSE;
}

/* Builds @context, again if a download broke, and returns the engine's description of the result.
 */
static json_t *build_context(const Work *work, ImgTask *parent, const ImgFileSet *context,
                             const char *tag, gboolean no_cache, GError **error)
{
    const json_t *settings = json_object_get(work->session->workspace->settings, "build");
    g_autoptr(json_t) arguments = make_arguments(work, !work->part);
    ImgBuildRequest build = {context,
                             IMG_DOCKERFILE,
                             tag,
                             work->plan->spec->platform,
                             img_json_text(settings, "network"),
                             img_json_text(settings, "builder"),
                             arguments,
                             no_cache,
                             allows_classic,
                             work->plan};
    if (!img_gate_enter(work->session->builds, parent, error))
        return NULL;
    g_autoptr(ImgTask) task = img_task_child(
        parent, NULL, img_units_seconds(img_json_text(settings, "timeout"), BUILD_LIMIT_S));
    g_autoptr(GError) cause = NULL;
    g_autofree char *id = NULL;
    for (int attempt = 1; !cause && !id; attempt++) {
        id = img_build_run(work->engine, task, &build, &cause);
        if (attempt < BUILD_ATTEMPTS && img_error_is(cause, IMG_ERROR_FAILED) &&
            img_fault_is(IMG_FAULT_BROKEN_DOWNLOAD, cause->message)) {
            img_task_say(task, IMG_EVENT_STEP, "a download failed; trying again");
            g_clear_error(&cause);
            img_task_sleep(
                task,
                (double)(attempt * img_units_number(g_getenv("IMGCTL_RETRY_MS"), BUILD_PAUSE_MS)) /
                    1000,
                &cause);
        }
    }
    img_gate_leave(work->session->builds);
    return id ? img_image_inspect(work->engine, task, id, error) : img_pass_on_null(error, cause);
}

static gboolean pull_input(const Work *work, ImgTask *task, const json_t *pin, GError **error)
{
    g_autofree char *source = img_pin_source(work->session->workspace, pin);
    if (img_session_pull(work->session, task, IMG_BUILD_ENGINE, source, work->plan->spec->platform,
                         error))
        return TRUE;
    g_autofree char *mirror = img_pin_mirror(work->session->workspace, pin);
    if (mirror && img_json_flag(pin, "mirrored") && img_error_is(*error, IMG_ERROR_NOT_FOUND))
        img_error_append(error,
                         "; the mirror lacks %s, as it does when `mirror:` has changed: run "
                         "'imgctl lock' to copy it there",
                         img_json_text(pin, "ref"));
    else if (img_error_is(*error, IMG_ERROR_NOT_FOUND))
        img_error_append(
            error,
            "; %s is gone: run 'imgctl lock --update', and set `mirror:` to keep a copy next time",
            img_json_text(pin, "ref"));
    return FALSE;
}

static const char *part_stamp(const json_t *image)
{
    return img_json_text(image, "Config", "Labels", "imgctl.built");
}

static gboolean is_fresh(const Work *work, const char *stamp)
{
    return stamp && !img_json_flag(work->session->request, "no_cache") &&
           !img_json_flag(work->session->request, "rebuild") &&
           !img_session_too_old(work->session, img_stamp_time(stamp));
}

/* The newest, but one from a clock that was ahead only if there is no other. */
static const json_t *find_stored_part(const ImgShelf *shelf, const ImgPart *part)
{
    gint64 now = img_clock_now();
    img_json_each (shelf->builds, build) {
        if (img_json_is(build, "key", part->key) &&
            !img_stamp_is_past(img_json_text(build, "stamp"), now))
            return build;
    }
    return img_shelf_newest(shelf, part->key);
}

/* In the registry a part is filed like an image: under its key, as build-<key>-<stamp>. */
static json_t *pull_part(const Work *work, ImgTask *task, const char *name)
{
    g_autoptr(ImgShelf) shelf =
        work->plan->shelf ? img_session_shelf(work->session, task, IMG_PARTS_SHELF, NULL) : NULL;
    const json_t *stored = shelf ? find_stored_part(shelf, work->part) : NULL;
    if (!stored || !is_fresh(work, img_json_text(stored, "stamp")))
        return NULL;
    g_autofree char *source = img_ref_format(shelf->repository, img_json_text(stored, "tag"));
    g_autoptr(json_t) image = img_image_obtain(work->engine, work->session->registry, task, source,
                                               work->plan->spec->platform, NULL);
    if (!image ||
        !img_image_tag(work->engine, task, source, IMG_LOCAL "part", strrchr(name, ':') + 1, NULL))
        return NULL;
    img_image_remove(work->engine, task, source, NULL);
    return g_steal_pointer(&image);
}

static gpointer obtain_part(ImgTask *task, void *data, GError **error)
{
    const Work *work = data;
    g_autofree char *name = img_context_part_name(work->part);
    g_autoptr(json_t) present = img_image_inspect(work->engine, task, name, NULL);
    if (is_fresh(work, part_stamp(present)))
        return g_steal_pointer(&present);
    json_t *image = pull_part(work, task, name);
    if (image)
        return image;
    img_task_say(task, IMG_EVENT_STEP, "make the part %s", work->part->id);
    g_autoptr(json_t) labels =
        json_pack("{ss ss}", "imgctl.part", work->part->key, "imgctl.built", work->session->stamp);
    g_autoptr(ImgFileSet) context = img_context_for_part(
        work->session->workspace, work->plan->recipe, work->part, labels, error);
    if (!context ||
        !pull_input(work, task, json_object_get(work->plan->recipe->pins, "micromamba"), error))
        return NULL;
    /* The part's own image is its cache. The engine's would hand back a stale one as new. */
    return build_context(work, task, context, name, TRUE, error);
}

static json_t *get_part(Work *work, ImgTask *task, const ImgPart *part, GError **error)
{
    g_autofree char *key = g_strconcat("part ", part->key, NULL);
    Work own = *work;
    own.part = part;
    return img_once(work->session->once, key, task, obtain_part, &own, (GDestroyNotify)json_decref,
                    error);
}

json_t *img_produce_step_ids(const ImgPlan *plan)
{
    json_t *ids = json_array();
    img_json_each (plan->recipe ? plan->recipe->prefixes : NULL, length) {
        g_autoptr(json_t) all =
            json_pack("[O s% O b s*]", img_json_get(plan->record, "base", "manifest"),
                      plan->recipe->body, (size_t)json_integer_value(length),
                      plan->recipe->arguments, plan->refresh, plan->disgraced);
        g_autofree char *id = img_recipe_key(all);
        img_json_add(ids, id);
    }
    return ids;
}

json_t *img_produce_find_shared(const GPtrArray *plans)
{
    json_t *users = json_object();
    for (guint i = 0; i < plans->len; i++) {
        const ImgPlan *plan = plans->pdata[i];
        g_autoptr(json_t) ids =
            img_text_is(plan->action, "build") ? img_produce_step_ids(plan) : NULL;
        img_json_each (ids, id)
            json_object_set_new(users, json_string_value(id),
                                json_integer(img_json_int(users, json_string_value(id)) + 1));
    }
    return users;
}

static gpointer build_steps(ImgTask *task, void *data, GError **error)
{
    const Work *work = data;
    g_autoptr(ImgFileSet) context =
        img_context_for_steps(work->session->workspace, work->plan->recipe, work->step_length);
    g_autofree char *tag = g_strconcat(IMG_LOCAL "step:", work->step_id, NULL);
    return build_context(work, task, context, tag, FALSE, error);
}

/* Steps are built on their own wherever the images that share them part ways. The images then find
 * them in the engine's cache, even if they start at the same moment. An image with parts also has
 * all its steps built ahead, while those are being made. */
static gboolean build_shared_steps(Work *work, ImgTask *task, const json_t *shared, GError **error)
{
    g_autoptr(json_t) ids = img_produce_step_ids(work->plan);
    img_json_each (ids, id) {
        const char *next = json_string_value(json_array_get(ids, id_index + 1));
        json_int_t users = img_json_int(shared, json_string_value(id));
        gboolean beside_parts = !next && work->plan->recipe->parts->len > 0;
        if (!beside_parts && (users < 2 || (next && img_json_int(shared, next) == users)))
            continue;
        work->step_id = json_string_value(id);
        work->step_length =
            json_integer_value(json_array_get(work->plan->recipe->prefixes, id_index));
        if (!img_once(work->session->once, work->step_id, task, build_steps, work,
                      (GDestroyNotify)json_decref, error))
            return FALSE;
    }
    return TRUE;
}

typedef struct {
    Work work; /* For a part, or else for the steps. */
    ImgTask *task;
    const json_t *shared;
    GError *error;
} Ingredient;

static void prepare_one(gsize index, void *data)
{
    Ingredient *ingredient = (Ingredient *)data + index;
    if (ingredient->work.part)
        get_part(&ingredient->work, ingredient->task, ingredient->work.part, &ingredient->error);
    else
        build_shared_steps(&ingredient->work, ingredient->task, ingredient->shared,
                           &ingredient->error);
}

static gboolean prepare(const Work *work, ImgTask *task, const json_t *shared, GError **error)
{
    const GPtrArray *parts = work->plan->recipe->parts;
    gsize count = parts->len + 1;
    g_autofree Ingredient *ingredients = g_new(Ingredient, count);
    for (gsize i = 0; i < count; i++) {
        ingredients[i] = (Ingredient){*work, task, shared, NULL};
        ingredients[i].work.part = i > 0 ? parts->pdata[i - 1] : NULL;
    }
    img_parallel(count, count, prepare_one, ingredients);
    g_autoptr(GError) first = NULL;
    for (gsize i = 0; i < count; i++)
        img_error_keep_first(&first, ingredients[i].error);
    return !first || img_pass_on(error, first);
}

json_t *img_produce_image(ImgSession *session, ImgTask *task, const ImgPlan *plan,
                          const json_t *shared, const char *build, GError **error)
{
    const ImgRecipe *recipe = plan->recipe;
    Work work = {session, plan,
                 .engine = img_session_engine(session, task, IMG_BUILD_ENGINE, error)};
    if (!work.engine || !img_session_check_disk(session, task, error))
        return NULL;
    /* BuildKit cannot log in to a registry for us, so all that it needs is pulled first. */
    img_json_each_member (recipe->pins, stage, pin) {
        if (!img_text_is(stage, "micromamba") && !pull_input(&work, task, pin, error))
            return NULL;
    }
    if (!prepare(&work, task, shared, error))
        return NULL;
    g_autoptr(json_t) labels = img_plan_labels(session, plan, build);
    g_autoptr(ImgFileSet) context = img_context_for_image(session->workspace, recipe, labels);
    g_autofree char *tag = g_strconcat(IMG_LOCAL, plan->spec->name, ":", build, NULL);
    json_t *image =
        build_context(&work, task, context, tag, plan->refresh && recipe->own_dockerfile, error);
    if (!image && recipe->own_dockerfile &&
        img_fault_is(IMG_FAULT_COPY_SOURCE_MISSING, (*error)->message))
        img_error_append(
            error, "\nPaths start at the entry's `context`, by default the Dockerfile's folder.");
    return image;
}

static gpointer push_part(ImgTask *task, void *data, GError **error)
{
    Work *work = data;
    const json_t *image = get_part(work, task, work->part, error);
    g_autoptr(ImgShelf) shelf =
        image ? img_session_shelf(work->session, task, IMG_PARTS_SHELF, error) : NULL;
    if (!shelf)
        return NULL;
    const char *stored = img_json_text(find_stored_part(shelf, work->part), "stamp");
    if (img_text_is(stored, part_stamp(image)) ||
        (g_strcmp0(stored, part_stamp(image)) > 0 && !img_stamp_is_past(stored, img_clock_now())))
        return json_true();
    g_autofree char *tag = img_shelf_tag(shelf, "build", work->part->key, part_stamp(image));
    g_autofree char *digest =
        img_publish_push(work->session, task, image, shelf->repository, tag, error);
    return digest ? json_true() : NULL;
}

void img_produce_publish_parts(ImgSession *session, ImgTask *task, const ImgPlan *plan)
{
    for (guint i = 0; i < plan->recipe->parts->len; i++) {
        Work work = {session, plan, img_session_engine(session, task, IMG_BUILD_ENGINE, NULL),
                     .part = plan->recipe->parts->pdata[i]};
        g_autofree char *key = g_strconcat("pushed part ", work.part->key, NULL);
        g_autoptr(GError) cause = NULL;
        if (!img_once(session->once, key, task, push_part, &work, (GDestroyNotify)json_decref,
                      &cause))
            img_task_say(task, IMG_EVENT_NOTE, "the part %s is not cached in the registry: %s",
                         work.part->id, cause->message);
    }
}
