#include "publish/fleet.h"

#include "core/clock.h"
#include "core/text.h"
#include "evidence/testimony.h"
#include "evidence/verdict.h"
#include "publish/visit.h"
#include "published/lacks.h"
#include "published/signer.h"
#include "spec/machines.h"
#include "task/mutex.h"

/* One machine that must pass it. */
typedef struct {
    ImgMachineProof *proof; /* Borrowed. */
    char *hash;
    json_t *verdict; /* NULL while it is awaited. */
} Seat;

typedef struct {
    ImgPublisher *publisher;
    const ImgAttested *attested;
    ImgSubject subject;
    const ImgKey *key;
    GPtrArray *listed;
    json_t *testimony;
    ImgProof *proof;
    GPtrArray *seats;
    GPtrArray *trips; /* Of GPtrArray of Seat: those that one GPU may stand for. */
    ImgTask *visits;  /* Cancelled once a machine has failed it. */
    ImgMutex mutex;   /* For the publisher, the seats and the proof, while machines are visited. */
} Fleet;

static void seat_free(Seat *seat)
{
    g_free(seat->hash);
    json_decref(seat->verdict);
    g_free(seat);
}

static void machine_proof_free(ImgMachineProof *proof)
{
    g_free(proof->reason);
    g_clear_pointer(&proof->outcome, img_outcome_free);
    g_free(proof);
}

static void fleet_clear(Fleet *fleet)
{
    img_array_free(fleet->listed);
    json_decref(fleet->testimony);
    img_proof_unref(fleet->proof);
    img_array_free(fleet->seats);
    img_array_free(fleet->trips);
    g_clear_pointer(&fleet->visits, img_task_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Fleet, fleet_clear)

/* Without a key the marks will do, so a registry that takes no evidence is no obstacle. */
static gboolean list_evidence(Fleet *fleet, GError **error)
{
    img_array_free(fleet->listed);
    fleet->listed = img_lacks_survey_anew(&fleet->subject, fleet->key ? error : NULL);
    return fleet->listed || !fleet->key;
}

static gboolean take_seats(Fleet *fleet, GError **error)
{
    const ImgHosts *hosts = fleet->publisher->hosts;
    const ImgSpec *spec = fleet->attested->target->spec;
    g_autoptr(GPtrArray) gating = img_hosts_gating(hosts, spec);
    img_foreach (const ImgMachine *, machine, gating) {
        char *hash = img_checks_hash_on(hosts->checks_hasher, spec, machine, error);
        if (!hash)
            return FALSE;
        ImgMachineProof *proof = img_new(ImgMachineProof, .machine = machine);
        g_ptr_array_add(fleet->proof->machines, proof);
        g_ptr_array_add(fleet->seats, img_new(Seat, proof, .hash = hash));
    }
    return TRUE;
}

/* Anyone who may push can write a mark, so with a key only what that has signed is a pass. */
static gboolean recall(const Fleet *fleet, Seat *seat, GError **error)
{
    g_autoptr(json_t) testimony = NULL;
    if (!img_testimony_read(&fleet->subject, fleet->listed, seat->hash, fleet->key, &testimony,
                            error))
        return FALSE;
    if (testimony)
        seat->verdict = json_incref(json_object_get(testimony, "verdict"));
    else if (!fleet->key)
        seat->verdict =
            json_pack("{ss ss}", "machine", seat->proof->machine->name, "verdict", "passed");
    if (seat->verdict) {
        seat->proof->verdict = IMG_VERDICT_PASSED;
        g_clear_pointer(&seat->proof->reason, g_free);
    }
    return TRUE;
}

/* A machine's testimony is there before its mark is, so the marks are asked for first. */
static gboolean recall_all(Fleet *fleet, GError **error)
{
    ImgSurvey survey = img_publisher_survey(fleet->publisher);
    g_autoptr(GPtrArray) marked = g_ptr_array_new();
    img_foreach (Seat *, seat, fleet->seats) {
        g_autofree char *mark =
            img_mark_format(IMG_MARK_MACHINE, fleet->attested->artifact->build, seat->hash);
        if (seat->verdict)
            continue;
        if (!img_survey_tag(&survey, mark, error))
            return FALSE;
        if (img_ledger_has_tag(survey.published->ledger, mark))
            g_ptr_array_add(marked, seat);
    }
    if (marked->len > 0 && !list_evidence(fleet, error))
        return FALSE;
    img_foreach (Seat *, seat, marked) {
        if (!recall(fleet, seat, error))
            return FALSE;
    }
    return TRUE;
}

/* The machines that have no `test` share a trip to the test engine. */
static void plan_trips(const Fleet *fleet)
{
    const ImgHosts *hosts = fleet->publisher->hosts;
    GPtrArray *shared = NULL;
    img_foreach (Seat *, seat, fleet->seats) {
        const ImgMachine *machine = seat->proof->machine;
        if (seat->verdict)
            continue;
        seat->proof->reason = g_strdup("left to another run");
        if (!img_hosts_choose(hosts, machine))
            continue;
        gboolean is_alone = img_hosts_test_of(hosts, machine) != NULL;
        GPtrArray *trip = is_alone ? NULL : shared;
        if (!trip) {
            trip = g_ptr_array_new();
            g_ptr_array_add(fleet->trips, trip);
        }
        shared = is_alone ? shared : trip;
        g_ptr_array_add(trip, seat);
    }
}

/* Why @outcome is no verdict of @machine's; NULL if it is one. */
static char *explain_wait(const ImgHosts *hosts, const ImgMachine *machine,
                          const ImgOutcome *outcome)
{
    const ImgTestedGpu *gpu = outcome->gpu;
    g_autofree char *mismatch =
        gpu ? img_machine_mismatch(hosts->workspace, machine,
                                   &(ImgSeenGpu){gpu->arch, gpu->driver, gpu->cuda})
            : NULL;
    const char *why = img_text_or(mismatch, outcome->unsuited);
    if (!why && outcome->verdict == IMG_VERDICT_NONE)
        why = outcome->error->message;
    if (!why && outcome->verdict == IMG_VERDICT_PASSED_WITHOUT_GPU)
        why = "no check brought proof that its GPU did any work";
    if (!why || img_hosts_test_of(hosts, machine))
        return g_strdup(why);
    return g_strconcat("it has no `test`, and this run's engine cannot stand for it: ", why, NULL);
}

static void take_verdict(Fleet *fleet, Seat *seat, const ImgOutcome *outcome)
{
    const ImgArtifact *artifact = fleet->attested->artifact;
    g_autoptr(json_t) verdict =
        img_verdict_write_machine(seat->proof->machine, img_clock_now(), outcome);
    if (outcome->verdict == IMG_VERDICT_FAILED) {
        seat->proof->reason = g_strdup(outcome->error->message);
        img_task_cancel(fleet->visits);
    } else {
        g_autoptr(json_t) testimony =
            img_testimony_write(artifact->digest, seat->hash, json_incref(verdict), NULL);
        GError *cause = NULL;
        if (!img_attest_machine(fleet->publisher, artifact, testimony, &cause)) {
            seat->proof->reason =
                g_strconcat("its pass could not be recorded: ", cause->message, NULL);
            img_error_blame_host(cause);
            img_error_keep_first(&fleet->proof->error, cause);
            return;
        }
    }
    seat->proof->verdict = outcome->verdict;
    seat->verdict = g_steal_pointer(&verdict);
}

/* Takes @outcome. */
static void take_outcome(Fleet *fleet, const GPtrArray *seats, ImgOutcome *outcome)
{
    IMG_LOCKED(&fleet->mutex);
    ImgMachineProof *owner = NULL;
    img_foreach (Seat *, seat, seats) {
        g_free(seat->proof->reason);
        seat->proof->reason = explain_wait(fleet->publisher->hosts, seat->proof->machine, outcome);
        if (seat->proof->reason)
            continue;
        take_verdict(fleet, seat, outcome);
        owner = owner ? owner : seat->proof;
    }
    if (owner)
        owner->outcome = outcome;
    else
        img_outcome_free(outcome);
}

static void make_trip(gsize index, void *data)
{
    Fleet *fleet = data;
    ImgHosts *hosts = fleet->publisher->hosts;
    const ImgTarget *target = fleet->attested->target;
    const GPtrArray *seats = fleet->trips->pdata[index];
    g_autoptr(GPtrArray) machines = g_ptr_array_new();
    img_foreach (const Seat *, seat, seats)
        g_ptr_array_add(machines, (gpointer)seat->proof->machine);
    const ImgMachine *first = machines->pdata[0];
    const ImgMachineTest *test = img_hosts_test_of(hosts, first);
    const char *place = test ? first->name : "this engine's GPU";
    g_autofree char *title = g_strconcat(target->spec->title, " on ", place, NULL);
    g_autoptr(ImgTask) task = img_task_child(fleet->visits, title, 0);
    img_task_say(task, IMG_EVENT_STAGE, "check on %s", place);
    g_autoptr(ImgList) waived =
        img_verdict_read_waived(json_object_get(fleet->testimony, "verdict"));
    ImgOutcome *outcome = img_visit(hosts, task, target, fleet->attested->artifact,
                                    &(ImgVisit){machines, fleet->proof->needs, waived, NULL}, test);
    gboolean is_verdict =
        outcome->verdict == IMG_VERDICT_PASSED || outcome->verdict == IMG_VERDICT_FAILED;
    img_task_say(task, IMG_EVENT_DONE, "%s: %s", place,
                 is_verdict ? img_verdict_name(outcome->verdict) : "no verdict");
    take_outcome(fleet, seats, outcome);
}

/* Of the lines "NAME: why" for the machines with @verdict. */
static ImgList *list_reasons(const Fleet *fleet, ImgVerdict verdict)
{
    ImgList *lines = img_list_new();
    img_foreach (const ImgMachineProof *, proof, fleet->proof->machines) {
        if (proof->verdict == verdict)
            img_list_addf(lines, "%s: %s", proof->machine->name, proof->reason);
    }
    return lines;
}

/* A job for one kind of machine does not fail for want of the others. */
static gboolean got_what_it_could(const Fleet *fleet)
{
    const ImgHosts *hosts = fleet->publisher->hosts;
    img_foreach (const GPtrArray *, seats, fleet->trips) {
        guint passed = 0;
        img_foreach (const Seat *, seat, seats)
            passed += seat->verdict != NULL;
        if (passed < (img_count(hosts->options.machines) > 0 ? seats->len : 1))
            return FALSE;
    }
    return TRUE;
}

/* The jobs for other machines may have passed the parent since this run left it unproven. */
static gboolean has_passed_since(ImgTask *task, const ImgParent *parent)
{
    const ImgTarget *target = parent->target;
    if (!parent->build)
        return FALSE;
    g_autofree char *mark = img_mark_format(IMG_MARK_PASS, parent->build, target->run.checks);
    g_autofree char *tag = img_published_tag(target->published, mark);
    ImgRef pass = {.repository = target->published->destination->repository, .tag = tag};
    return img_survey_names(task, target->published, &pass, parent->digest);
}

static gboolean conclude(const Fleet *fleet, GError **error)
{
    const ImgPublisher *publisher = fleet->publisher;
    g_autoptr(json_t) verdicts = json_array();
    img_foreach (const Seat *, seat, fleet->seats)
        json_array_append(verdicts, seat->verdict);
    ImgAttested whole = {fleet->attested->artifact, fleet->attested->target,
                         .built = fleet->attested->built, fleet->testimony, verdicts};
    g_autoptr(ImgList) failures = list_reasons(fleet, IMG_VERDICT_FAILED),
                       awaited = list_reasons(fleet, IMG_VERDICT_NONE);
    if (failures->len > 0) {
        fleet->proof->verdict = IMG_VERDICT_FAILED;
        img_attest_failure(publisher, &whole);
        g_autofree char *text = img_list_join(failures, "\non ");
        return img_fail(error, IMG_ERROR_FAILED, "on %s", text);
    }
    img_list_each (awaited, line)
        img_task_say(publisher->task, IMG_EVENT_STEP, "it awaits %s", line);
    if (publisher->hosts->gpu_policy == IMG_GPU_REQUIRED && !got_what_it_could(fleet)) {
        g_autofree char *text = img_list_join(awaited, "; ");
        return img_fail(error, IMG_ERROR_UNAVAILABLE, "a GPU is required, and it awaits %s", text);
    }
    if (awaited->len > 0 || fleet->seats->len == 0)
        return TRUE;
    fleet->proof->verdict = IMG_VERDICT_PASSED;
    if (!img_prove_suffices(publisher->hosts, whole.target, IMG_VERDICT_PASSED) &&
        !has_passed_since(publisher->task, whole.target->parent))
        return TRUE;
    fleet->proof->is_marked = img_attest(publisher, &whole, IMG_MARK_PASS, error);
    return fleet->proof->is_marked;
}

/* Another run may have been at other machines meanwhile. Each marks its own before it looks again,
 * so the last to do so sees all. */
static gboolean visit_all(Fleet *fleet, GError **error)
{
    if (!take_seats(fleet, error) || !recall_all(fleet, error))
        return FALSE;
    plan_trips(fleet);
    if (fleet->trips->len == 0)
        return conclude(fleet, error);
    gint64 start = g_get_monotonic_time();
    img_task_say(fleet->publisher->task, IMG_EVENT_STAGE, "check on machines");
    img_parallel(fleet->trips->len, fleet->trips->len, make_trip, fleet);
    img_timings_add(&fleet->proof->timings, IMG_STAGE_CHECK, start);
    if (!img_task_check(fleet->publisher->task, error))
        return FALSE;
    if (img_task_check(fleet->visits, NULL) && !recall_all(fleet, error))
        return FALSE;
    return conclude(fleet, error);
}

static gboolean find_testimony(Fleet *fleet, GError **error)
{
    const ImgPublisher *publisher = fleet->publisher;
    if (!img_signer_key(publisher->hosts, publisher->task, &fleet->key, error))
        return FALSE;
    if (fleet->attested->proof) {
        fleet->testimony = img_attest_testimony(publisher, fleet->attested);
        return TRUE;
    }
    if (!list_evidence(fleet, error))
        return FALSE;
    return img_testimony_read(&fleet->subject, fleet->listed, publisher->run.checks, fleet->key,
                              &fleet->testimony, error);
}

ImgProof *img_fleet_prove(ImgPublisher *publisher, const ImgAttested *attested)
{
    const ImgProof *first = attested->proof;
    if (!publisher->run.needs_gpu ||
        !img_hosts_leave_gpu(publisher->hosts, attested->target->spec) ||
        (first && first->verdict != IMG_VERDICT_PASSED_WITHOUT_GPU))
        return NULL;
    g_auto(Fleet) fleet = {
        publisher,
        attested,
        img_signer_subject(publisher->task, publisher->published, attested->artifact->digest),
        .proof = img_proof_of_error(NULL),
        .seats = img_array_new(seat_free),
        .trips = img_array_new(g_ptr_array_unref),
        .visits = img_task_child(publisher->task, NULL, 0)};
    ImgProof *proof = fleet.proof;
    if (!find_testimony(&fleet, &proof->error))
        return g_steal_pointer(&fleet.proof);
    if (!fleet.testimony)
        return NULL;
    proof->verdict = IMG_VERDICT_PASSED_WITHOUT_GPU;
    proof->needs_gpu = TRUE;
    proof->machines = img_array_new(machine_proof_free);
    proof->needs = img_needs_read(img_json_get(fleet.testimony, "verdict", "needs"));
    GError *cause = NULL;
    if (!visit_all(&fleet, &cause)) {
        g_clear_error(&proof->error);
        proof->error = cause;
    }
    return g_steal_pointer(&fleet.proof);
}
