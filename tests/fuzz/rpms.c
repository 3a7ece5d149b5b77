#include "fuzz.h"
#include "layer/rpmdb.h"

void fuzz(const char *text, gsize size)
{
    g_autoptr(GBytes) database = g_bytes_new(text, size);
    g_free(img_rpmdb_list(database, NULL));
}
