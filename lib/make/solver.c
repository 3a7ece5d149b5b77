#include "make/solver.h"

#include "core/secrets.h"
#include "core/text.h"
#include "hosts/packagestore.h"
#include "make/solution.h"
#include "make/uv.h"
#include "recipe/context.h"

enum { LIST_LIMIT = 16 << 20 };

typedef struct {
    const ImgSolverRun *run;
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

static gboolean read_pins(ImgPackageSet *set, const char *text, GError **error)
{
    g_autoptr(ImgList) lines = img_list_split(text, "\n");
    img_list_each (lines, line) {
        g_auto(GStrv) columns = g_strsplit(line, "\t", -1);
        if (g_strv_length(columns) != 5 && g_strv_length(columns) != 6)
            return img_fail(error, IMG_ERROR_FAILED,
                            "an installer has chosen '%.200s', which cannot be locked", line);
        if (img_secrets_in_url(columns[4]))
            return img_fail(
                error, IMG_ERROR_INVALID,
                "the URL of %s has a password in it, which would reach the lock; give the "
                "login as `secrets: {netrc: {file: ~/.netrc}}`",
                columns[1]);
        g_autofree char *pin =
            g_strdup_printf("%s %s %s%s %s %s", columns[1], columns[2],
                            img_text_is(columns[3], "-") ? "" : "sha256:", columns[3], columns[4],
                            img_text_or(columns[5], ""));
        if (!img_package_set_add(set, columns[0], pin, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean take_file(const char *path, ImgStream content, void *data, GError **error)
{
    const Reading *reading = data;
    if (g_str_has_suffix(path, "/pins.tsv")) {
        g_autofree char *text = img_stream_read_text(content, LIST_LIMIT, error);
        return text && read_pins(reading->set, text, error);
    }
    if (g_str_has_suffix(path, "/" IMG_UV_WHEEL))
        img_uv_keep(reading->run->hosts, reading->run->target->spec->arch, content);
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

/* The first holds a nonce, so that the engine's cache has no answer to them. */
static ImgFileSet *write_orders(const ImgSolverRun *run, const char *first)
{
    ImgFileSet *orders = img_fileset_new();
    g_autofree char *nonce = g_uuid_string_random();
    add_order(orders, run->step, first, nonce);
    img_map_each (run->orders, order)
        add_order(orders, run->step, order->key, order->text);
    if (run->same_sources)
        add_order(orders, run->step, "same-sources", "");
    return orders;
}

/* Wheels can be downloaded one by one, so those that the mirror has are left out. */
static gboolean build(ImgTask *task, const ImgSolverRun *run, ImgPackageSet *set, GError **error)
{
    ImgHosts *hosts = run->hosts;
    const ImgPackageStep *step = run->step;
    g_autoptr(ImgFileSet) orders = write_orders(run, step->set ? "keep" : "solve");
    if (!step->set && hosts->workspace->settings->mirror && !run->dry_run)
        add_order(orders, step, "keep", "");
    const ImgRecipe *recipe = run->target->recipe;
    if (!step->set && step == recipe->pip && recipe->needs_pins)
        img_uv_lend(hosts, task, run->target->spec->arch, orders);
    g_autoptr(ImgScratch) scratch = img_scratch_new(error);
    if (!scratch ||
        !img_package_store_fetch(hosts, task, run->earlier, step->id, scratch, orders, error))
        return FALSE;
    gboolean has_one_call = step->set && !img_package_set_has_call(step->set, "pip-2");
    gboolean is_partial = has_one_call && step == recipe->wheels;
    g_autoptr(ImgPackageSet) only =
        is_partial ? img_package_store_lacking(hosts, task, step->set, error) : NULL;
    if (is_partial && !only)
        return FALSE;
    return img_make_solution(hosts, task, run->target, step, orders, only,
                             (ImgSolutionReader){take_file, &(Reading){run, task, set}}, error);
}

/* uv downloads no package. Where there is a mirror, that is filled afterwards. Only pip asks
 * whether a held version suits another Python. */
static gboolean choose(ImgTask *task, const ImgSolverRun *run, ImgPackageSet *set, GError **error)
{
    const ImgRecipe *recipe = run->target->recipe;
    if (run->step->set || run->has_moved || run->step != recipe->wheels || recipe->needs_pins)
        return build(task, run, set, error);
    g_autoptr(ImgFileSet) orders = write_orders(run, "solve");
    add_order(orders, run->step, "quick", "");
    img_uv_lend(run->hosts, task, run->target->spec->arch, orders);
    g_autoptr(GError) cause = NULL;
    g_autofree char *pins = img_make_quick_solution(run->hosts, task, run->target, orders, &cause);
    if (cause)
        return img_pass_on(error, cause);
    return pins ? read_pins(set, pins, error) : build(task, run, set, error);
}

char *img_solver_describe_sources(const ImgTarget *target, const ImgPackageStep *step,
                                  const ImgPackageSet *set)
{
    const char *system = set->on_base ? target->spec->system->codename : "any";
    return g_strjoin(" ", system, step->sources, NULL);
}

ImgPackageSet *img_solver_run(ImgTask *task, const ImgSolverRun *run, GError **error)
{
    const ImgPackageStep *step = run->step;
    img_task_say(task, IMG_EVENT_STAGE, "%s %s", step->set ? "mirror" : "solve", step->id);
    g_autoptr(ImgPackageSet) set = img_package_set_new(run->earlier ? run->earlier->name : step->id,
                                                       run->target->spec->platform_name);
    if (!choose(task, run, set, error))
        return NULL;
    restore_paths(set, run->earlier);
    img_package_set_finish(set);
    set->wants = g_strdup(img_package_step_wants(step, set));
    set->sources = img_solver_describe_sources(run->target, step, set);
    return g_steal_pointer(&set);
}

gboolean img_solver_note(ImgLockEntry *entry, const ImgTarget *target, const ImgTarget *owner,
                         const ImgPackageStep *step, const ImgPackageSet *set, GError **error)
{
    g_autofree char *id = g_strconcat(owner == target ? "" : IMG_OF_TWIN, step->id, NULL);
    if (img_map_find(entry->packages, id))
        return img_fail(error, IMG_ERROR_INVALID,
                        "the files that %s reads changed while it was being solved; run it again",
                        id);
    img_map_put(entry->packages, id, img_package_set_ref(set));
    /* A twin's base is found only once it is needed. */
    img_map_each (target->pins->others, other)
        img_map_put(entry->others, other->key, img_pin_ref(other->item));
    return TRUE;
}

ImgTarget *img_solver_solve_now(ImgHosts *hosts, ImgTask *task, const ImgTarget *target,
                                GError **error)
{
    g_autoptr(ImgMap) needed = img_map_new_of(NULL);
    if (target->parent)
        img_map_put(needed, target->parent->target->spec->id, target->parent);
    img_map_each (target->donors, donor)
        img_map_put(needed, ((const ImgParent *)donor->item)->target->spec->id, donor->item);
    ImgPlanInputs inputs = {hosts->workspace, target->run, .parents = needed,
                            .pins_packages = TRUE};
    g_autoptr(ImgLockEntry) entry = img_lock_entry_copy(target->pins);
    for (;;) {
        g_autoptr(ImgTarget) next =
            img_plan_target(hosts, task, &inputs, target->spec->id, entry, IMG_PLAN_UNSOLVED);
        if (!img_error_pass_copy(next->error, error))
            return NULL;
        const ImgTarget *owner = img_target_to_solve(next);
        if (!owner)
            return g_steal_pointer(&next);
        ImgSolverRun run = {hosts, owner, img_target_unsolved(owner), .dry_run = TRUE};
        g_autoptr(ImgPackageSet) set = img_solver_run(task, &run, error);
        if (!set || !img_solver_note(entry, next, owner, run.step, set, error))
            return NULL;
    }
}
