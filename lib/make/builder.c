#include "make/builder.h"

#include "core/clock.h"
#include "core/digest.h"
#include "core/text.h"
#include "core/units.h"
#include "engine/build.h"
#include "engine/container.h"
#include "engine/fault.h"
#include "files/times.h"
#include "hosts/hosts.h"
#include "hosts/packagestore.h"
#include "make/supplied.h"
#include "recipe/activation.h"
#include "recipe/features.h"

enum { ATTEMPTS = 3, PAUSE_MS = 2000, RECORD_LIMIT = 1 << 20 };

#define NO_NETWORK "none"

/* An image may be dated by the start of its build, so its files may be this much newer. */
#define LONGEST_BUILD (24 * 3600 * IMG_SECOND_NS)

const ImgLocalImage *img_builder_pull(const ImgTargetBuilder *builder, ImgTask *task,
                                      const ImgPin *pin, GError **error)
{
    const ImgSettings *settings = builder->hosts->workspace->settings;
    g_autofree char *source = img_pin_source(settings, pin);
    const ImgLocalImage *image = img_hosts_pull(builder->hosts, task, IMG_BUILD_ENGINE, source,
                                                builder->target->spec->platform, error);
    if (image || pin->key || !img_error_is(*error, IMG_ERROR_NOT_FOUND))
        return image;

    g_autofree char *mirror = img_pin_mirror(settings, pin);
    if (mirror && pin->mirrored)
        img_error_append(error,
                         "; the mirror lacks %s, as it does when `mirror:` has changed: run "
                         "'imgctl lock' to copy it there",
                         pin->ref);
    else
        img_error_append(
            error,
            "; %s is gone: run 'imgctl lock --update', and set `mirror:` to keep a copy next time",
            pin->ref);
    return NULL;
}

gboolean img_builder_start(ImgTargetBuilder *builder, ImgTask *task, GError **error)
{
    builder->engine = img_hosts_engine(builder->hosts, task, IMG_BUILD_ENGINE,
                                       builder->target->spec->platform, error);
    if (!builder->engine ||
        !img_hosts_check_disk(builder->hosts, task, builder->target->spec->platform, error))
        return FALSE;
    /* All is pulled first, so that every builder has the same logins, retries and messages. */
    img_map_each (builder->target->recipe->pins, stage) {
        if (img_text_is(stage->key, "micromamba"))
            continue;
        const ImgLocalImage *image = img_builder_pull(builder, task, stage->item, error);
        if (!image || !img_emulation_try(builder->hosts, builder->engine, task, image, error))
            return FALSE;
        builder->newest = MAX(builder->newest, image->made_at * 1000 + LONGEST_BUILD);
    }
    return TRUE;
}

/* Steps come from the cache only within one generation. That lasts for a span of max_age, or an
 * image that is often edited would never get new packages; and it ends with a bad build, or the
 * next edit would bring that one's layers back. */
static char *cache_generation(ImgHosts *hosts, const ImgTarget *target)
{
    if (target->decision.refresh)
        return g_strdup(hosts->options.stamp);
    GString *generation = g_string_new(target->last_bad ? target->last_bad->stamp : NULL);
    gint64 max_age = hosts->workspace->settings->nightly.max_age;
    if (max_age > 0)
        g_string_append_printf(generation, "%" G_GINT64_FORMAT,
                               target->run.started / G_USEC_PER_SEC / max_age);
    return g_string_free(generation, FALSE);
}

static ImgMap *make_arguments(const ImgTargetBuilder *builder, ImgBuildMode mode)
{
    const ImgRecipe *recipe = builder->target->recipe;
    ImgMap *arguments = img_map_copy(mode == IMG_BUILD_PART ? NULL : recipe->arguments);
    g_autoptr(ImgMap) proxies = img_supplied_proxies();
    img_map_update(arguments, proxies);
    if (mode == IMG_BUILD_PART || recipe->own_dockerfile)
        return arguments;
    g_autofree char *generation = cache_generation(builder->hosts, builder->target);
    img_map_set(arguments, "IMGCTL_REFRESH", img_text_or(generation, NULL));
    return arguments;
}

static gboolean allows_classic(const char *podman, const void *data, GError **error)
{
    const ImgTarget *target = data;
    if (img_features_require(target->recipe->features, podman, error))
        return TRUE;
    g_prefix_error(error, "%s: ", target->spec->entry->dockerfile);
    return FALSE;
}

/* The published image whose layers an own Dockerfile may take again, or NULL. */
static char *find_cache(const ImgTarget *target, ImgBuildMode mode)
{
    if (mode != IMG_BUILD_CACHED || !target->latest || !target->latest->digest ||
        target->latest == target->last_bad)
        return NULL;
    return img_published_reference(target->published, target->latest->tag);
}

/* Fills in what @traits says of the images that an own Dockerfile starts from. Only the one that
 * the image is made of must have a shell. */
static gboolean describe_bases(const ImgTargetBuilder *builder, ImgTask *task, ImgMap *shells,
                               ImgBuilderTraits *traits, GError **error)
{
    const ImgRecipe *recipe = builder->target->recipe;
    img_map_each (recipe->own_dockerfile ? recipe->pins : NULL, stage) {
        const ImgLocalImage *image = img_builder_pull(builder, task, stage->item, error);
        if (!image)
            return FALSE;
        if (stage->item == recipe->origin || image->shell->len > 0)
            img_map_put(shells, stage->key, image->shell);
        traits->has_triggers |= image->has_triggers;
    }
    traits->shells = shells;
    return TRUE;
}

gboolean img_builder_add_compiled(const ImgTargetBuilder *builder, const ImgPackageSet *set,
                                  const ImgScratch *scratch, ImgFileSet *files, GError **error)
{
    img_foreach (const ImgPackagePin *, pin, set ? set->pins : NULL) {
        const ImgNode *wheel = img_map_find(builder->compiled, pin->digest);
        if (!wheel)
            continue;
        const char *hash = img_digest_hex(pin->digest);
        g_autofree char *origin = g_build_filename(scratch->path, hash, NULL);
        g_autofree char *path =
            g_strconcat(IMG_PACKAGES_FOLDER IMG_ENTRY_PIP "/files/", hash, NULL);
        ImgStretch content = {wheel->spool, wheel->offset, wheel->size};
        if (!img_disk_write_stream(origin, img_stretch_stream(&content), error) ||
            !img_fileset_add_path(files, path, origin, error))
            return FALSE;
    }
    return TRUE;
}

ImgFileSet *img_builder_supply(const ImgTargetBuilder *builder, ImgTask *task,
                               const ImgContext *context, const ImgBuilderTraits *traits,
                               const ImgScratch *scratch, GError **error)
{
    g_autoptr(ImgFileSet) supplied = img_context_write(context, traits, error);
    if (!supplied)
        return NULL;
    img_foreach (const ImgPackageStep *, step, context->package_steps) {
        const ImgPackageSet *set = img_context_pins(context, step);
        if (!img_package_store_fetch(builder->hosts, task, set, step->id, scratch, supplied,
                                     error) ||
            !img_builder_add_compiled(builder, set, scratch, supplied, error))
            return NULL;
    }
    return g_steal_pointer(&supplied);
}

static ImgFileSet *supply(const ImgTargetBuilder *builder, ImgTask *task, const ImgContext *context,
                          const ImgBuildRequest *build, const ImgScratch *scratch, GError **error)
{
    ImgBuilder kind = img_build_choose_builder(builder->engine, task, build->builder, error);
    if (kind == IMG_BUILDER_AUTO)
        return NULL;
    g_autoptr(ImgMap) shells = img_map_new_of(NULL);
    ImgBuilderTraits traits = {.has_mounts = kind == IMG_BUILDER_BUILDKIT};
    if (!describe_bases(builder, task, shells, &traits, error))
        return NULL;
    return img_builder_supply(builder, task, context, &traits, scratch, error);
}

/* @context with the times that tell make the truth, by the engine's clock. What a cache mount holds
 * may have been made a moment ago. */
static ImgFileSet *renew(const ImgTargetBuilder *builder, ImgTask *task, const ImgFileSet *context,
                         gboolean has_cache, GError **error)
{
    const ImgEngineInfo *info = img_engine_info(builder->engine, task, error);
    if (!info)
        return NULL;
    gint64 now = (g_get_real_time() + info->clock_ahead) * 1000;
    return img_times_renew(context, (ImgTimeSpan){has_cache ? now : builder->newest, now});
}

static char *build_patiently(ImgEngine *engine, ImgTask *task, const ImgBuildRequest *build,
                             GError **error)
{
    for (int attempt = 1;; attempt++) {
        g_autoptr(GError) cause = NULL;
        char *id = img_build_run(engine, task, build, &cause);
        if (id)
            return id;
        gboolean is_step =
            img_error_is(cause, IMG_ERROR_FAILED) || img_error_is(cause, IMG_ERROR_PACKAGE_SERVER);
        gboolean lost_cache = is_step && img_fault_is(IMG_FAULT_CACHE_REMOVED, cause->message);
        gboolean lost_download = is_step && img_fault_is(IMG_FAULT_BROKEN_DOWNLOAD, cause->message);
        if (lost_cache)
            img_error_blame_host(cause);
        if (!(lost_cache || lost_download) || attempt == ATTEMPTS)
            return img_pass_on_null(error, cause);

        img_task_say(task, IMG_EVENT_STEP, "%s; trying again",
                     lost_cache ? "the engine's cache changed" : "a download failed");
        gint64 pause_ms = attempt * img_units_number(g_getenv("IMGCTL_RETRY_MS"), PAUSE_MS);
        if (!img_task_sleep(task, (double)pause_ms / 1000, error))
            return NULL;
    }
}

void img_failed_step_free(ImgFailedStep *step)
{
    if (!step)
        return;
    g_free(step->failure);
    img_cut_free(step->cut);
    g_free(step->image);
    g_free(step);
}

/* The steps before the one that failed are in the engine's cache by now. */
static void keep_failed_step(const ImgTargetBuilder *builder, ImgTask *task, ImgBuildRequest build,
                             const GError *failure)
{
    g_autoptr(ImgCut) cut =
        img_cut_new(img_fileset_get(build.context, IMG_DOCKERFILE)->text, build.failed_step);
    if (!cut)
        return;
    g_autoptr(ImgFileSet) context = img_fileset_new();
    img_fileset_add_all(context, build.context);
    img_fileset_add_text(context, IMG_DOCKERFILE, cut->before);
    g_autofree char *id = img_canonical_hash(IMG_KEY_LENGTH, "%s", cut->before);
    g_autofree char *tag = g_strconcat(IMG_LOCAL "before:", id, NULL);
    build.context = context;
    build.tag = tag;
    build.no_cache = FALSE;
    g_autoptr(GError) cause = NULL;
    char *image = img_build_run(builder->engine, task, &build, &cause);
    if (!image) {
        img_task_say(task, IMG_EVENT_NOTE, "the state before the failed step cannot be made: %s",
                     cause->message);
        return;
    }
    ImgFailedStep *step = img_new(ImgFailedStep, g_strdup(failure->message), g_steal_pointer(&cut),
                                  image, img_text_is(build.network, NO_NETWORK));
    if (!g_atomic_pointer_compare_and_exchange(builder->options.failed_step, NULL, step))
        img_failed_step_free(step);
}

static char *renew_and_build(const ImgTargetBuilder *builder, ImgTask *task,
                             const ImgContext *context, ImgBuildRequest build, GError **error)
{
    g_autoptr(ImgFileSet) renewed =
        renew(builder, task, build.context, context->mounts_cache, error);
    if (!renewed)
        return NULL;
    ImgStepPlace failed = {0};
    build.context = renewed;
    build.failed_step = &failed;
    g_autoptr(GError) cause = NULL;
    char *id = build_patiently(builder->engine, task, &build, &cause);
    if (id)
        return id;
    if (builder->options.failed_step)
        keep_failed_step(builder, task, build, cause);
    return img_pass_on_null(error, cause);
}

static char *supply_and_build(const ImgTargetBuilder *builder, ImgTask *task,
                              const ImgContext *context, ImgBuildRequest build, GError **error)
{
    g_autoptr(ImgScratch) scratch = img_scratch_new(error);
    if (!scratch)
        return NULL;
    g_autoptr(ImgFileSet) supplied = supply(builder, task, context, &build, scratch, error);
    if (!supplied)
        return NULL;
    build.context = supplied;
    return renew_and_build(builder, task, context, build, error);
}

/* The classic builder needs another context, since it has no mounts. */
static char *build_with_either(const ImgTargetBuilder *builder, ImgTask *task,
                               const ImgContext *context, ImgBuildRequest build, GError **error)
{
    g_autoptr(GError) cause = NULL;
    char *id = supply_and_build(builder, task, context, build, &cause);
    if (id)
        return id;
    if (build.builder != IMG_BUILDER_AUTO || !img_fault_is(IMG_FAULT_NO_BUILDKIT, cause->message))
        return img_pass_on_null(error, cause);
    img_task_say(task, IMG_EVENT_STEP,
                 "BuildKit does not work on this engine; using the classic builder");
    build.builder = IMG_BUILDER_CLASSIC;
    return supply_and_build(builder, task, context, build, error);
}

static gboolean read_record(G_GNUC_UNUSED const char *path, ImgStream content, void *variables,
                            GError **error)
{
    g_autofree char *text = img_stream_read_text(content, RECORD_LIMIT, error);
    if (!text)
        return FALSE;
    g_autoptr(ImgList) lines = img_list_split(text, "\n");
    img_list_each (lines, line) {
        g_auto(GStrv) pair = img_text_capture("(\\w+)=(.*)", line);
        if (pair)
            img_map_set(variables, pair[0], pair[1]);
    }
    return TRUE;
}

static ImgLocalImage *add_recorded_variables(const ImgTargetBuilder *builder, ImgTask *task,
                                             const char *tag, GError **error)
{
    g_autoptr(ImgMap) variables = img_map_new();
    if (!img_container_read_files(builder->engine, task, tag, builder->hosts->owner,
                                  IMG_ACTIVATION_RECORD, read_record, variables, error)) {
        g_prefix_error(error, "cannot read what conda's packages set: ");
        return NULL;
    }
    if (img_map_size(variables) == 0)
        return img_image_inspect(builder->engine, task, tag, error);
    g_autoptr(ImgContext) context = img_context_for_variables(
        builder->hosts->workspace, builder->target->recipe, tag, variables);
    return img_builder_run(builder, task, context, tag, IMG_BUILD_CACHED, error);
}

ImgLocalImage *img_builder_run(const ImgTargetBuilder *builder, ImgTask *parent,
                               const ImgContext *context, const char *tag, ImgBuildMode mode,
                               GError **error)
{
    ImgHosts *hosts = builder->hosts;
    const ImgSettings *settings = hosts->workspace->settings;
    g_autoptr(ImgMap) arguments = make_arguments(builder, mode);
    g_autoptr(ImgMap) secrets = img_supplied_secrets(builder->target->spec->entry, context, error);
    if (!secrets)
        return NULL;
    gboolean is_own = builder->target->recipe->own_dockerfile;
    gboolean keeps_cache = is_own && settings->build.registry_cache;
    gboolean can_pull =
        settings->compression != IMG_ZSTD || img_engine_reads_zstd(builder->engine, parent);
    g_autofree char *cache = keeps_cache && can_pull ? find_cache(builder->target, mode) : NULL;
    ImgBuildRequest build = {.dockerfile = IMG_DOCKERFILE,
                             .tag = tag,
                             .platform = builder->target->spec->platform,
                             .network = context->is_offline ? NO_NETWORK : settings->build.network,
                             .arguments = arguments,
                             .builder = settings->build.builder,
                             .no_cache = mode != IMG_BUILD_CACHED,
                             .secrets = secrets,
                             .logs_in = is_own,
                             .keeps_cache = keeps_cache,
                             .cache_from = cache,
                             .allows_classic = allows_classic,
                             .data = builder->target};
    if (!img_gate_enter(hosts->builds, parent, error))
        return NULL;
    g_autoptr(ImgTask) task = img_task_child(parent, NULL, settings->build.timeout);
    g_autofree char *id = build_with_either(builder, task, context, build, error);
    img_gate_leave(hosts->builds);
    if (!id)
        return NULL;
    if (context->records_activation)
        return add_recorded_variables(builder, parent, tag, error);
    return img_image_inspect(builder->engine, task, id, error);
}
