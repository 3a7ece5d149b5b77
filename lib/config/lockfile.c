#include "config/lockfile.h"

#include "core/digest.h"
#include "oci/ref.h"

enum { FORMAT = 1 };

static gboolean is_reference(const char *text)
{
    g_autoptr(ImgRef) ref = text ? img_ref_parse(text, NULL) : NULL;
    return ref && g_str_has_prefix(text, ref->repository);
}

static gboolean is_pin(const json_t *pin)
{
    return is_reference(img_json_text(pin, "ref")) &&
           img_digest_is_valid(img_json_text(pin, "digest")) &&
           img_digest_is_valid(img_json_text(pin, "manifest"));
}

json_t *img_lockfile_load(const ImgWorkspace *workspace, GError **error)
{
    g_autofree char *path = g_build_filename(workspace->root, IMG_LOCK_PATH, NULL);
    g_autoptr(json_t) file = img_json_load(path, error);
    if (!file)
        return NULL;
    if (json_is_object(file) && json_object_size(file) == 0)
        return json_object();
    json_t *images = json_object_get(file, "images");
    if (img_json_int(file, "version") != FORMAT || !json_is_object(images))
        return img_fail_null(
            error, IMG_ERROR_INVALID,
            "%s is not a lock file of version %d; a newer imgctl may have written it", path,
            FORMAT);
    img_json_each_member (images, name, record) {
        gboolean whole = is_pin(json_object_get(record, "base"));
        img_json_each_member (json_object_get(record, "others"), ref, pin)
            whole = whole && is_pin(pin);
        if (!whole)
            return img_fail_null(error, IMG_ERROR_INVALID,
                                 "%s: the record of '%s' lacks a ref or a digest; restore it, or "
                                 "delete it and run 'imgctl lock'",
                                 path, name);
    }
    return json_incref(images);
}

gboolean img_lockfile_save(const ImgWorkspace *workspace, json_t *images, GError **error)
{
    g_autofree char *path = g_build_filename(workspace->home, IMG_LOCK_PATH, NULL);
    g_autoptr(json_t) file = json_pack("{si sO}", "version", FORMAT, "images", images);
    g_autofree char *text = img_json_pretty(file);
    return img_disk_write(path, text, -1, error);
}
