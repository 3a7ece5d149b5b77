/* The verb `verify`. */
#include "commands/call.h"
#include "commands/result.h"
#include "config/named.h"
#include "evidence/provenance.h"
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
