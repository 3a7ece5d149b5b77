#include "manage/retention.h"

#include "core/text.h"
#include "pipeline/produce.h"

gboolean img_retention_is_fixed(const char *tag)
{
    return img_text_matches("(.*-)?" IMG_SHELF_FIXED_TAG, tag);
}

static const char *reason_of_its_own(const ImgRetention *policy, const ImgShelf *shelf,
                                     const json_t *build, gsize rank)
{
    if (img_json_text(policy->unknown, shelf->name))
        return img_json_text(policy->unknown, shelf->name);
    const char *key = img_json_text(build, "key"), *user = img_json_text(policy->in_use, key);
    if (user && img_shelf_newest(shelf, key) == build)
        return user;
    /* A branch whose checks differ may be given an older build by `ref`. */
    img_json_each (json_object_get(build, "pass"), hash) {
        g_autofree char *pair = g_strconcat(key, "-", json_string_value(hash), NULL);
        if (img_json_text(policy->in_use, pair) &&
            img_shelf_passed(shelf, key, json_string_value(hash)) == build)
            return img_json_text(policy->in_use, pair);
    }
    if (rank < policy->keep && !img_text_is(shelf->name, IMG_PARTS_SHELF))
        return "among the newest";
    return policy->now - img_stamp_time(img_json_text(build, "stamp")) < policy->min_age
               ? "younger than min_age"
               : NULL;
}

/* Deleting a manifest takes every tag that points at it, so each of them has a say. */
static char *reason_of_tag(const ImgRetention *policy, const ImgShelf *shelf, const json_t *build,
                           const char *tag)
{
    const char *own = g_str_has_prefix(tag, shelf->prefix) ? tag + strlen(shelf->prefix) : "",
               *key = img_json_text(build, "key");
    if (img_text_globbed(policy->protect, tag) || img_text_globbed(policy->protect, own))
        return g_strconcat("protected: ", tag, NULL);
    if (img_text_is(own, key))
        return g_strdup(img_json_text(policy->in_use, key));
    if (img_text_matches(IMG_SHELF_FIXED_TAG, own) &&
        (g_str_has_prefix(own, "promo-") || strstr(own, img_json_text(build, "build"))))
        return NULL;
    return g_strconcat("also tagged ", tag, NULL);
}

json_t *img_retention_judge(const ImgRetention *policy, const GPtrArray *shelves,
                            const json_t *digests, const json_t *children)
{
    g_autoptr(json_t) tags = img_json_keys(digests), by_digest = json_object(),
                      in_index = json_object();
    img_json_each_member (digests, tag, digest) {
        img_json_add(img_json_ensure(by_digest, json_string_value(digest), json_array), tag);
        img_json_each (json_object_get(children, json_string_value(digest)), child)
            img_json_setf(in_index, json_string_value(child), "part of the index %s", tag);
    }
    json_t *verdicts = json_array();
    for (guint i = 0; i < shelves->len; i++) {
        ImgShelf *shelf = shelves->pdata[i];
        img_shelf_read(shelf, tags);
        img_json_each (shelf->builds, build) {
            const char *digest = img_json_text(digests, img_json_text(build, "tag"));
            const char *held_by =
                img_text_or(img_json_text(policy->in_use, digest), img_json_text(in_index, digest));
            g_autofree char *kept = g_strdup(
                img_text_or(held_by, reason_of_its_own(policy, shelf, build, build_index)));
            img_json_each (json_object_get(by_digest, digest), tag)
                kept = kept ? kept : reason_of_tag(policy, shelf, build, json_string_value(tag));
            json_array_append_new(
                verdicts, json_pack("{ss sO ss so ss?}", "repository", shelf->repository, "build",
                                    json_object_get(build, "tag"), "digest", digest, "tags",
                                    img_json_sorted(json_object_get(by_digest, digest), strcmp),
                                    "kept", kept));
        }
    }
    return verdicts;
}
