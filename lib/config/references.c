#include "config/references.h"

#include "config/destination.h"
#include "core/text.h"
#include "ledger/tag.h"
#include "oci/ref.h"

static gboolean is_at(const ImgRef *ref, const char *repository, const char *tag)
{
    return img_text_is(ref->repository, repository) &&
           img_text_is(img_text_or(ref->tag, IMG_LATEST), tag);
}

static char *find_published(const ImgCatalog *catalog, const ImgRef *ref)
{
    g_auto(GStrv) in_tag = img_text_capture("(.*)-" IMG_LATEST, ref->tag);
    const char *name = in_tag ? in_tag[0] : strrchr(ref->repository, '/') + 1;
    if (!img_catalog_has(catalog, name) || !img_destination_is_set(catalog->settings))
        return NULL;
    g_autoptr(ImgDestination) place = img_destination_new(catalog->settings, name, NULL);
    g_autofree char *latest = place ? g_strconcat(place->prefix, IMG_LATEST, NULL) : NULL;
    return place && is_at(ref, place->repository, latest) ? g_strdup(name) : NULL;
}

static char *find_tagged(const ImgCatalog *catalog, const ImgRef *ref)
{
    img_map_each (catalog->tags, entry) {
        img_list_each (entry->item, tag) {
            g_autoptr(ImgRef) place = img_ref_parse(tag, NULL);
            if (place && is_at(ref, place->repository, place->tag))
                return g_strdup(entry->key);
        }
    }
    return NULL;
}

static char *find_name(const ImgCatalog *catalog, const char *reference)
{
    g_auto(GStrv) bare = img_text_capture("([^/:@]+)(?::" IMG_LATEST ")?", reference);
    if (bare && img_catalog_has(catalog, bare[0]))
        return g_strdup(bare[0]);
    g_autoptr(ImgRef) ref = img_ref_parse(reference, NULL);
    if (!ref || ref->digest)
        return NULL;
    char *name = find_published(catalog, ref);
    return name ? name : find_tagged(catalog, ref);
}

char *img_reference_to_donor(const ImgCatalog *catalog, const char *reference, const char *user)
{
    g_autofree char *name = find_name(catalog, reference);
    g_autofree char *parent = img_catalog_parent(catalog, user);
    gboolean is_base = img_text_is(name, parent) && img_text_is(reference, parent);
    return is_base || img_text_is(name, user) ? NULL : g_steal_pointer(&name);
}
