#include "ledger/retention.h"

#include "core/clock.h"
#include "core/text.h"
#include "ledger/claim.h"
#include "ledger/stamp.h"

typedef struct {
    const ImgRetention *policy;
    const ImgContents *contents;
    ImgMap *tags_by_digest;
    ImgMap *indexes; /* digest -> an ImgList of the tags of the indexes that hold it */
    ImgMap *doomed;  /* A set of the digests that may go. */
    const ImgTenant *tenant;
    const ImgLedger *ledger;
    const ImgMap *claimed; /* See find_claimed(). */
} Judge;

/* The tags of the claims by which a source in use finds its build, and the tags of those builds ->
 * who uses them. Another release may have made them, under keys that this one does not come to. */
static ImgMap *find_claimed(const ImgRetention *policy, const ImgLedger *ledger)
{
    g_autoptr(GPtrArray) all = img_claims_read(ledger, NULL);
    g_autoptr(ImgMap) by_source = img_map_new_of(img_array_free);
    img_foreach (ImgClaim *, claim, all) {
        if (img_map_get(policy->in_use, claim->source))
            g_ptr_array_add(img_map_array(by_source, claim->source), claim);
    }
    ImgMap *claimed = img_map_new();
    img_map_each (by_source, source) {
        const ImgBuild *build = NULL;
        const ImgClaim *claim = img_claims_decide(ledger, source->item, &(ImgRun){0}, &build);
        if (!claim)
            continue;
        img_map_set(claimed, claim->tag, img_map_get(policy->in_use, source->key));
        img_map_set(claimed, build->tag, img_map_get(policy->in_use, source->key));
    }
    return claimed;
}

/* A branch whose checks differ may be given an older build by `ref`. */
static const char *find_user(const Judge *judge, const ImgBuild *build)
{
    const ImgMap *in_use = judge->policy->in_use;
    if (img_map_get(in_use, build->key) && img_ledger_newest(judge->ledger, build->key) == build)
        return img_map_get(in_use, build->key);
    img_list_each (build->passed, checks) {
        g_autofree char *pair = g_strconcat(build->key, "-", checks, NULL);
        const char *user = img_map_get(in_use, pair);
        if (user && img_ledger_passed(judge->ledger, build->key, checks) == build)
            return user;
    }
    return NULL;
}

/* When @build was made, by its stamp; or by its label, if the stamp only gives its order. */
static gint64 own_time(const Judge *judge, const ImgBuild *build)
{
    g_autofree char *tag = g_strconcat(judge->tenant->prefix, build->tag, NULL);
    const char *created =
        img_map_get(judge->contents->created, img_map_get(judge->contents->digests, tag));
    gint64 labelled = created ? img_clock_parse(created) : 0;
    return labelled ? labelled : img_stamp_time(build->stamp);
}

/* A clock that was ahead dates a build in the future. But a run whose stamp sorts after that
 * build's has seen it, so the build is at least as old as that run. */
static gint64 find_age(const Judge *judge, const ImgBuild *build)
{
    gint64 made = own_time(judge, build);
    if (made <= judge->policy->now)
        return judge->policy->now - made;
    img_foreach (const ImgBuild *, later, judge->ledger->builds) {
        if (strcmp(later->stamp, build->stamp) > 0)
            made = MIN(made, own_time(judge, later));
    }
    img_foreach (const ImgPromo *, later, judge->ledger->promos) {
        if (strcmp(later->stamp, build->stamp) > 0)
            made = MIN(made, img_stamp_time(later->stamp));
    }
    return judge->policy->now - made;
}

static const char *reason_of_its_own(const Judge *judge, const ImgBuild *build, const char *digest,
                                     gsize rank)
{
    const ImgRetention *policy = judge->policy;
    const char *reasons[] = {img_map_get(policy->in_use, digest), judge->tenant->left_alone,
                             find_user(judge, build), img_map_get(judge->claimed, build->tag)};
    for (gsize i = 0; i < G_N_ELEMENTS(reasons); i++) {
        if (reasons[i])
            return reasons[i];
    }
    if (rank < policy->keep && !judge->tenant->is_cache)
        return "among the newest";
    if (find_age(judge, build) < policy->min_age)
        return "younger than min_age";
    return NULL;
}

/* Deleting a manifest takes every tag that points at it, so each of them has a say. */
static char *reason_of_tag(const Judge *judge, const ImgBuild *build, const char *whole)
{
    const ImgRetention *policy = judge->policy;
    const char *prefix = judge->tenant->prefix;
    const char *tag = g_str_has_prefix(whole, prefix) ? whole + strlen(prefix) : "";
    if (img_list_globs_match(policy->protect, whole) || img_list_globs_match(policy->protect, tag))
        return g_strconcat("protected: ", whole, NULL);
    if (img_text_is(tag, build->key))
        return g_strdup(img_map_get(policy->in_use, build->key));
    g_autofree char *of_newest = img_tag_of_newest(build->key);
    if (img_text_is(tag, of_newest))
        return NULL;
    ImgMark mark;
    if (img_mark_parse(tag, &mark) &&
        (mark.kind >= IMG_MARK_WANT || img_text_is(mark.build, build->id)))
        return g_strdup(img_map_get(judge->claimed, tag));
    return g_strconcat("also tagged ", whole, NULL);
}

static char *reason_of_index(const Judge *judge, const char *digest)
{
    img_list_each (img_map_find(judge->indexes, digest), tag) {
        if (!img_map_get(judge->doomed, img_map_get(judge->contents->digests, tag)))
            return g_strconcat("part of the index ", tag, NULL);
    }
    return NULL;
}

static ImgFate *judge_build(const Judge *judge, const ImgBuild *build, gsize rank)
{
    ImgFate *fate = img_new(ImgFate, .tenant = judge->tenant);
    g_strlcpy(fate->key, build->key, sizeof fate->key);
    fate->tag = g_strconcat(judge->tenant->prefix, build->tag, NULL);
    fate->digest = g_strdup(img_map_get(judge->contents->digests, fate->tag));
    const ImgList *tags = img_map_find(judge->tags_by_digest, fate->digest);
    fate->tags = img_list_sorted(tags, strcmp);
    fate->kept = reason_of_index(judge, fate->digest);
    if (!fate->kept)
        fate->kept = g_strdup(reason_of_its_own(judge, build, fate->digest, rank));
    img_list_each (tags, tag) {
        if (!fate->kept)
            fate->kept = reason_of_tag(judge, build, tag);
    }
    return fate;
}

/* One platform of an index of ours stays or goes with that, and is not counted by itself. */
static gboolean is_in_index(const Judge *judge, const ImgBuild *build, const char *digest)
{
    ImgMark mark;
    img_list_each (img_map_find(judge->indexes, digest), tag) {
        if (img_mark_parse_after_name(tag, &mark))
            return !img_ledger_last_promo(judge->ledger, build->key);
    }
    return FALSE;
}

/* Judges the tenant's indexes, or else its other builds. */
static void judge_all(const Judge *judge, gboolean indexes, GPtrArray *fates)
{
    gsize rank = 0;
    img_foreach (const ImgBuild *, build, judge->ledger->builds) {
        g_autofree char *tag = g_strconcat(judge->tenant->prefix, build->tag, NULL);
        const char *digest = img_map_get(judge->contents->digests, tag);
        if ((img_count(img_map_find(judge->contents->children, digest)) > 0) != indexes)
            continue;
        ImgFate *fate =
            judge_build(judge, build, is_in_index(judge, build, digest) ? G_MAXSIZE : rank++);
        img_map_set(judge->doomed, digest, fate->kept ? NULL : "");
        g_ptr_array_add(fates, fate);
    }
}

GPtrArray *img_ledger_retain(const ImgRetention *policy, const ImgContents *contents,
                             const ImgTenant *tenants, gsize tenant_count)
{
    g_autoptr(ImgMap) tags_by_digest = img_map_new_of(img_array_free);
    g_autoptr(ImgMap) indexes = img_map_new_of(img_array_free), doomed = img_map_new();
    g_autoptr(ImgList) tags = img_list_new();
    img_map_each (contents->digests, pair) {
        if (!pair->text)
            continue;
        img_list_add(tags, pair->key);
        img_list_add(img_map_list(tags_by_digest, pair->text), pair->key);
        img_list_each (img_map_find(contents->children, pair->text), child)
            img_list_add(img_map_list(indexes, child), pair->key);
    }
    GPtrArray *fates = img_array_new(img_fate_free);
    for (gsize i = 0; i < tenant_count; i++) {
        g_autoptr(ImgLedger) ledger = img_ledger_new();
        img_ledger_read(ledger, tags, tenants[i].prefix);
        g_autoptr(ImgMap) claimed = find_claimed(policy, ledger);
        Judge judge = {policy, contents,    tags_by_digest, indexes,
                       doomed, &tenants[i], ledger,         claimed};
        judge_all(&judge, TRUE, fates);
        judge_all(&judge, FALSE, fates);
    }
    return fates;
}

ImgFate *img_fate_copy(const ImgFate *fate)
{
    ImgFate *copy = g_memdup2(fate, sizeof *fate);
    copy->tag = g_strdup(fate->tag);
    copy->digest = g_strdup(fate->digest);
    copy->tags = img_list_copy(fate->tags);
    copy->kept = g_strdup(fate->kept);
    return copy;
}

void img_fate_free(ImgFate *fate)
{
    g_free(fate->tag);
    g_free(fate->digest);
    img_array_free(fate->tags);
    g_free(fate->kept);
    g_free(fate);
}

static int deletion_rank(const char *tag)
{
    static const int ranks[] = {
        [IMG_MARK_PASS] = 1,    [IMG_MARK_CHECKED] = 1, [IMG_MARK_PROMO] = 1,  [IMG_MARK_WANT] = 1,
        [IMG_MARK_CLAIM] = 1,   [IMG_MARK_HOLD] = 2,    [IMG_MARK_ORPHAN] = 2, [IMG_MARK_FAIL] = 2,
        [IMG_MARK_MACHINE] = 1, [IMG_MARK_BUILD] = 3};
    ImgMark mark;
    return img_mark_parse_after_name(tag, &mark) ? ranks[mark.kind] : 0;
}

static int compare_for_deletion(const char *a, const char *b)
{
    return deletion_rank(a) - deletion_rank(b);
}

ImgList *img_fate_deletion_order(const ImgFate *fate)
{
    return img_list_sorted(fate->tags, compare_for_deletion);
}
