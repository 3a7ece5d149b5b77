#include "lock/solve.h"

#include "core/text.h"
#include "hosts/packagestore.h"
#include "make/solution.h"
#include "recipe/context.h"
#include "resolve/changes.h"

typedef struct {
    ImgHosts *hosts;
    const ImgTarget *target;
    const ImgPackageStep *step;   /* If it has its set already, only the files are wanted. */
    const ImgPackageSet *earlier; /* May be NULL. */
    const char *holds;     /* NULL, or earlier.tsv: see images/runtime/packages/install.sh. */
    gboolean same_sources; /* The earlier files may stay where their servers have dropped them. */
    gboolean dry_run;      /* Nothing is put in the mirror. */
    gboolean has_moved;    /* The earlier choice was made on other components, such as Python. */
} SolverRun;

enum { LIST_LIMIT = 16 << 20 };

typedef struct {
    const SolverRun *run;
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
    if (g_str_has_suffix(path, "/pins.tsv")) {
        g_autofree char *text = img_stream_read_text(content, LIST_LIMIT, error);
        return text && read_pins(reading->set, text, error);
    }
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
static ImgFileSet *write_orders(const SolverRun *run, const char *first)
{
    ImgFileSet *orders = img_fileset_new();
    g_autofree char *nonce = g_uuid_string_random();
    add_order(orders, run->step, first, nonce);
    if (run->holds)
        add_order(orders, run->step, "earlier.tsv", run->holds);
    if (run->same_sources)
        add_order(orders, run->step, "same-sources", "");
    return orders;
}

/* Wheels can be downloaded one by one, so those that the mirror has are left out. */
static gboolean build(ImgTask *task, const SolverRun *run, ImgPackageSet *set, GError **error)
{
    ImgHosts *hosts = run->hosts;
    const ImgPackageStep *step = run->step;
    g_autoptr(ImgFileSet) orders = write_orders(run, step->set ? "keep" : "solve");
    if (!step->set && hosts->workspace->settings->mirror && !run->dry_run)
        add_order(orders, step, "keep", "");
    g_autoptr(ImgScratch) scratch = img_scratch_new(error);
    if (!scratch ||
        !img_package_store_fetch(hosts, task, run->earlier, step->id, scratch, orders, error))
        return FALSE;
    gboolean has_one_call = step->set && !img_package_set_has_call(step->set, "pip-2");
    gboolean is_partial = has_one_call && step == run->target->recipe->wheels;
    g_autoptr(ImgPackageSet) only =
        is_partial ? img_package_store_lacking(hosts, task, step->set, error) : NULL;
    if (is_partial && !only)
        return FALSE;
    return img_make_solution(hosts, task, run->target, step, orders, only,
                             (ImgSolutionReader){take_file, &(Reading){run, task, set}}, error);
}

/* uv downloads no package. Where there is a mirror, that is filled afterwards. Only pip asks
 * whether a held version suits another Python. */
static gboolean choose(ImgTask *task, const SolverRun *run, ImgPackageSet *set, GError **error)
{
    if (run->step->set || run->has_moved || run->step != run->target->recipe->wheels)
        return build(task, run, set, error);
    g_autoptr(ImgFileSet) orders = write_orders(run, "solve");
    add_order(orders, run->step, "quick", "");
    g_autoptr(GError) cause = NULL;
    g_autofree char *pins = img_make_quick_solution(run->hosts, task, run->target, orders, &cause);
    if (cause)
        return img_pass_on(error, cause);
    return pins ? read_pins(set, pins, error) : build(task, run, set, error);
}

/* What @set records of where @step of @target looks for packages. */
static char *describe_sources(const ImgTarget *target, const ImgPackageStep *step,
                              const ImgPackageSet *set)
{
    const char *system = set->on_base ? target->spec->system->codename : "any";
    return g_strjoin(" ", system, step->sources, NULL);
}

static ImgPackageSet *run_solver(ImgTask *task, const SolverRun *run, GError **error)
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
    set->sources = describe_sources(run->target, step, set);
    return g_steal_pointer(&set);
}

/* All that decides the newest answer to @step, among the packages of @entry. */
static char *question_of(const ImgPackageStep *step, const ImgLockEntry *entry)
{
    GString *question = g_string_new(step->wants);
    g_string_append(question, step->servers);
    img_list_each (step->after, id) {
        const ImgPackageSet *set = img_map_find(entry->packages, id);
        g_string_append_printf(question, " %s", set ? set->hash : "");
    }
    return g_string_free(question, FALSE);
}

ImgMap *img_solve_gather(const GPtrArray *targets)
{
    ImgMap *known = img_map_new_of(NULL);
    img_foreach (const ImgTarget *, target, targets) {
        img_foreach (const ImgPackageStep *, step,
                     target->recipe ? target->recipe->package_steps : NULL) {
            g_autofree char *question = step->set ? question_of(step, target->pins) : NULL;
            if (question)
                img_map_put(known, question, step->set);
        }
    }
    return known;
}

/* The set that @entry, which may be NULL, has for @step, if it was the answer to the same
 * @question. */
static const ImgPackageSet *find_answer(const ImgLockEntry *entry, const ImgPackageStep *step,
                                        const char *question)
{
    const ImgPackageSet *set = entry ? img_map_find(entry->packages, step->id) : NULL;
    if (!img_package_step_accepts(step, set))
        return NULL;
    g_autofree char *then = question_of(step, entry);
    return img_text_is(then, question) ? set : NULL;
}

static gboolean is_held(const ImgSolveRequest *request, const ImgPackagePin *pin)
{
    g_autofree char *id = img_change_id(pin);
    return !img_map_get(request->released, id);
}

/* An answer that needs no solving, or NULL. */
static const ImgPackageSet *recall(const ImgSolveRequest *request, const ImgPackageStep *step,
                                   const char *question, const ImgPackageSet *earlier)
{
    const ImgPackageSet *newest = find_answer(request->newest, step, question);
    gboolean all_held = TRUE, newest_suits = newest != NULL;
    img_foreach (const ImgPackagePin *, pin, earlier ? earlier->pins : NULL) {
        const ImgPackagePin *now = img_package_set_find(newest, pin);
        if (!is_held(request, pin))
            all_held = FALSE;
        else if (now && g_strcmp0(now->digest, pin->digest) != 0)
            newest_suits = FALSE;
    }
    if (all_held && find_answer(request->earlier, step, question))
        return earlier;
    if (newest_suits)
        return newest;
    const ImgPackageSet *known = img_map_find(request->known, question);
    return img_package_step_accepts(step, known) ? known : NULL;
}

/* The text of earlier.tsv. */
static char *write_holds(const ImgSolveRequest *request, const ImgPackageSet *earlier)
{
    GString *text = g_string_new(NULL);
    img_foreach (const ImgPackagePin *, pin, earlier ? earlier->pins : NULL) {
        img_package_pin_append_columns(pin, text);
        g_string_append_printf(text, "\t%d\n", is_held(request, pin));
    }
    return g_string_free(text, FALSE);
}

/* A file from another system or index is missing as the user has moved on, and must not stay. */
static gboolean has_same_sources(const ImgSolveRequest *request, const ImgTarget *target,
                                 const ImgPackageStep *step, const ImgPackageSet *earlier)
{
    if (!earlier)
        return FALSE;
    if (img_package_step_accepts(step, earlier))
        return TRUE;
    if (!earlier->sources)
        return !step->sources && img_text_is(request->earlier->wants, request->images->wants);
    g_autofree char *sources = describe_sources(target, step, earlier);
    return img_text_is(sources, earlier->sources);
}

static gpointer run(ImgTask *task, void *data, GError **error)
{
    return run_solver(task, data, error);
}

static const ImgPackageSet *solve_step(ImgHosts *hosts, ImgTask *task,
                                       const ImgSolveRequest *request, const ImgTarget *target,
                                       const ImgPackageStep *step, GError **error)
{
    g_autofree char *question = question_of(step, target->pins);
    const ImgPackageSet *earlier =
        request->earlier ? img_map_find(request->earlier->packages, step->id) : NULL;
    const ImgPackageSet *set = recall(request, step, question, earlier);
    if (set)
        return set;

    g_autofree char *holds = write_holds(request, earlier);
    SolverRun solving = {hosts,
                         target,
                         step,
                         earlier,
                         holds,
                         has_same_sources(request, target, step, earlier),
                         .dry_run = request->dry_run};
    img_list_each (earlier ? step->after : NULL, id)
        solving.has_moved |= !img_map_find(request->earlier->packages, id);
    /* That a part suits only the base that it was solved on is known only afterwards. */
    const char *bases[] = {"", step->wants_on_base};
    for (gsize i = 0; i < G_N_ELEMENTS(bases) && !img_package_step_accepts(step, set); i++) {
        g_autofree char *key = g_strjoin("\n", "solve", question, holds,
                                         solving.same_sources ? "same" : "", bases[i], NULL);
        set = img_once(hosts->once, key, task, run, &solving, (GDestroyNotify)img_package_set_unref,
                       error);
        if (!set)
            return NULL;
    }
    return set;
}

ImgLockEntry *img_solve(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                        const ImgSolveRequest *request, GError **error)
{
    g_autoptr(ImgLockEntry) entry = img_lock_entry_with_packages(request->images, NULL);
    for (;;) {
        g_autoptr(ImgTarget) target =
            img_plan_target(hosts, task, inputs, request->name, entry, IMG_PLAN_UNSOLVED);
        if (!img_error_pass_copy(target->error, error))
            return NULL;
        const ImgPackageStep *step = img_target_unsolved(target);
        if (!step)
            return g_steal_pointer(&entry);
        if (img_map_find(entry->packages, step->id))
            return img_fail_null(
                error, IMG_ERROR_INVALID,
                "the files that %s reads changed while it was being solved; run it again",
                step->id);
        const ImgPackageSet *set = solve_step(hosts, task, request, target, step, error);
        if (!set)
            return NULL;
        img_map_put(entry->packages, step->id, img_package_set_ref(set));
    }
}

gboolean img_solve_collect(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                           const char *name, const ImgLockEntry *entry, const char *id,
                           GError **error)
{
    g_autoptr(ImgTarget) target =
        img_plan_target(hosts, task, inputs, name, entry, IMG_PLAN_RECIPE);
    if (!img_error_pass_copy(target->error, error))
        return FALSE;
    img_foreach (const ImgPackageStep *, step, target->recipe->package_steps) {
        if (!img_text_is(step->id, id))
            continue;
        g_autoptr(ImgPackageSet) same =
            run_solver(task, &(SolverRun){hosts, target, .step = step}, error);
        return same != NULL;
    }
    return TRUE;
}
