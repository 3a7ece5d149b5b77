#include "fuzz.h"
#include "http/url.h"

void fuzz(const char *text, G_GNUC_UNUSED gsize size)
{
    g_autofree char *link = img_url_next_link(text),
                    *url = img_url_resolve("https://a.example/v2/b/tags/list", link);
    if (url)
        img_url_same_origin(url, "https://a.example/");
}
