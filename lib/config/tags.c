#include "config/tags.h"

#include "config/destination.h"
#include "config/yaml.h"
#include "core/json.h"
#include "core/text.h"
#include "ledger/tag.h"
#include "oci/ref.h"

typedef struct {
    const ImgCatalog *catalog;
    const ImgMap *origins;
    ImgMap *owners; /* reference -> name */
    ImgMap *tags;
} Reader;

/* A tag alone is in the image's own repository, or in none if the catalog publishes nowhere. */
static ImgRef *resolve(const ImgCatalog *catalog, const char *name, const char *text,
                       GError **error)
{
    if (strpbrk(text, "{}"))
        return img_fail_null(error, IMG_ERROR_INVALID,
                             "'%s' has a {slot} that is not {name}, nor an axis of its matrix",
                             text);
    gboolean is_alone = !strpbrk(text, ":/@");
    g_autoptr(ImgDestination) own =
        is_alone ? img_destination_new(catalog->settings, name, NULL) : NULL;
    if (is_alone && !own)
        return NULL;
    g_autofree char *whole = own ? img_ref_format(own->repository, text) : g_strdup(text);
    g_autoptr(ImgRef) ref = img_ref_parse(whole, error);
    if (ref && (!ref->tag || ref->digest))
        return img_fail_null(error, IMG_ERROR_INVALID, "'%s' is neither a tag nor REPOSITORY:TAG",
                             text);
    return g_steal_pointer(&ref);
}

/* Whether @ref is, or could become, `latest`, a key or a mark of some name. */
static gboolean is_ledgers(const ImgSettings *settings, const ImgRef *ref)
{
    const char *name = strrchr(ref->repository, '/') + 1;
    g_autoptr(ImgDestination) place =
        img_destination_new(settings, settings->repository ? "any" : name, NULL);
    if (!place || !img_text_is(place->repository, ref->repository))
        return FALSE;
    ImgMark mark;
    if (settings->repository)
        return img_mark_parse_after_name(ref->tag, &mark) ||
               img_text_matches(".*-linux-.*-(" IMG_LATEST "|[0-9a-f]{16})", ref->tag);
    return strstr(name, "-linux-") &&
           (img_mark_parse(ref->tag, &mark) ||
            img_text_matches(IMG_LATEST "|(build-)?[0-9a-f]{16}", ref->tag));
}

static gboolean claim(const Reader *reader, const char *name, const char *written, GError **error)
{
    g_autofree char *stripped = g_strstrip(g_strdup(written));
    g_autoptr(GString) text = g_string_new(stripped);
    g_string_replace(text, "{name}", name, 0);
    g_autoptr(GError) cause = NULL;
    g_autoptr(ImgRef) ref =
        text->len > 0 ? resolve(reader->catalog, name, text->str, &cause) : NULL;
    if (cause)
        return img_pass_on(error, cause);
    if (!ref)
        return TRUE;

    g_autofree char *whole = img_ref_format(ref->repository, ref->tag);
    const char *owner = img_map_get(reader->owners, whole);
    if (is_ledgers(reader->catalog->settings, ref))
        return img_fail(error, IMG_ERROR_INVALID, "%s is a tag that imgctl keeps by itself", whole);
    if (owner && !img_text_is(owner, name))
        return img_fail(
            error, IMG_ERROR_INVALID, "both %s and %s, on line %zu, claim %s", name, owner,
            img_yaml_line(reader->catalog->yaml, img_map_find(reader->origins, owner)), whole);
    img_map_set(reader->owners, whole, name);
    img_list_add_once(img_map_list(reader->tags, name), whole);
    return TRUE;
}

static gboolean claim_all(const Reader *reader, const char *name, const json_t *entry,
                          GError **error)
{
    img_json_each (json_object_get(entry, "tags"), tag) {
        g_autoptr(GError) cause = NULL;
        if (!claim(reader, name, json_string_value(tag), &cause))
            return img_yaml_fail(reader->catalog->yaml, img_map_find(reader->origins, name), error,
                                 "tags: %s", cause->message);
    }
    return TRUE;
}

ImgMap *img_tags_read(const ImgCatalog *catalog, const ImgMap *origins, GError **error)
{
    g_autoptr(ImgMap) owners = img_map_new(), tags = img_map_new_of(img_array_free);
    Reader reader = {catalog, origins, owners, tags};
    const json_t *defaults = json_object_get(img_yaml_root(catalog->yaml), "defaults");
    img_map_each (catalog->entries, entry) {
        if (!claim_all(&reader, entry->key, defaults, error) ||
            !claim_all(&reader, entry->key, entry->item, error))
            return NULL;
    }
    return g_steal_pointer(&tags);
}
