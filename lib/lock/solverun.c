#include "lock/solverun.h"

#include "core/text.h"
#include "engine/container.h"
#include "hosts/packagestore.h"
#include "make/make.h"
#include "recipe/context.h"

enum { CLEANUP_LIMIT_S = 30, LIST_LIMIT = 16 << 20 };

typedef struct {
    const ImgSolveRun *run;
    ImgTask *task;
    ImgPackageSet *set;
} Reading;

/* An earlier file is solved from a copy, and so has lost its path. */
static void restore_paths(const ImgPackageSet *set, const ImgPackageSet *earlier)
{
    img_foreach (ImgPackagePin *, pin, set->pins) {
        const ImgPackagePin *was = img_package_set_find(earlier, pin);
        if (was && img_text_is(was->digest, pin->digest))
            img_text_assign(&pin->file, was->file);
    }
}

static gboolean read_pins(ImgPackageSet *set, ImgStream content, GError **error)
{
    g_autofree char *text = img_stream_read_text(content, LIST_LIMIT, error);
    if (!text)
        return FALSE;
    g_autoptr(ImgList) lines = img_list_split(text, "\n");
    img_list_each (lines, line) {
        g_auto(GStrv) columns = g_strsplit(line, "\t", -1);
        if (g_strv_length(columns) != 5)
            return img_fail(error, IMG_ERROR_FAILED,
                            "an installer has chosen '%.200s', which cannot be locked", line);
        g_autofree char *pin =
            g_strdup_printf("%s %s %s%s %s", columns[1], columns[2],
                            img_text_is(columns[3], "-") ? "" : "sha256:", columns[3], columns[4]);
        if (!img_package_set_add(set, columns[0], pin, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean take_file(const char *path, ImgStream content, void *data, GError **error)
{
    const Reading *reading = data;
    if (g_str_has_suffix(path, "/pins.tsv"))
        return read_pins(reading->set, content, error);
    g_auto(GStrv) hash = img_text_capture(".*/files/([0-9a-f]{64})", path);
    g_autofree char *digest = hash ? g_strconcat("sha256:", hash[0], NULL) : NULL;
    return !digest ||
           img_package_store_put(reading->run->hosts, reading->task, digest, content, error);
}

static void add_order(ImgFileSet *orders, const ImgPackageStep *step, const char *name,
                      const char *text)
{
    g_autofree char *path = g_strconcat(IMG_PACKAGES_FOLDER, step->id, "/", name, NULL);
    img_fileset_add_text(orders, path, text);
}

/* Each order holds @nonce, so that the engine's cache has no answer to it. */
static ImgLocalImage *build(ImgTask *task, const ImgSolveRun *run, const char *nonce,
                            const char *tag, GError **error)
{
    ImgHosts *hosts = run->hosts;
    g_autoptr(ImgFileSet) orders = img_fileset_new();
    if (!run->step->set)
        add_order(orders, run->step, "solve", nonce);
    if (hosts->workspace->settings->mirror && !run->dry_run)
        add_order(orders, run->step, "keep", nonce);
    if (run->holds)
        add_order(orders, run->step, "earlier.tsv", run->holds);
    if (run->same_sources)
        add_order(orders, run->step, "same-sources", "");
    g_autoptr(ImgScratch) scratch = img_scratch_new(error);
    if (!scratch || !img_package_store_fetch(run->hosts, task, run->earlier, run->step->id, scratch,
                                             orders, error))
        return NULL;
    return img_make_solution(run->hosts, task, run->target, run->step, orders, tag, error);
}

char *img_solve_sources(const ImgTarget *target, const ImgPackageStep *step,
                        const ImgPackageSet *set)
{
    const char *system = set->on_base ? target->spec->system->codename : "any";
    return g_strjoin(" ", system, step->sources, NULL);
}

ImgPackageSet *img_solve_run(ImgTask *task, const ImgSolveRun *run, GError **error)
{
    const ImgPackageStep *step = run->step;
    img_task_say(task, IMG_EVENT_STAGE, "%s %s", step->set ? "mirror" : "solve", step->id);
    g_autofree char *nonce = g_uuid_string_random(),
                    *tag = g_strconcat(IMG_LOCAL "solution:", nonce, NULL);
    ImgEngine *engine =
        img_hosts_engine(run->hosts, task, IMG_BUILD_ENGINE, run->target->spec->platform, error);
    if (!engine)
        return NULL;
    g_autoptr(ImgLocalImage) image = build(task, run, nonce, tag, error);
    if (!image)
        return NULL;

    g_autofree char *platform = img_platform_format(run->target->spec->platform);
    g_autoptr(ImgPackageSet) set =
        img_package_set_new(run->earlier ? run->earlier->name : step->id, platform);
    gboolean read = img_container_read_files(engine, task, tag, run->hosts->owner, IMG_SOLVED,
                                             take_file, &(Reading){run, task, set}, error);
    g_autoptr(ImgTask) cleanup = img_task_child(NULL, NULL, CLEANUP_LIMIT_S);
    img_image_remove(engine, cleanup, tag, NULL);
    if (!read)
        return NULL;
    restore_paths(set, run->earlier);
    img_package_set_finish(set);
    set->wants = g_strdup(img_package_step_wants(step, set));
    set->sources = img_solve_sources(run->target, step, set);
    return g_steal_pointer(&set);
}
