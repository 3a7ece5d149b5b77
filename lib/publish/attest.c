#include "publish/attest.h"

#include "core/clock.h"
#include "core/json.h"
#include "evidence/attestations.h"
#include "evidence/cyclonedx.h"
#include "evidence/provenance.h"
#include "evidence/sigtag.h"
#include "evidence/testimony.h"
#include "evidence/verdict.h"
#include "ledger/labels.h"
#include "oci/ref.h"
#include "publish/follow.h"
#include "published/lacks.h"
#include "published/signer.h"
#include "registry/image.h"
#include "registry/registry.h"

typedef struct {
    const ImgPublisher *publisher;
    const ImgAttested *attested;
    ImgMarkKind kind;
    ImgSubject subject;
    const ImgKey *key;
    GPtrArray *listed;
    ImgAttestations attestations;
    gboolean is_ours; /* It is proven that a holder of the key built it. */
} Work;

static void work_clear(Work *work)
{
    img_array_free(work->listed);
    img_attestations_clear(&work->attestations);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Work, work_clear)

static ImgVerdictHeading heading_of(const Work *work)
{
    return (ImgVerdictHeading){
        work->publisher->spec->name, work->attested->artifact->build, work->publisher->run.checks,
        img_attestations_date_verdict(work->listed, work->key, img_clock_now())};
}

static ImgOrigin origin_of(const Work *work)
{
    return (ImgOrigin){work->publisher->spec->name, work->attested->artifact->build};
}

static json_t *write_inventory(const Work *work, const GPtrArray *packages)
{
    const ImgSubject *subject = &work->subject;
    json_t *document = img_cyclonedx_write(packages, subject->repository, subject->digest);
    img_cyclonedx_set_subject(document, subject->repository, subject->digest);
    return document;
}

/* The image may be another run's, so its own @labels say how it was made. */
static json_t *write_provenance(const Work *work, const ImgMap *labels, const ImgMap *images)
{
    const ImgTarget *target = work->attested->target;
    g_autofree char *key = g_strndup(work->attested->artifact->build, IMG_KEY_LENGTH);
    g_autofree char *platform = target ? img_platform_format(target->spec->platform) : NULL;
    g_autoptr(ImgMap) inputs = img_json_text_to_map(img_map_get(labels, IMG_LABEL_INPUTS));
    return img_provenance_write(&(ImgProvenance){
        work->publisher->spec->name, key, work->attested->artifact->build, platform,
        img_map_get(labels, IMG_LABEL_CREATED), img_map_get(labels, IMG_LABEL_REVISION), inputs,
        images, img_map_get(labels, IMG_LABEL_VERSION), img_map_get(labels, IMG_LABEL_COMMIT)});
}

/* Builds of one key start from the same images, except that a parent may have been built again. */
static ImgMap *list_images(const Work *work, const ImgMap *labels)
{
    const ImgTarget *target = work->attested->target;
    ImgMap *images = img_map_new();
    const char *base = img_map_get(labels, IMG_LABEL_BASE_NAME);
    if (base)
        img_map_set(images, base, img_map_get(labels, IMG_LABEL_BASE_DIGEST));
    if (!target->recipe || !g_str_has_prefix(work->attested->artifact->build, target->run.key))
        return images;
    img_map_each (target->recipe->pins, stage) {
        const ImgPin *pin = stage->item;
        if (pin->ref && !pin->key && !img_map_get(images, pin->ref))
            img_map_set(images, pin->ref, pin->digest);
    }
    return images;
}

static void describe_proof(const Work *work, json_t **documents)
{
    const ImgProof *proof = work->attested->proof;
    ImgVerdictHeading heading = heading_of(work);
    documents[IMG_EVIDENCE_VERDICT] = img_verdict_write(
        &heading, work->attested->target->spec->platform, proof->is_emulated, proof->outcome);
    if (proof->outcome->packages)
        documents[IMG_EVIDENCE_INVENTORY] = write_inventory(work, proof->outcome->packages);
}

json_t *img_attest_testimony(const ImgPublisher *publisher, const ImgAttested *attested)
{
    const char *digest = attested->artifact->digest;
    Work work = {publisher, attested,
                 .subject = img_signer_subject(publisher->task, publisher->published, digest)};
    json_t **documents = work.attestations.documents;
    describe_proof(&work, documents);
    return img_testimony_write(digest, publisher->run.checks, documents[IMG_EVIDENCE_VERDICT],
                               documents[IMG_EVIDENCE_INVENTORY]);
}

static gboolean describe_making(Work *work, GError **error)
{
    const ImgSubject *subject = &work->subject;
    const ImgProof *proof = work->attested->proof;
    g_autoptr(ImgRemoteImage) image =
        proof ? NULL
              : img_registry_image(subject->registry, subject->task, subject->repository,
                                   subject->digest, NULL, error);
    if (!proof && !image)
        return FALSE;
    const ImgMap *labels = proof ? proof->labels : image->labels;
    g_autoptr(ImgMap) images = list_images(work, labels);
    work->attestations.documents[IMG_EVIDENCE_PROVENANCE] = write_provenance(work, labels, images);
    return TRUE;
}

static gboolean gather_image(Work *work, GError **error)
{
    const json_t *testimony = work->attested->testimony;
    json_t **documents = work->attestations.documents;
    if (testimony) {
        ImgVerdictHeading heading = heading_of(work);
        documents[IMG_EVIDENCE_VERDICT] = img_verdict_add_machines(
            &heading, json_object_get(testimony, "verdict"), work->attested->machines);
        documents[IMG_EVIDENCE_INVENTORY] = json_incref(json_object_get(testimony, "inventory"));
    } else {
        describe_proof(work, documents);
    }
    if (!describe_making(work, error))
        return FALSE;

    work->is_ours = work->attested->built != IMG_BUILT_EARLIER;
    if (work->is_ours || !work->key || !img_origin_is_listed(work->listed, work->key))
        return TRUE;
    ImgOrigin origin = origin_of(work);
    work->is_ours = img_origin_check(&work->subject, work->listed, &origin, work->key, error);
    return work->is_ours;
}

/* Fills the zeroed @attestations with what is signed of one platform, or else what is plain. */
static gboolean read_platform(Work *work, const char *digest, ImgAttestations *attestations,
                              GError **error)
{
    ImgSubject own = work->subject;
    own.digest = digest;
    if (work->is_ours && !img_attestations_read(&own, work->key, attestations, error))
        return FALSE;
    work->is_ours &= img_json_is(attestations->documents[IMG_EVIDENCE_VERDICT], "name",
                                 work->publisher->spec->name);
    if (work->is_ours)
        return TRUE;
    img_attestations_clear(attestations);
    return img_attestations_read(&own, NULL, attestations, error);
}

static gboolean gather_index(Work *work, GError **error)
{
    const ImgSubject *subject = &work->subject;
    g_autoptr(ImgManifest) index = img_registry_kept_manifest(
        subject->registry, subject->task, subject->repository, subject->digest, error);
    if (!index)
        return FALSE;
    g_autoptr(json_t) verdicts = json_array(), inventory = write_inventory(work, NULL);
    g_autoptr(ImgMap) images = img_map_new();
    gboolean is_listed = index->children != NULL;
    work->is_ours = work->key && index->children;
    img_foreach (const ImgDescriptor *, child, index->children) {
        g_auto(ImgAttestations) own = {0};
        if (!read_platform(work, child->digest, &own, error))
            return FALSE;
        g_autofree char *platform = img_platform_format(&child->platform);
        g_autofree char *ref = img_ref_format(subject->repository, child->digest);
        img_map_set(images, ref, child->digest);
        json_array_append(verdicts, own.documents[IMG_EVIDENCE_VERDICT]);
        img_cyclonedx_add_platform(inventory, own.documents[IMG_EVIDENCE_INVENTORY], platform);
        is_listed &= own.documents[IMG_EVIDENCE_INVENTORY] != NULL;
    }

    json_t **documents = work->attestations.documents;
    ImgVerdictHeading heading = heading_of(work);
    if (index->children && json_array_size(verdicts) == index->children->len)
        documents[IMG_EVIDENCE_VERDICT] = img_verdict_join(&heading, verdicts);
    if (is_listed)
        documents[IMG_EVIDENCE_INVENTORY] = g_steal_pointer(&inventory);
    if (index->children)
        documents[IMG_EVIDENCE_PROVENANCE] = write_provenance(work, index->annotations, images);
    return TRUE;
}

/* A failure takes back a signed pass, and a pass a signed failure; but not if it is some branch's,
 * which leaves `latest` alone too. */
static gboolean should_sign(const Work *work)
{
    const char *verdict =
        img_json_text(work->attestations.documents[IMG_EVIDENCE_VERDICT], "verdict");
    if (!work->key || !work->is_ours)
        return FALSE;
    gboolean may_overrule = work->publisher->run.with_latest;
    gboolean is_signed = img_attestations_is_signed(work->listed, work->key);
    if (work->kind == IMG_MARK_FAIL)
        return is_signed && may_overrule;
    gboolean has_failed = is_signed && !img_attestations_is_endorsed(work->listed, work->key);
    return work->kind == IMG_MARK_PASS && img_verdict_is_pass(verdict) &&
           (may_overrule || !has_failed);
}

/* A policy holds the signature against the repository that is pulled from, which may be that of one
 * of the entry's `tags`. */
static gboolean sign_for_clusters(const Work *work, GError **error)
{
    const ImgPublisher *publisher = work->publisher;
    g_autoptr(ImgList) repositories = img_list_of(work->subject.repository);
    img_list_each (img_publisher_tags(publisher), tag) {
        g_autoptr(ImgRef) ref = img_ref_parse(tag, NULL);
        img_list_add_once(repositories, ref->repository);
    }
    return img_sigtag_add(&work->subject, repositories, work->key, error);
}

/* The run that passes a candidate may have no engine in which to check it again. */
static gboolean add_testimony(const Work *work, GPtrArray *attachments, GError **error)
{
    const ImgProof *proof = work->attested->proof;
    if (!proof || proof->verdict != IMG_VERDICT_PASSED_WITHOUT_GPU || work->kind == IMG_MARK_PASS)
        return TRUE;
    g_autoptr(json_t) testimony = img_attest_testimony(work->publisher, work->attested);
    ImgAttachment *attachment = img_testimony_pack(testimony, work->key, error);
    if (attachment)
        g_ptr_array_add(attachments, attachment);
    return attachment != NULL;
}

static gboolean attach(Work *work, GError **error)
{
    const ImgSubject *subject = &work->subject;
    g_autoptr(GPtrArray) attachments = img_array_new(img_attachment_free);
    if (!img_attestations_pack(&work->attestations, subject, NULL, work->listed, attachments,
                               error))
        return FALSE;
    gboolean is_new = work->attested->built != IMG_BUILT_EARLIER;
    if (work->key && is_new && !img_origin_is_listed(work->listed, work->key)) {
        ImgOrigin origin = origin_of(work);
        ImgAttachment *word = img_origin_pack(subject, &origin, work->key, error);
        if (!word)
            return FALSE;
        g_ptr_array_add(attachments, word);
    }

    if (!add_testimony(work, attachments, error))
        return FALSE;

    gboolean signs = should_sign(work);
    work->attestations.documents[IMG_EVIDENCE_SIGNATURE] = json_object();
    if (signs && !img_attestations_pack(&work->attestations, subject, work->key, work->listed,
                                        attachments, error))
        return FALSE;
    img_task_say(subject->task, IMG_EVENT_STEP, signs ? "sign" : "attach the evidence");
    img_attestations_label(attachments, work->attested->artifact->build);
    if (!img_attached_add(subject, attachments, error))
        return FALSE;
    if (signs && work->kind == IMG_MARK_PASS)
        return sign_for_clusters(work, error);
    return TRUE;
}

static void pass_on_to_copies(const Work *work)
{
    const ImgPublisher *publisher = work->publisher;
    if (work->attested->built != IMG_BUILT_EARLIER || publisher->run.in_index)
        return;
    const ImgList *tags = img_publisher_tags(publisher);
    g_autoptr(GError) cause = NULL;
    if (!img_follow_evidence(publisher->task, publisher->published, tags, work->subject.digest,
                             &cause))
        img_publisher_warn(publisher, "its new verdict has not reached all its `tags`: %s",
                           cause->message);
}

/* An image that this run has just pushed has nothing yet. Asking would also have Quay give that
 * answer to the machine that tests it next. */
static GPtrArray *find_present(const Work *work, GError **error)
{
    if (work->attested->built == IMG_JUST_PUSHED)
        return g_ptr_array_new();
    return img_lacks_survey(work->publisher->hosts, &work->subject, NULL, error);
}

static gboolean gather_and_attach(Work *work, GError **error)
{
    work->listed = find_present(work, error);
    if (!work->listed)
        return FALSE;
    if (!(work->attested->target ? gather_image : gather_index)(work, error))
        return FALSE;
    if (!attach(work, error))
        return FALSE;
    pass_on_to_copies(work);
    return TRUE;
}

/* Does nothing if @cause is NULL. */
static void warn_unattached(const ImgPublisher *publisher, const GError *cause)
{
    if (!cause)
        return;
    img_publisher_warn(publisher,
                       "its evidence could not be attached, so the next run tries again: %s",
                       cause->message);
}

static gboolean attach_all(const ImgPublisher *publisher, const ImgAttested *attested,
                           ImgMarkKind kind, GError **error)
{
    g_auto(Work) work = {publisher, attested, kind,
                         .subject = img_signer_subject(publisher->task, publisher->published,
                                                       attested->artifact->digest)};
    if (!img_signer_key(publisher->hosts, publisher->task, &work.key, error))
        return FALSE;
    g_autoptr(GError) cause = NULL;
    if (gather_and_attach(&work, &cause))
        return TRUE;
    if (!img_task_check(publisher->task, error))
        return FALSE;
    if (!work.key || kind == IMG_MARK_FAIL) {
        warn_unattached(publisher, cause);
        return TRUE;
    }
    img_error_blame_host(cause);
    g_prefix_error(&cause, "it could not be signed, so no tag moves: ");
    return img_pass_on(error, cause);
}

gboolean img_attest(const ImgPublisher *publisher, const ImgAttested *attested, ImgMarkKind kind,
                    GError **error)
{
    if (!attach_all(publisher, attested, kind, error))
        return FALSE;
    if (kind == IMG_MARK_BUILD)
        return TRUE;
    ImgSurvey survey = img_publisher_survey(publisher);
    return img_publisher_mark(&survey, attested->artifact, kind, publisher->run.checks, error);
}

void img_attest_failure(const ImgPublisher *publisher, const ImgAttested *attested)
{
    const ImgArtifact *artifact = attested->artifact;
    if (!img_attest(publisher, attested, IMG_MARK_FAIL, NULL))
        img_published_owe(publisher->published, IMG_MARK_FAIL, artifact->build,
                          publisher->run.checks, artifact->digest);
}

gboolean img_attest_machine(const ImgPublisher *publisher, const ImgArtifact *artifact,
                            const json_t *testimony, GError **error)
{
    const ImgKey *key = NULL;
    if (!img_signer_key(publisher->hosts, publisher->task, &key, error))
        return FALSE;
    ImgAttachment *attachment = img_testimony_pack(testimony, key, error);
    if (!attachment)
        return FALSE;
    g_autoptr(GPtrArray) attachments = img_array_new(img_attachment_free);
    g_ptr_array_add(attachments, attachment);
    img_attestations_label(attachments, artifact->build);
    ImgSubject subject =
        img_signer_subject(publisher->task, publisher->published, artifact->digest);
    if (!img_attached_add(&subject, attachments, key ? error : NULL) && key)
        return FALSE;
    ImgSurvey survey = img_publisher_survey(publisher);
    return img_publisher_mark(&survey, artifact, IMG_MARK_MACHINE, img_json_text(testimony, "hash"),
                              error);
}

/* The provenance is the one document that needs no checks. */
static gboolean attach_provenance(Work *work, GError **error)
{
    work->listed = find_present(work, error);
    if (!work->listed || !describe_making(work, error))
        return FALSE;
    return attach(work, error);
}

gboolean img_attest_is_taken(const ImgPublisher *publisher, const ImgTarget *target,
                             const ImgArtifact *artifact)
{
    g_auto(Work) work = {
        publisher, &(ImgAttested){artifact, .target = target}, IMG_MARK_CHECKED,
        .subject = img_signer_subject(publisher->task, publisher->published, artifact->digest)};
    g_autoptr(GError) cause = NULL;
    gboolean is_attached = attach_provenance(&work, &cause);
    warn_unattached(publisher, cause);
    return is_attached;
}
