#include "fuzz.h"

void fuzz(const char *text, gsize size)
{
    g_autoptr(GError) error = NULL;
    if (g_utf8_validate_len(text, size, NULL))
        img_catalog_free(img_catalog_parse(
            text, "file", IMG_SOURCE_DIR "/images/catalog.schema.json", NULL, &error));
    g_assert_true(!error || g_str_has_prefix(error->message, "file:"));
}
