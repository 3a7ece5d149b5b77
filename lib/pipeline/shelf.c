#include "pipeline/shelf.h"

#include "core/clock.h"
#include "core/text.h"
#include "registry/ref.h"
#include "registry/registry.h"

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
    *shelf =
        (ImgShelf){g_strdup(ref->repository), shared ? g_strconcat(name, "-", NULL) : g_strdup(""),
                   json_array(), json_array(), json_array()};
    return shelf;
}

void img_shelf_free(ImgShelf *shelf)
{
    if (!shelf)
        return;
    json_decref(shelf->builds);
    json_decref(shelf->promos);
    json_decref(shelf->tags);
    g_free(shelf->repository);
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

void img_shelf_read(ImgShelf *shelf, const json_t *tags)
{
    g_autoptr(json_t) builds = json_object(), promos = json_object();
    json_array_clear(shelf->tags);
    img_json_each (tags, tag) {
        if (!g_str_has_prefix(json_string_value(tag), shelf->prefix))
            continue;
        const char *own = json_string_value(tag) + strlen(shelf->prefix);
        img_json_add(shelf->tags, own);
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
            json_object_set(item, "tag", tag);
    }
    fill_newest_first(shelf->builds, builds);
    fill_newest_first(shelf->promos, promos);
}

gboolean img_shelf_refresh(ImgShelf *shelf, ImgRegistry *registry, ImgTask *task, GError **error)
{
    g_autoptr(json_t) tags = img_registry_tags(registry, task, shelf->repository, error);
    if (tags)
        img_shelf_read(shelf, tags);
    return tags != NULL;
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

char *img_shelf_tag(const ImgShelf *shelf, const char *first, const char *second, const char *third)
{
    g_autofree char *words = g_strjoin("-", first, second, third, NULL);
    return g_strconcat(shelf->prefix, words, NULL);
}

char *img_shelf_digest(const ImgShelf *shelf, ImgRegistry *registry, ImgTask *task,
                       const json_t *build, GError **error)
{
    return img_registry_digest(registry, task, shelf->repository, img_json_text(build, "tag"),
                               error);
}

char *img_stamp_new(gint64 time)
{
    g_autofree char *seconds = img_clock_stamp(time);
    return g_strdup_printf("%s-%03d%03d", seconds, (int)(time / 1000 % 1000),
                           g_random_int_range(0, 1000));
}

gint64 img_stamp_time(const char *stamp)
{
    g_autofree char *seconds = stamp ? g_strndup(stamp, strcspn(stamp, "-")) : NULL;
    return img_clock_parse(seconds);
}
