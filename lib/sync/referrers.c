#include "sync/referrers.h"

#include "core/digest.h"
#include "core/text.h"
#include "oci/referrer.h"

enum { REFERRER_LIMIT = 10000 };

typedef struct {
    ImgCopier *copier;
    ImgStore *from, *to;
    const char *digest;
    const GPtrArray *referrers; /* Of ImgDescriptor, once they are listed; may be NULL. */
} Subject;

typedef struct {
    GPtrArray *referrers; /* NULL if the store has no referrers API. */
} Answer;

static void answer_free(gpointer answer)
{
    img_array_free(((Answer *)answer)->referrers);
    g_free(answer);
}

static gpointer ask(G_GNUC_UNUSED ImgTask *task, void *data, GError **error)
{
    const Subject *subject = data;
    g_autoptr(GError) cause = NULL;
    Answer answer = {img_copier_referrers(subject->copier, subject->from, subject->digest, &cause)};
    if (cause && !img_referrers_are_unsupported(cause))
        return img_pass_on_null(error, cause);
    return g_memdup2(&answer, sizeof answer);
}

static const Answer *ask_once(Subject *subject, GError **error)
{
    g_autofree char *key = g_strjoin(" ", "referrers", subject->from->name, subject->digest, NULL);
    return img_copier_once(subject->copier, key, ask, subject, answer_free, error);
}

static gpointer look_for_api(G_GNUC_UNUSED ImgTask *task, void *subject, GError **error)
{
    const Answer *answer = ask_once(subject, error);
    if (!answer)
        return NULL;
    return answer->referrers ? IMG_ONCE_YES : IMG_ONCE_NO;
}

static gboolean list_referrers(Subject *subject, GError **error)
{
    if (!subject->from->type->referrers)
        return TRUE;
    gpointer has_api =
        img_copier_once(subject->copier, subject->from->host, look_for_api, subject, NULL, error);
    if (has_api != IMG_ONCE_YES)
        return has_api != NULL;
    const Answer *answer = ask_once(subject, error);
    if (!answer)
        return FALSE;
    subject->referrers = answer->referrers;
    return TRUE;
}

/* Sets *@is_there. A registry's clean-up may have deleted a manifest that a list still names. */
static gboolean look_for(ImgCopier *copier, ImgStore *store, const char *digest, gboolean *is_there,
                         GError **error)
{
    g_autofree char *found = img_copier_find(copier, store, digest, error);
    *is_there = found && *found;
    return found != NULL;
}

/* Of ImgDescriptor, borrowed: those of @entries that either end has. Adds to *@lacking how many
 * only the source has. */
static GPtrArray *keep_present(const Subject *subject, const GPtrArray *entries, int *lacking,
                               GError **error)
{
    g_autoptr(GPtrArray) present = g_ptr_array_new();
    img_foreach (ImgDescriptor *, entry, entries) {
        if (!img_digest_is_valid(entry->digest))
            return img_fail_null(error, IMG_ERROR_FAILED,
                                 "%s lists a referrer without a SHA-256 digest",
                                 subject->from->name);
        gboolean in_target = FALSE, in_source = FALSE;
        if (!look_for(subject->copier, subject->to, entry->digest, &in_target, error))
            return NULL;
        if (!in_target &&
            !look_for(subject->copier, subject->from, entry->digest, &in_source, error))
            return NULL;
        if (in_target || in_source)
            g_ptr_array_add(present, entry);
        *lacking += in_source;
    }
    return g_steal_pointer(&present);
}

/* Where the target has no referrers API, the list is an index under the tag sha256-<hex>. */
static gpointer copy_all(ImgTask *task, void *data, GError **error)
{
    const Subject *subject = data;
    g_autofree char *tag = img_referrers_tag(subject->digest);
    g_autoptr(GError) cause = NULL;
    g_autoptr(ImgManifest) old = img_copier_manifest(subject->copier, subject->to, tag, &cause);
    if (!old && !img_error_is(cause, IMG_ERROR_NOT_FOUND))
        return img_pass_on_null(error, cause);
    int lacking = 0;
    g_autoptr(GPtrArray) entries =
        keep_present(subject, old ? old->children : NULL, &lacking, error);
    if (!entries)
        return NULL;
    gsize before = entries->len;
    img_foreach (ImgDescriptor *, referrer, subject->referrers) {
        gboolean indexed = FALSE;
        if (!img_copier_copy_untagged(subject->copier, subject->from, subject->to, referrer->digest,
                                      &indexed, error))
            return NULL;
        if (!indexed && !img_descriptors_find(entries, referrer->digest))
            g_ptr_array_add(entries, referrer);
    }
    if (entries->len == before)
        return IMG_ONCE_YES;
    g_autoptr(ImgManifest) index = img_manifest_new_index(entries, NULL, error);
    if (!index || !subject->to->type->put_manifest(subject->to, task, tag, index, NULL, error))
        return NULL;
    return IMG_ONCE_YES;
}

/* Returns how many the target lacked, or -1. */
static int copy_lacking(Subject subject, gboolean dry_run, GError **error)
{
    int lacking = 0;
    g_autoptr(GPtrArray) present = keep_present(&subject, subject.referrers, &lacking, error);
    if (!present)
        return -1;
    subject.referrers = present;
    if (lacking == 0 || dry_run)
        return lacking;
    g_autofree char *key = g_strjoin(" ", "attached", subject.to->name, subject.digest, NULL);
    if (!img_copier_once(subject.copier, key, copy_all, &subject, NULL, error))
        return -1;
    return lacking;
}

/* A signature may itself be signed, and nothing keeps a registry from listing a circle. */
int img_referrers_copy(ImgCopier *copier, ImgStore *from, ImgStore *to, const char *digest,
                       gboolean dry_run, GError **error)
{
    g_autoptr(ImgMap) subjects = img_map_new();
    img_map_set(subjects, digest, "");
    int lacking = 0;
    img_map_each (subjects, next) {
        Subject subject = {copier, from, to, .digest = next->key};
        if (!list_referrers(&subject, error))
            return -1;
        if (img_map_size(subjects) + img_count(subject.referrers) > REFERRER_LIMIT) {
            g_set_error(error, IMG_ERROR, IMG_ERROR_FAILED,
                        "the referrers of %s are past the limit of %d", digest, REFERRER_LIMIT);
            return -1;
        }
        int more = copy_lacking(subject, dry_run, error);
        if (more < 0)
            return -1;
        lacking += more;
        img_foreach (const ImgDescriptor *, referrer, dry_run ? NULL : subject.referrers)
            img_map_set(subjects, referrer->digest, "");
    }
    return lacking;
}

const GPtrArray *img_referrers_list(ImgCopier *copier, ImgStore *from, const char *digest)
{
    Subject subject = {copier, from, .digest = digest};
    list_referrers(&subject, NULL);
    return subject.referrers;
}

ImgManifest *img_referrers_combine(ImgCopier *copier, ImgStore *from, ImgStore *to,
                                   const ImgManifest *ours, const char *there, gboolean *is_whole,
                                   GError **error)
{
    g_autoptr(ImgManifest) theirs = NULL;
    if (*there && !img_text_is(there, ours->digest)) {
        theirs = img_copier_manifest(copier, to, there, error);
        if (!theirs)
            return NULL;
    }
    const GPtrArray *their_entries = theirs ? theirs->children : NULL;
    g_autoptr(GPtrArray) all = img_referrers_merge(their_entries, ours->children);
    int lacking = 0;
    g_autoptr(GPtrArray) present =
        keep_present(&(Subject){copier, from, .to = to}, all, &lacking, error);
    if (!present)
        return NULL;
    *is_whole = lacking == 0;
    if (present->len == all->len && all->len == ours->children->len)
        return img_manifest_ref(ours);
    if (present->len == all->len && all->len == img_count(their_entries))
        return g_steal_pointer(&theirs);
    return img_manifest_new_index(present, NULL, error);
}
