/* The verbs that read what is attached to published images. */
#include "commands/call.h"
#include "commands/result.h"
#include "config/named.h"
#include "evidence/provenance.h"
#include "published/find.h"
#include "published/trust.h"

static void set_attestations(json_t *result, const ImgAttestations *attestations)
{
    static const char *const members[] = {"name", "build",  "verdict", "time",
                                          "gpu",  "checks", "members", "machines"};
    json_t *const *documents = attestations->documents;
    json_object_set_new(result, "signed", json_boolean(documents[IMG_EVIDENCE_SIGNATURE]));
    if (!documents[IMG_EVIDENCE_SIGNATURE])
        return;
    for (gsize i = 0; i < G_N_ELEMENTS(members); i++)
        json_object_set(result, members[i],
                        json_object_get(documents[IMG_EVIDENCE_VERDICT], members[i]));
    img_json_set(result, "commit", img_provenance_commit(documents[IMG_EVIDENCE_PROVENANCE]));
    for (ImgEvidenceKind kind = 0; kind < IMG_EVIDENCE_SIGNATURE; kind++) {
        if (documents[kind])
            img_json_add(img_json_ensure(result, "statements", json_array),
                         img_evidence_name(kind));
    }
}

gboolean img_command_verify(const ImgCommandCall *call, GError **error)
{
    const char *image = img_command_argument(call->command, 0);
    json_object_update_new(call->result, json_pack("{so sb sn}", "image", img_json_string(image),
                                                   "signed", FALSE, "verdict"));
    if (!call->command->key)
        return img_fail(error, IMG_ERROR_INVALID, "give the public key with --key FILE");
    const ImgPlatform *platform = NULL;
    if (!img_inputs_one_platform(&call->inputs, &platform, error))
        return FALSE;
    g_autoptr(ImgRef) ref = img_named_parse(call->inputs.workspace->settings, image, error);
    if (!ref)
        return FALSE;

    g_auto(ImgTrust) trust = {0};
    gboolean is_trusted = img_trust_check(call->hosts->registry, call->task, ref, platform,
                                          call->command->key, &trust, error);
    if (trust.digest) {
        img_json_set(call->result, "digest", trust.digest);
        img_json_setf(call->result, "ref", "%s@%s", ref->repository, trust.digest);
    }
    set_attestations(call->result, &trust.attestations);
    const ImgCommand *command = call->command;
    ImgAllowances allowed = {command->allow_held, command->allow_unpromoted,
                             command->allow_renamed};
    return is_trusted &&
           img_admission_check(call->hosts->registry, call->task, call->inputs.workspace->catalog,
                               ref, &trust, &allowed, error);
}

static json_t *result_of_searched(const ImgSearched *image)
{
    json_t *result =
        json_pack("{ss ss? ss?}", "name", image->name, "tag", image->tag, "digest", image->digest);
    if (image->digest)
        img_json_setf(result, "ref", "%s@%s", image->repository, image->digest);
    return result;
}

static void add_searched(json_t *result, const ImgSearched *image)
{
    if (!image->packages) {
        json_t *unknown = result_of_searched(image);
        img_json_set(
            unknown, "reason",
            image->error
                ? image->error->message
                : "it has no inventory; it gets one when it is next built or checked anew");
        json_array_append_new(json_object_get(result, "unknown"), unknown);
        img_result_add_status(result, img_error_status(image->error));
    }
    img_foreach (const ImgPackage *, package, image->packages) {
        json_t *match = result_of_searched(image);
        json_object_update_new(match,
                               json_pack("{ss ss ss ss ss*}", "package", package->name, "version",
                                         package->version, "kind", package->kind, "place",
                                         package->place, "platform", package->platform));
        json_array_append_new(json_object_get(result, "images"), match);
    }
}

gboolean img_command_find(const ImgCommandCall *call, GError **error)
{
    json_t *result = call->result;
    json_object_update_new(result, json_pack("{s[] s[]}", "images", "unknown"));
    g_auto(ImgPackageQuery) query = {0};
    if (!img_query_parse(img_command_argument(call->command, 0), &query, error))
        return FALSE;
    g_autoptr(ImgList) patterns = img_list_copy(call->command->arguments);
    g_ptr_array_remove_index(patterns, 0);
    g_autoptr(ImgList) names = img_catalog_select(call->inputs.workspace->catalog, patterns, error);
    g_autoptr(GPtrArray) searched = names ? img_find_package(call->hosts, call->task, names, &query,
                                                             call->command->every_build, error)
                                          : NULL;
    if (!searched)
        return FALSE;
    img_foreach (const ImgSearched *, image, searched)
        add_searched(result, image);
    gsize unknown = json_array_size(json_object_get(result, "unknown"));
    json_object_set_new(result, "searched", json_integer((json_int_t)(searched->len - unknown)));
    return img_task_check(call->task, error);
}
