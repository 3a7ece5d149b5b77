#include "commands/built.h"

#include "commands/machines.h"
#include "commands/reproduce.h"
#include "commands/result.h"
#include "core/clock.h"

static void set_figures(json_t *result, const ImgFigures *figures)
{
    for (ImgStage stage = 0; stage < IMG_STAGES; stage++) {
        if (figures->timings.ran[stage])
            json_object_set_new(img_json_ensure(result, "seconds", json_object),
                                img_timings_name(stage),
                                json_real(img_clock_seconds(figures->timings.microseconds[stage])));
    }
    if (figures->image_size >= 0)
        json_object_set_new(result, "size", json_integer(figures->image_size));
    const ImgReuse *reuse = &figures->reuse;
    if (reuse->layers > 0)
        json_object_set_new(result, "reused",
                            json_pack("{si si sI sI}", "layers", reuse->known_layers, "of_layers",
                                      reuse->layers, "bytes", (json_int_t)reuse->known_bytes,
                                      "of_bytes", (json_int_t)reuse->bytes));
    if (figures->cost.compressed >= 0)
        img_result_set_cost(result, &figures->cost);
}

/* What a later proof has takes the place of an earlier one's. */
static void set_proofs(json_t *result, const ImgHosts *hosts, const ImgRecord *record)
{
    img_result_set_machines(result, hosts, record);
    img_result_set_known(result, "id", record->image_id);
    img_foreach (const ImgProof *, proof, record->proofs) {
        if (proof->outcome)
            img_result_set_outcome(result, proof->outcome);
        img_result_add_machine_checks(result, proof);
        if (proof->engine)
            json_object_update_new(result,
                                   json_pack("{so sb}", "engine", img_json_string(proof->engine),
                                             "emulated", proof->is_emulated));
    }
}

static void set_end(json_t *result, ImgVerdict verdict, const ImgArtifact *artifact,
                    const char *log, const GError *error)
{
    img_json_set(result, "verdict", img_verdict_name(verdict));
    img_json_set(result, "digest", NULL);
    if (artifact)
        img_result_set_artifact(result, artifact);
    img_result_set_known(result, "log", log);
    img_result_set_error(result, error);
}

/* Completes @own, the plan of one platform. What reads an image's checks and packages gets those of
 * all its platforms, so they go into @whole too. */
static void set_platform(json_t *whole, json_t *own, const ImgHosts *hosts, const ImgRecord *record)
{
    json_object_set(own, "commit", json_object_get(whole, "commit"));
    img_json_set(own, "checks_hash", record->run.checks);
    json_object_set_new(own, "inputs", img_json_from_map(record->target->recipe->inputs));
    set_figures(own, &record->figures);
    set_proofs(own, hosts, record);
    set_end(own, record->verdict, record->artifact, record->log, record->error);

    img_json_each (json_object_get(own, "checks"), check) {
        img_result_set_platform(check, record->target->spec->platform);
        json_array_append(img_json_ensure(whole, "checks", json_array), check);
    }
    if (json_object_get(own, "packages"))
        json_array_extend(img_json_ensure(whole, "packages", json_array),
                          json_object_get(own, "packages"));
    json_object_del(own, "packages");
}

static void set_promotion(json_t *result, const ImgPlan *plan, const ImgPromotion *promotion)
{
    img_json_set(result, "checks_hash", promotion->run.checks);
    json_object_set_new(result, "problems", img_result_of_problems(promotion->problems));
    if (promotion->proof && promotion->proof->outcome)
        img_result_set_outcome(result, promotion->proof->outcome);
    if (promotion->proof)
        img_result_add_machine_checks(result, promotion->proof);
    if (promotion->promoted)
        json_object_set_new(result, "promoted", json_true());
    img_result_set_time(result, "promoted_at", img_stamp_time(promotion->promo_stamp));
    img_json_set(result, "latest", promotion->latest);
    json_object_set_new(result, "candidate", json_boolean(promotion->is_candidate));
    if (promotion->is_held && !img_decision_is_held(&plan->decision))
        img_json_setf(result, "reason", "%s; held by a rollback", plan->reason);
    json_object_del(result, "held");
    img_result_set_known(result, "held", promotion->held);
}

static void set_work(json_t *result, const ImgHosts *hosts, const ImgBuildResult *built)
{
    g_autoptr(ImgMap) inputs = img_plan_ingredients(built->plan);
    json_object_set_new(result, "inputs", img_json_from_map(inputs));
    set_figures(result, &built->figures);
    img_foreach (const ImgRecord *, record, built->records) {
        if (record && img_plan_has_index(built->plan))
            set_platform(result, json_array_get(json_object_get(result, "members"), record_index),
                         hosts, record);
        else if (record)
            set_proofs(result, hosts, record);
    }
    if (img_plan_has_index(built->plan))
        json_array_clear(json_object_get(result, "awaits"));
    img_json_each (json_object_get(result, "members"), member)
        img_result_join_machines(result, member);
    set_promotion(result, built->plan, built->promotion);
    if (built->warnings->len > 0)
        json_object_set_new(result, "warnings", img_json_from_list(built->warnings));
}

void img_built_add_all(json_t *result, const GPtrArray *builds, const ImgCommandCall *call)
{
    json_t *images = img_json_ensure(result, "images", json_array);
    /* They share no group with what failed earlier in a night. */
    g_autoptr(json_t) own = json_object();
    img_foreach (const ImgBuildResult *, built, builds) {
        const ImgPromotion *promotion = built->promotion;
        json_t *image = img_result_of_plan(built->plan);
        json_array_append_new(images, image);
        img_json_set(image, "commit", call->inputs.workspace->commit);
        if (!built->plan->error)
            set_work(image, call->hosts, built);
        set_end(image, promotion->verdict, promotion->artifact, built->log, promotion->error);
        g_autofree char *reproduce = img_reproduce_build(call, built);
        img_result_set_known(image, "reproduce", reproduce);
        if (promotion->error)
            img_result_add_failure(own, built->plan->spec->name, promotion->error, built->log,
                                   reproduce);
    }
    json_array_extend(img_json_ensure(result, "failures", json_array),
                      json_object_get(own, "failures"));
    img_result_add_statuses(result, images);
}
