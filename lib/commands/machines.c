#include "commands/machines.h"

#include "commands/result.h"
#include "core/text.h"
#include "spec/machines.h"

static void add_content(json_t *contents, const ImgNeed *need)
{
    if (img_text_matches("toolkit|cudnn|compat|has", need->kind))
        json_array_append_new(contents,
                              json_pack("{ss ss}", "name", need->what, "version", need->value));
    else if (img_text_is(need->kind, "cuda"))
        json_array_append_new(
            contents, json_pack("{ss ss+}", "name", need->what, "version", "CUDA ", need->value));
}

json_t *img_result_of_needs(const ImgWorkspace *workspace, const GPtrArray *needs)
{
    ImgNeedsSummary summary = img_needs_summarise(workspace, needs);
    g_autoptr(ImgList) archs = summary.archs;
    json_t *result = json_pack("{ss? ss? s[] s[] s[]}", "driver", summary.driver, "full_driver",
                               summary.full_driver, "archs", "contents", "code");
    img_list_each (archs, arch)
        json_array_append_new(json_object_get(result, "archs"), json_pack("s+", "sm_", arch));
    img_foreach (const ImgNeed *, need, needs) {
        add_content(json_object_get(result, "contents"), need);
        if (img_text_is(need->kind, "code"))
            json_array_append_new(json_object_get(result, "code"),
                                  json_pack("{ss ss}", "file", need->what, "builds", need->value));
    }
    return result;
}

void img_result_set_fit(json_t *result, const ImgWorkspace *workspace, const GPtrArray *needs,
                        const ImgMachine *machine)
{
    g_auto(ImgFit) fit = img_needs_fit(workspace, needs, machine);
    json_object_set_new(result, "fits", json_boolean(fit.level <= IMG_FIT_NO_PTX));
    img_json_set(result, "reason", needs ? fit.reason : "it has no GPU code");
}

static const ImgMachineProof *find_proof(const ImgProof *of_fleet, const ImgMachine *machine)
{
    img_foreach (const ImgMachineProof *, proof, of_fleet ? of_fleet->machines : NULL) {
        if (proof->machine == machine)
            return proof;
    }
    return NULL;
}

/* Where no machine was asked in this run, the plan tells. */
static gboolean is_awaited(const ImgRecord *record, const ImgMachineProof *proof,
                           const ImgMachine *machine)
{
    if (proof)
        return proof->verdict == IMG_VERDICT_NONE;
    return !record->has_passed && !record->is_held &&
           (record->image_id || g_ptr_array_find(record->target->awaits, machine, NULL));
}

static json_t *result_of_machine(const ImgHosts *hosts, const ImgRecord *record,
                                 const ImgProof *last, const ImgMachine *machine, gboolean gates)
{
    const ImgMachineProof *proof = find_proof(last, machine);
    gboolean is_proven = proof ? proof->verdict == IMG_VERDICT_PASSED
                               : gates && !record->is_held && !is_awaited(record, NULL, machine);
    json_t *result = json_pack("{ss sb sb sb sn sn}", "name", machine->name, "gate", machine->gate,
                               "proven", is_proven, "failed",
                               proof && proof->verdict == IMG_VERDICT_FAILED, "fits", "reason");
    if (last && last->needs)
        img_result_set_fit(result, hosts->workspace, last->needs, machine);
    img_result_set_known(result, "reason", proof ? proof->reason : NULL);
    return result;
}

void img_result_set_machines(json_t *result, const ImgHosts *hosts, const ImgRecord *record)
{
    const ImgSpec *spec = record->target->spec;
    const ImgProof *last = img_at(record->proofs, record->proofs->len - 1);
    json_t *awaits = json_array();
    json_object_set_new(result, "awaits", awaits);
    if (last && last->needs)
        json_object_set_new(result, "needs", img_result_of_needs(hosts->workspace, last->needs));
    if (!record->run.needs_gpu || !record->published)
        return;
    g_autoptr(GPtrArray) gating = img_hosts_gating(hosts, spec);
    /* No machine is waited for by a build that has failed. */
    img_foreach (const ImgMachine *, machine,
                 record->verdict == IMG_VERDICT_FAILED ? NULL : gating) {
        if (is_awaited(record, find_proof(last, machine), machine))
            img_json_add(awaits, machine->name);
    }
    img_foreach (const ImgMachine *, machine, spec->fleet) {
        if (img_machine_runs_platform(machine, spec))
            json_array_append_new(img_json_ensure(result, "machines", json_array),
                                  result_of_machine(hosts, record, last, machine,
                                                    g_ptr_array_find(gating, machine, NULL)));
    }
}

void img_result_join_machines(json_t *whole, const json_t *own)
{
    json_array_extend(img_json_ensure(whole, "awaits", json_array), json_object_get(own, "awaits"));
    if (json_object_get(own, "machines"))
        json_array_extend(img_json_ensure(whole, "machines", json_array),
                          json_object_get(own, "machines"));
    if (!json_object_get(whole, "needs"))
        json_object_set(whole, "needs", json_object_get(own, "needs"));
}

static void remove_left(json_t *checks, const char *id)
{
    img_json_each (checks, check) {
        if (img_json_is(check, "id", id) && !json_object_get(check, "machine")) {
            json_array_remove(checks, check_index);
            return;
        }
    }
}

void img_result_add_machine_checks(json_t *result, const ImgProof *proof)
{
    img_foreach (const ImgMachineProof *, machine, proof->machines) {
        if (!machine->outcome)
            continue;
        g_autoptr(json_t) own = json_object();
        img_result_set_outcome(own, machine->outcome);
        json_t *checks = img_json_ensure(result, "checks", json_array);
        img_json_each (json_object_get(own, "checks"), check) {
            remove_left(checks, img_json_text(check, "id"));
            img_json_set(check, "machine", machine->machine->name);
            json_array_append(checks, check);
        }
        if (!json_object_get(result, "gpu"))
            json_object_set(result, "gpu", json_object_get(own, "gpu"));
    }
}
