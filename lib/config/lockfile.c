#include "config/lockfile.h"

#include "core/digest.h"
#include "core/json.h"
#include "core/text.h"
#include "files/disk.h"
#include "oci/ref.h"

#define SETS "package_sets"

enum { FORMAT = 1, FORMAT_WITH_PACKAGES = 2, FORMAT_WITH_UPGRADES = 3 };

ImgLockEntry *img_lock_entry_new(const char *wants, const ImgPin *base)
{
    return img_new(ImgLockEntry, g_strdup(wants), img_pin_ref(base), img_map_new_of(img_pin_unref),
                   img_map_new_of(img_package_set_unref), NULL);
}

ImgLockEntry *img_lock_entry_copy(const ImgLockEntry *entry)
{
    return img_lock_entry_with_packages(entry, entry->packages);
}

ImgLockEntry *img_lock_entry_with_packages(const ImgLockEntry *entry, const ImgMap *packages)
{
    ImgLockEntry *copy = img_lock_entry_new(entry->wants, entry->base);
    copy->additions = g_strdup(entry->additions);
    img_map_each (entry->others, other)
        img_map_put(copy->others, other->key, img_pin_ref(other->item));
    img_map_each (packages, set)
        img_map_put(copy->packages, set->key, img_package_set_ref(set->item));
    return copy;
}

ImgLockEntry *img_lock_entry_of_twin(const ImgLockEntry *entry)
{
    if (!entry)
        return NULL;
    ImgLockEntry *twin = img_lock_entry_with_packages(entry, NULL);
    img_map_each (entry->packages, set) {
        if (g_str_has_prefix(set->key, IMG_OF_TWIN))
            img_map_put(twin->packages, set->key + strlen(IMG_OF_TWIN),
                        img_package_set_ref(set->item));
    }
    return twin;
}

void img_lock_entry_free(ImgLockEntry *entry)
{
    if (!entry)
        return;
    g_free(entry->wants);
    g_free(entry->additions);
    img_pin_unref(entry->base);
    img_map_free(entry->others);
    img_map_free(entry->packages);
    g_free(entry);
}

GPtrArray *img_lock_entry_pins(const ImgLockEntry *entry)
{
    GPtrArray *pins = g_ptr_array_new();
    if (!entry)
        return pins;
    g_ptr_array_add(pins, entry->base);
    img_map_each (entry->others, other)
        g_ptr_array_add(pins, other->item);
    return pins;
}

static const ImgPin *find_pin(const GPtrArray *pins, const char *ref)
{
    img_foreach (const ImgPin *, pin, pins) {
        if (img_text_is(pin->ref, ref))
            return pin;
    }
    return NULL;
}

gboolean img_lock_entry_same_images(const ImgLockEntry *a, const ImgLockEntry *b)
{
    g_autoptr(GPtrArray) first = img_lock_entry_pins(a), second = img_lock_entry_pins(b);
    img_foreach (const ImgPin *, pin, first) {
        const ImgPin *other = find_pin(second, pin->ref);
        if (!other || !img_text_is(other->digest, pin->digest))
            return FALSE;
    }
    return first->len == second->len && img_text_is(a->wants, b->wants);
}

ImgLockEntry *img_lock_entry_succeed(const ImgLockEntry *before, const ImgLockEntry *after)
{
    gboolean images_stay = before && img_lock_entry_same_images(before, after);
    return img_lock_entry_with_packages(images_stay ? before : after, after->packages);
}

ImgLock *img_lock_new(void)
{
    return img_map_new_of(img_lock_entry_free);
}

ImgLock *img_lock_copy(const ImgLock *lock)
{
    ImgLock *copy = img_lock_new();
    img_map_each (lock, entry)
        img_map_put(copy, entry->key, img_lock_entry_copy(entry->item));
    return copy;
}

/* In the file, an image's first platform has its bare name, whichever that is. So an entry's
 * platform is taken from what it wants. The caller frees the id. */
static char *id_of(const char *key, const char *wants)
{
    g_auto(GStrv) platform = img_text_capture(".* (linux/\\w+)(?: .*)?", wants);
    if (strchr(key, '@') || !platform || img_text_is(platform[0], "linux/amd64"))
        return g_strdup(key);
    return g_strconcat(key, "@", platform[0], NULL);
}

/* The key for @id, which comes after those of earlier platforms in @images. */
static char *key_of(const char *id, const char *wants, const json_t *images)
{
    g_autofree char *name = g_strndup(id, strcspn(id, "@")), *read_back = id_of(name, wants);
    gboolean is_first = !json_object_get(images, name) && img_text_is(read_back, id);
    return g_strdup(is_first ? name : id);
}

static gboolean is_reference(const char *text)
{
    g_autoptr(ImgRef) ref = text ? img_ref_parse(text, NULL) : NULL;
    return ref && g_str_has_prefix(text, ref->repository);
}

/* NULL if it lacks something. */
static ImgPin *read_pin(const json_t *written)
{
    g_autoptr(ImgPin) pin = img_pin_new();
    pin->ref = img_json_dup(written, "ref");
    pin->digest = img_json_dup(written, "digest");
    pin->manifest = img_json_dup(written, "manifest");
    if (!is_reference(pin->ref) || !img_digest_is_valid(pin->digest) ||
        !img_digest_is_valid(pin->manifest))
        return NULL;
    pin->mirrored = img_json_flag(written, "mirrored");
    pin->requirement = img_json_dup(written, "requires");
    pin->disables_require = img_json_dup(written, "disables_require");
    pin->cuda = img_json_dup(written, "cuda");
    pin->has_cudnn = img_json_flag(written, "has_cudnn");
    pin->cudnn = img_json_dup(written, "cudnn");
    pin->as_written = img_json_dump(written);
    return g_steal_pointer(&pin);
}

/* Thousands of images may start from the same few, so equal pins are read once and shared. */
static const ImgPin *share_pin(ImgMap *pins, const json_t *written)
{
    g_autofree char *text = written ? img_json_dump(written) : NULL;
    if (text && !img_map_find(pins, text))
        img_map_put(pins, text, read_pin(written));
    return img_map_find(pins, text);
}

static ImgPackageSet *read_set(const char *name, const json_t *written, GError **error)
{
    g_autoptr(ImgPackageSet) set = img_package_set_new(name, img_json_text(written, "platform"));
    set->wants = img_json_dup(written, "wants");
    set->sources = img_json_dup(written, "sources");
    img_json_each_member (written, call, lines) {
        img_json_each (lines, line) {
            if (!img_package_set_add(set, call, img_text_or(json_string_value(line), ""), error))
                return NULL;
        }
    }
    img_package_set_finish(set);
    return g_steal_pointer(&set);
}

/* name -> ImgPackageSet. */
static ImgMap *read_sets(const json_t *written, GError **error)
{
    g_autoptr(ImgMap) sets = img_map_new_of(img_package_set_unref);
    img_json_each_member (written, name, each) {
        ImgPackageSet *set = read_set(name, each, error);
        if (!set) {
            g_prefix_error(error, "the package set '%s': ", name);
            return NULL;
        }
        img_map_put(sets, name, set);
    }
    return g_steal_pointer(&sets);
}

static char *read_additions(const json_t *written)
{
    static const char *const ours[] = {"wants", "base", "others", SETS, NULL};
    g_autoptr(json_t) additions = json_object();
    img_json_each_member (written, key, value) {
        if (!g_strv_contains(ours, key))
            json_object_set(additions, key, value);
    }
    return json_object_size(additions) > 0 ? img_json_dump(additions) : NULL;
}

static gboolean add_entry(ImgLock *lock, const char *name, const json_t *written, ImgMap *pins,
                          const ImgMap *sets)
{
    const ImgPin *base = share_pin(pins, json_object_get(written, "base"));
    if (!base)
        return FALSE;
    ImgLockEntry *entry = img_lock_entry_new(img_json_text(written, "wants"), base);
    entry->additions = read_additions(written);
    g_autofree char *id = id_of(name, entry->wants);
    img_map_put(lock, id, entry);
    /* A set that is missing, as after a bad merge, is one that `lock` has to make again. */
    img_json_each_member (json_object_get(written, SETS), step, set_name) {
        const ImgPackageSet *set = img_map_find(sets, json_string_value(set_name));
        if (set)
            img_map_put(entry->packages, step, img_package_set_ref(set));
    }
    img_json_each_member (json_object_get(written, "others"), reference, other) {
        const ImgPin *pin = share_pin(pins, other);
        if (!pin)
            return FALSE;
        img_map_put(entry->others, reference, img_pin_ref(pin));
    }
    return TRUE;
}

ImgLock *img_lock_load(const char *folder, GError **error)
{
    g_autofree char *path = g_build_filename(folder, IMG_LOCK_PATH, NULL);
    g_autoptr(json_t) file = img_json_load(path, error);
    if (!file && error && img_error_is(*error, IMG_ERROR_INVALID))
        img_error_append(error,
                         ".\nThe lock needs no editing by hand: take a whole one from git, as with "
                         "'git checkout HEAD -- " IMG_LOCK_PATH "', and run 'imgctl lock'");
    if (!file)
        return NULL;
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return img_lock_new();
    if (json_is_object(file) && json_object_size(file) == 0)
        return img_fail_null(error, IMG_ERROR_INVALID,
                             "%s is empty; restore it, or delete it and run 'imgctl lock'", path);
    const json_t *images = json_object_get(file, "images");
    gint64 version = img_json_int(file, "version");
    if (version < FORMAT || version > FORMAT_WITH_UPGRADES || !json_is_object(images))
        return img_fail_null(
            error, IMG_ERROR_INVALID,
            "%s is not a lock file of version %d to %d; a newer imgctl may have written it", path,
            FORMAT, FORMAT_WITH_UPGRADES);
    g_autoptr(ImgMap) sets = read_sets(json_object_get(file, SETS), error);
    if (!sets) {
        g_prefix_error(error, "%s: ", path);
        return NULL;
    }
    g_autoptr(ImgLock) lock = img_lock_new();
    g_autoptr(ImgMap) pins = img_map_new_of(img_pin_unref);
    img_json_each_member (images, name, written) {
        if (!add_entry(lock, name, written, pins, sets))
            return img_fail_null(error, IMG_ERROR_INVALID,
                                 "%s: the record of '%s' lacks a ref or a digest; restore it, or "
                                 "delete it and run 'imgctl lock'",
                                 path, name);
    }
    return g_steal_pointer(&lock);
}

static json_t *write_pin(const ImgPin *pin)
{
    json_t *written = NULL;
    if (pin->as_written) {
        written = json_loads(pin->as_written, JSON_ALLOW_NUL, NULL);
    } else {
        written =
            json_pack("{ss ss ss ss* ss* ss* ss*}", "ref", pin->ref, "digest", pin->digest,
                      "manifest", pin->manifest, "requires", pin->requirement, "disables_require",
                      pin->disables_require, "cuda", pin->cuda, "cudnn", pin->cudnn);
        if (pin->cuda || pin->has_cudnn)
            json_object_set_new(written, "has_cudnn", json_boolean(pin->has_cudnn));
    }
    if (pin->mirrored)
        json_object_set_new(written, "mirrored", json_true());
    else if (img_json_flag(written, "mirrored"))
        json_object_del(written, "mirrored");
    return written;
}

static json_t *write_set(const ImgPackageSet *set)
{
    json_t *written = json_pack("{ss* ss* ss*}", "wants", set->wants, "sources", set->sources,
                                "platform", set->platform);
    img_foreach (const ImgPackagePin *, pin, set->pins) {
        g_autofree char *line = img_package_pin_format(pin);
        img_json_add(img_json_ensure(written, pin->call, json_array), line);
    }
    return written;
}

/* Adds @set to @written unless an equal one is there, and returns its name there, which @names
 * owns. A set keeps its name when its packages change, so that a diff shows only those. */
static const char *add_set(json_t *written, ImgMap *names, const ImgPackageSet *set)
{
    g_autofree char *content = g_strconcat(set->hash, set->wants, NULL);
    if (img_map_get(names, content))
        return img_map_get(names, content);
    char *name = g_strdup(set->name);
    for (int number = 2; json_object_get(written, name); number++) {
        g_free(name);
        name = g_strdup_printf("%.*s#%d", (int)strcspn(set->name, "#"), set->name, number);
    }
    json_object_set_new(written, name, write_set(set));
    img_map_put(names, content, name);
    return name;
}

static json_t *write_entry(const ImgLockEntry *entry)
{
    json_t *written = json_pack("{ss* so}", "wants", entry->wants, "base", write_pin(entry->base));
    if (entry->additions)
        json_object_update_new(written, json_loads(entry->additions, JSON_ALLOW_NUL, NULL));
    img_map_each (entry->others, other)
        json_object_set_new(img_json_ensure(written, "others", json_object), other->key,
                            write_pin(other->item));
    return written;
}

gboolean img_lock_entries_equal(const ImgLockEntry *a, const ImgLockEntry *b)
{
    if (!a || !b)
        return a == b;
    img_map_each (a->packages, pair) {
        const ImgPackageSet *set = pair->item, *other = img_map_find(b->packages, pair->key);
        if (!img_package_sets_equal(set, other) || g_strcmp0(set->wants, other->wants) != 0)
            return FALSE;
    }
    g_autoptr(json_t) first = write_entry(a), second = write_entry(b);
    return img_map_size(a->packages) == img_map_size(b->packages) && json_equal(first, second);
}

/* The oldest that will do, so that earlier releases can read it. */
static int choose_format(const json_t *sets)
{
    img_json_each_member (sets, name, set) {
        if (json_object_get(set, "apt" IMG_CALL_UPGRADE) ||
            json_object_get(set, "dnf" IMG_CALL_UPGRADE))
            return FORMAT_WITH_UPGRADES;
    }
    return json_object_size(sets) > 0 ? FORMAT_WITH_PACKAGES : FORMAT;
}

char *img_lock_format(const ImgLock *lock)
{
    json_t *images = json_object();
    g_autoptr(json_t) sets = json_object();
    g_autoptr(ImgMap) names = img_map_new();
    g_autoptr(GPtrArray) sorted = img_map_sorted(lock);
    img_foreach (const ImgPair *, pair, sorted) {
        const ImgLockEntry *entry = pair->item;
        json_t *written = write_entry(entry);
        img_map_each (entry->packages, set)
            img_json_set(img_json_ensure(written, SETS, json_object), set->key,
                         add_set(sets, names, set->item));
        g_autofree char *key = key_of(pair->key, entry->wants, images);
        json_object_set_new(images, key, written);
    }
    gboolean has_packages = json_object_size(sets) > 0;
    g_autoptr(json_t) file = json_pack("{si so sO*}", "version", choose_format(sets), "images",
                                       images, SETS, has_packages ? sets : NULL);
    return img_json_pretty(file);
}

gboolean img_lock_save(const ImgLock *lock, const char *folder, GError **error)
{
    g_autofree char *text = img_lock_format(lock);
    g_autofree char *path = g_build_filename(folder, IMG_LOCK_PATH, NULL);
    return img_disk_write(path, text, -1, error);
}
