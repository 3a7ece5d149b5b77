#include "publish/visit.h"

#include "core/text.h"
#include "core/units.h"
#include "publish/kit.h"
#include "remote/remote.h"
#include "spec/gpus.h"

#include <stdatomic.h>

/* One machine, over all the images of a run. */
typedef struct {
    ImgGate *turns;
    atomic_bool is_silent;
} Line;

static gpointer line_new(G_GNUC_UNUSED ImgTask *task, G_GNUC_UNUSED void *data,
                         G_GNUC_UNUSED GError **error)
{
    return img_new(Line, .turns = img_gate_new(1));
}

static void line_free(gpointer line)
{
    img_gate_free(((Line *)line)->turns);
    g_free(line);
}

typedef struct {
    ImgHosts *hosts;
    const ImgTarget *target;
    const ImgArtifact *artifact;
    const ImgMachine *machine;
    const ImgMachineTest *test;
} Trip;

static ImgList *list_secret_variables(const ImgWorkspace *workspace)
{
    const ImgSettings *settings = workspace->settings;
    ImgList *names = img_list_of(settings->nightly.webhook_env);
    img_list_add(names, settings->signing_key.env);
    img_list_each (workspace->catalog->names, name) {
        g_autoptr(ImgEntry) entry = img_entry_new(workspace->catalog, name);
        img_map_each (entry->secrets, secret) {
            if (((const ImgSecret *)secret->item)->env)
                img_list_add_once(names, ((const ImgSecret *)secret->item)->env);
        }
    }
    return names;
}

static gboolean carry(ImgTask *task, const ImgCargo *cargo, void *data, GError **error)
{
    const Trip *trip = data;
    const ImgWorkspace *workspace = trip->hosts->workspace;
    const char *repository = trip->target->published->destination->repository;
    g_autofree char *digest =
        img_kit_push(trip->hosts, task, trip->target, trip->artifact, cargo->files, error);
    if (!digest) {
        g_prefix_error(error, "the checks could not be pushed: ");
        return FALSE;
    }
    g_autoptr(ImgList) withheld = list_secret_variables(workspace);
    g_autoptr(ImgList) gpus = img_gpus_of_machine(workspace, trip->machine);
    ImgRemoteRun run = {trip->machine,
                        gpus,
                        trip->test,
                        repository,
                        digest,
                        trip->target->spec->platform->architecture,
                        img_registry_is_plain(trip->hosts->registry, repository),
                        cargo->command,
                        workspace->home,
                        withheld,
                        cargo->take,
                        cargo->data};
    return img_remote_run(task, &run, error);
}

static ImgOutcome *go_to_engine(const Trip *trip, ImgTask *parent, const ImgVisit *visit)
{
    g_autoptr(ImgTask) task = img_task_child(parent, NULL, trip->test->timeout);
    ImgOutcome *outcome =
        img_prove_visit(trip->hosts, task, trip->target, trip->artifact, visit, trip->machine);
    if (outcome->verdict != IMG_VERDICT_NONE || img_task_check(task, NULL) ||
        !img_task_check(parent, NULL))
        return outcome;
    g_autofree char *limit = img_units_duration(trip->test->timeout);
    g_clear_error(&outcome->error);
    g_set_error(&outcome->error, IMG_ERROR, IMG_ERROR_TIMEOUT, "no answer within %s", limit);
    return outcome;
}

/* Else a machine that is gone would cost its time limit for each image of the catalog. */
static ImgOutcome *go_unless_silent(Trip *trip, ImgTask *task, ImgVisit visit, Line *line)
{
    if (line->is_silent)
        return img_new(ImgOutcome,
                       .error = g_error_new_literal(IMG_ERROR, IMG_ERROR_UNAVAILABLE,
                                                    "it gave no answer earlier in this run"));
    ImgCarrier carrier = {carry, trip};
    visit.carrier = trip->test->reach == IMG_REACH_ENGINE ? NULL : &carrier;
    ImgOutcome *outcome = visit.carrier ? img_prove_visit(trip->hosts, task, trip->target,
                                                          trip->artifact, &visit, NULL)
                                        : go_to_engine(trip, task, &visit);
    if (img_error_is(outcome->error, IMG_ERROR_TIMEOUT) && !outcome->gpu)
        line->is_silent = TRUE;
    return outcome;
}

ImgOutcome *img_visit(ImgHosts *hosts, ImgTask *task, const ImgTarget *target,
                      const ImgArtifact *artifact, const ImgVisit *visit,
                      const ImgMachineTest *test)
{
    if (!test)
        return img_prove_visit(hosts, task, target, artifact, visit, NULL);
    Trip trip = {hosts, target, artifact, visit->machines->pdata[0], test};
    GError *cause = NULL;
    g_autofree char *key = g_strconcat("machine ", trip.machine->name, NULL);
    Line *line = img_once(hosts->once, key, task, line_new, NULL, line_free, &cause);
    /* A cluster has a queue of its own. */
    gboolean takes_turns = test->reach == IMG_REACH_ENGINE || test->reach == IMG_REACH_COMMAND;
    if (!line || (takes_turns && !img_gate_enter(line->turns, task, &cause)))
        return img_new(ImgOutcome, .error = cause);
    ImgOutcome *outcome = go_unless_silent(&trip, task, *visit, line);
    if (takes_turns)
        img_gate_leave(line->turns);
    return outcome;
}
