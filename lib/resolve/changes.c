#include "resolve/changes.h"

#include "core/digest.h"
#include "core/text.h"

enum { SHORT_DIGITS = 12 };

static void change_free(ImgChange *change)
{
    g_free(change->package);
    g_free(change->from);
    g_free(change->to);
    g_free(change->id);
    g_free(change);
}

/* Takes what @change holds. Several steps may install one package. */
static void add(GPtrArray *changes, ImgMap *seen, ImgChange change)
{
    ImgChange *added = g_memdup2(&change, sizeof change);
    g_autofree char *all =
        g_strjoin(" ", change.kind, change.package, img_text_or(change.from, ""), change.to, NULL);
    if (img_map_get(seen, all))
        change_free(added);
    else
        g_ptr_array_add(changes, added);
    img_map_set(seen, all, "");
}

static char *describe_image(const ImgPin *pin)
{
    return pin ? g_strdup_printf("%.*s@sha256:%.*s", (int)strcspn(pin->ref, "@"), pin->ref,
                                 SHORT_DIGITS, img_digest_hex(pin->digest))
               : NULL;
}

static char *image_id(const char *name)
{
    return g_strconcat(IMG_CHANGE_IMAGE " ", name, NULL);
}

static void compare_images(GPtrArray *changes, ImgMap *seen, const char *name, const ImgPin *before,
                           const ImgPin *after)
{
    if (before && after && img_text_is(before->digest, after->digest) &&
        img_text_is(before->ref, after->ref))
        return;
    add(changes, seen,
        (ImgChange){IMG_CHANGE_IMAGE, g_strdup(name), describe_image(before), describe_image(after),
                    before && after ? image_id(name) : NULL});
}

char *img_change_id(const ImgPackagePin *pin, const char *from)
{
    return g_strjoin(" ", img_package_pin_kind(pin), pin->name, from, NULL);
}

/* Two files of one version are told apart by conda's build, or else by their hashes. */
static char *describe_package(const ImgPackagePin *pin, const ImgPackagePin *other)
{
    if (!pin)
        return NULL;
    if (!other || !img_text_is(pin->version, other->version))
        return g_strdup(pin->version);
    g_auto(GStrv) build = img_text_capture(".*-([^-]+)\\.(?:conda|tar\\.bz2)", pin->file);
    if (build && !img_text_is(pin->file, other->file))
        return g_strdup_printf("%s (%s)", pin->version, build[0]);
    if (!pin->digest)
        return g_strdup_printf("%s (%s)", pin->version, pin->file);
    return g_strdup_printf("%s (%.*s)", pin->version, SHORT_DIGITS, img_digest_hex(pin->digest));
}

static void compare_packages(GPtrArray *changes, ImgMap *seen, const ImgPackagePin *before,
                             const ImgPackagePin *after)
{
    if (before && img_text_is(img_text_or(before->digest, before->file),
                              img_text_or(after->digest, after->file)))
        return;

    const char *from = before ? before->version : after->replaces;
    add(changes, seen,
        (ImgChange){img_package_pin_kind(after), g_strdup(after->name),
                    before ? describe_package(before, after) : g_strdup(from),
                    describe_package(after, before), from ? img_change_id(after, from) : NULL});
}

static int compare_changes(gconstpointer a, gconstpointer b)
{
    const ImgChange *one = *(ImgChange *const *)a, *other = *(ImgChange *const *)b;
    int order =
        img_text_is(other->kind, IMG_CHANGE_IMAGE) - img_text_is(one->kind, IMG_CHANGE_IMAGE);
    if (order == 0)
        order = strcmp(one->kind, other->kind);
    return order ? order : strcmp(one->package, other->package);
}

/* The base of an own Dockerfile may be among its other images too, and is one change. */
static gboolean is_base(const ImgLockEntry *entry, const ImgPin *pin)
{
    return img_text_is(pin->ref, entry->base->ref);
}

GPtrArray *img_changes_find(const ImgLockEntry *before, const ImgLockEntry *after)
{
    GPtrArray *changes = img_array_new(change_free);
    g_autoptr(ImgMap) seen = img_map_new();
    compare_images(changes, seen, IMG_CHANGE_BASE, before ? before->base : NULL, after->base);
    img_map_each (after->others, other) {
        if (!is_base(after, other->item))
            compare_images(changes, seen, other->key,
                           before ? img_map_find(before->others, other->key) : NULL, other->item);
    }
    img_map_each (after->packages, set) {
        const ImgPackageSet *earlier = before ? img_map_find(before->packages, set->key) : NULL;
        img_foreach (const ImgPackagePin *, pin, ((const ImgPackageSet *)set->item)->pins)
            compare_packages(changes, seen, img_package_set_find_same(earlier, pin), pin);
    }
    img_map_each (before ? before->packages : NULL, set) {
        img_foreach (const ImgPackagePin *, pin, ((const ImgPackageSet *)set->item)->pins) {
            if (!img_package_set_find_same(img_map_find(after->packages, set->key), pin))
                add(changes, seen,
                    (ImgChange){img_package_pin_kind(pin), g_strdup(pin->name),
                                .from = g_strdup(pin->version)});
        }
    }
    g_ptr_array_sort(changes, compare_changes);
    return changes;
}

ImgLockEntry *img_changes_mix_images(const ImgLockEntry *before, const ImgLockEntry *after,
                                     const ImgMap *taken)
{
    g_autofree char *base_id = image_id(IMG_CHANGE_BASE);
    const ImgLockEntry *of_base = img_map_get(taken, base_id) ? after : before;
    ImgLockEntry *mixed = img_lock_entry_new(of_base->wants, of_base->base);
    img_map_each (after->others, other) {
        g_autofree char *id = image_id(is_base(after, other->item) ? IMG_CHANGE_BASE : other->key);
        const ImgPin *earlier =
            img_map_get(taken, id) ? NULL : img_map_find(before->others, other->key);
        img_map_put(mixed->others, other->key, img_pin_ref(earlier ? earlier : other->item));
    }
    return mixed;
}
