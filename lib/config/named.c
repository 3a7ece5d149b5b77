#include "config/named.h"

#include "config/catalog.h"
#include "config/destination.h"
#include "core/text.h"
#include "ledger/tag.h"

#define NAMED "([^/:@]*-(?i:linux)-[^/:@]*)(?::(" IMG_TAG_PATTERN "))?(?:@([^/]*))?"

gboolean img_named_is(const char *reference)
{
    return img_text_matches(NAMED, reference);
}

ImgRef *img_named_parse(const ImgSettings *settings, const char *reference, GError **error)
{
    g_auto(GStrv) parts = img_text_capture(NAMED, reference);
    if (!parts)
        return img_ref_parse(reference, error);
    g_autofree char *name = img_catalog_fold(parts[0]);
    g_autoptr(ImgDestination) destination = img_destination_new(settings, name, error);
    if (!destination)
        return NULL;
    g_autofree char *tag =
        g_strconcat(destination->prefix, img_text_or(parts[1], IMG_LATEST), NULL);
    g_autofree char *whole = img_ref_format(destination->repository, img_text_or(parts[2], tag));
    return img_ref_parse(whole, error);
}
