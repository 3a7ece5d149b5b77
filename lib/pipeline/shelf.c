#include "pipeline/shelf.h"

#include "core/text.h"
#include "oci/ref.h"

/* A tag has 128 characters, of which "-checked-<key>-<stamp>-<hash>" takes 58. */
enum { SHARED_NAME_LIMIT = 70 };

gboolean img_shelf_is_configured(const ImgWorkspace *workspace)
{
    return img_json_text(workspace->settings, "registry") ||
           img_json_text(workspace->settings, "repository");
}

ImgShelf *img_shelf_new(const ImgWorkspace *workspace, const char *name, GError **error)
{
    const char *shared = img_json_text(workspace->settings, "repository");
    if (!img_shelf_is_configured(workspace))
        return img_fail_null(error, IMG_ERROR_INVALID,
                             "the catalog does not say where images are published: set `registry:` "
                             "in " IMG_CATALOG_PATH);
    if (shared && strlen(name) > SHARED_NAME_LIMIT)
        return img_fail_null(error, IMG_ERROR_INVALID,
                             "in a shared repository a name has at most %d characters, to leave "
                             "room in its tags; this one has %zu",
                             SHARED_NAME_LIMIT, strlen(name));
    g_autofree char *path =
        shared ? g_strndup(shared, strlen(shared) - g_str_has_suffix(shared, "/"))
               : g_build_path("/", img_json_text(workspace->settings, "registry"), name, NULL);
    g_autoptr(ImgRef) ref = img_ref_parse(path, error);
    if (!ref)
        return NULL;
    ImgShelf *shelf = g_new(ImgShelf, 1);
    *shelf = (ImgShelf){g_strdup(name),
                        g_strdup(ref->repository),
                        shared ? g_strconcat(name, "-", NULL) : g_strdup(""),
                        json_array(),
                        json_array(),
                        json_array(),
                        json_array(),
                        json_object()};
    return shelf;
}

void img_shelf_free(ImgShelf *shelf)
{
    if (!shelf)
        return;
    json_decref(shelf->builds);
    json_decref(shelf->promos);
    json_decref(shelf->tags);
    json_decref(shelf->listed);
    json_decref(shelf->asked);
    g_free(shelf->repository);
    g_free(shelf->name);
    g_free(shelf->prefix);
    g_free(shelf);
}

static int descending(const char *a, const char *b)
{
    return strcmp(b, a);
}

static void fill_newest_first(json_t *list, const json_t *by_stamp)
{
    g_autoptr(json_t) keys = img_json_keys(by_stamp), sorted = img_json_sorted(keys, descending);
    json_array_clear(list);
    img_json_each (sorted, key) {
        json_t *item = json_object_get(by_stamp, json_string_value(key));
        if (json_object_get(item, "tag"))
            json_array_append(list, item);
    }
}

static void gather_tags(ImgShelf *shelf)
{
    json_array_clear(shelf->tags);
    g_autoptr(json_t) unlisted = json_copy(shelf->asked);
    img_json_each (shelf->listed, own) {
        if (!json_is_null(json_object_get(shelf->asked, json_string_value(own))))
            json_array_append(shelf->tags, own);
        json_object_del(unlisted, json_string_value(own));
    }
    img_json_each_member (unlisted, own, digest) {
        if (!json_is_null(digest))
            img_json_add(shelf->tags, own);
    }
}

static void interpret(ImgShelf *shelf)
{
    gather_tags(shelf);
    g_autoptr(json_t) builds = json_object(), promos = json_object();
    img_json_each (shelf->tags, tag) {
        const char *own = json_string_value(tag);
        g_auto(GStrv) parts = img_text_capture(IMG_SHELF_FIXED_TAG, own);
        if (!parts)
            continue;
        g_autofree char *order = g_strconcat(parts[3], " ", parts[2], NULL);
        json_t *item =
            img_json_ensure(img_text_is(parts[0], "promo") ? promos : builds, order, json_object);
        img_json_set(item, "build", parts[1]);
        img_json_set(item, "key", parts[2]);
        img_json_set(item, "stamp", parts[3]);
        if (img_text_is(parts[0], "promo"))
            img_json_set(item, "checks", img_text_or(parts[4], NULL));
        if (*parts[4] && !img_text_is(parts[0], "promo"))
            img_json_add(img_json_ensure(item, parts[0], json_array), parts[4]);
        else if (img_text_is(parts[0], "hold"))
            json_object_set_new(item, "held", json_true());
        else
            img_json_setf(item, "tag", "%s%s", shelf->prefix, own);
    }
    fill_newest_first(shelf->builds, builds);
    fill_newest_first(shelf->promos, promos);
}

/* A tag that was absent may have been added since, unless the last list had it too: then it has
 * been deleted, and the lists are old. */
void img_shelf_read(ImgShelf *shelf, const json_t *tags)
{
    g_autoptr(json_t) before = shelf->listed;
    shelf->listed = json_array();
    img_json_each (tags, tag) {
        if (!g_str_has_prefix(json_string_value(tag), shelf->prefix))
            continue;
        const char *own = json_string_value(tag) + strlen(shelf->prefix);
        img_json_add(shelf->listed, own);
        if (json_is_null(json_object_get(shelf->asked, own)) && !img_json_has(before, own))
            json_object_del(shelf->asked, own);
    }
    interpret(shelf);
}

void img_shelf_learn(ImgShelf *shelf, const char *own, const char *digest)
{
    gboolean is_news = img_json_has(shelf->tags, own) != (digest != NULL);
    img_json_set(shelf->asked, own, digest);
    if (is_news)
        interpret(shelf);
}

const char *img_shelf_known_digest(const ImgShelf *shelf, const char *first, const char *second)
{
    g_autofree char *own = g_strjoin("-", first, second, NULL);
    return img_json_text(shelf->asked, own);
}

const json_t *img_shelf_build(const ImgShelf *shelf, const char *build)
{
    return img_json_find(shelf->builds, "build", build);
}

const json_t *img_shelf_latest(const ImgShelf *shelf)
{
    const char *digest = img_shelf_known_digest(shelf, "latest", NULL);
    img_json_each (shelf->builds, build) {
        if (img_text_is(digest,
                        img_shelf_known_digest(shelf, "build", img_json_text(build, "build"))))
            return build;
    }
    return NULL;
}

const char *img_shelf_newest_stamp(const ImgShelf *shelf)
{
    const char *built = img_json_text(json_array_get(shelf->builds, 0), "stamp");
    const char *promoted = img_json_text(json_array_get(shelf->promos, 0), "stamp");
    return g_strcmp0(built, promoted) > 0 ? built : promoted;
}

const json_t *img_shelf_newest(const ImgShelf *shelf, const char *key)
{
    return img_json_find(shelf->builds, "key", key);
}

static const json_t *find_build(const ImgShelf *shelf, const char *key, const char *hash,
                                gboolean passed)
{
    img_json_each (shelf->builds, build) {
        if (img_json_is(build, "key", key) && !img_json_flag(build, "held") &&
            !img_json_has(json_object_get(build, "fail"), hash) &&
            (!passed || img_json_has(json_object_get(build, "pass"), hash)))
            return build;
    }
    return NULL;
}

const json_t *img_shelf_usable(const ImgShelf *shelf, const char *key, const char *hash)
{
    return find_build(shelf, key, hash, FALSE);
}

const json_t *img_shelf_passed(const ImgShelf *shelf, const char *key, const char *hash)
{
    return find_build(shelf, key, hash, TRUE);
}

char *img_shelf_derive_stamp(const ImgShelf *shelf, gint64 time, gint64 now)
{
    const char *newest = img_shelf_newest_stamp(shelf);
    if (*shelf->prefix && strlen(shelf->name) + IMG_STAMP_DERIVED_EXTRA > SHARED_NAME_LIMIT)
        return img_stamp_after(newest);
    return img_stamp_derive(newest, time, now);
}

char *img_shelf_tag(const ImgShelf *shelf, const char *first, const char *second, const char *third)
{
    g_autofree char *words = g_strjoin("-", first, second, third, NULL);
    return g_strconcat(shelf->prefix, words, NULL);
}
