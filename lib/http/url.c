#include "http/url.h"

#include "core/text.h"

#include <arpa/inet.h>
#include <curl/curl.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CURLU, curl_url_cleanup)

/* libcurl's own parser, so that the host which we judge is the host that it then connects to. */
static CURLU *parse(const char *url)
{
    g_autoptr(CURLU) parsed = curl_url();
    return curl_url_set(parsed, CURLUPART_URL, url, 0) == CURLUE_OK ? g_steal_pointer(&parsed)
                                                                    : NULL;
}

static char *get_part(CURLU *url, CURLUPart part, unsigned flags)
{
    char *text = NULL;
    curl_url_get(url, part, &text, flags);
    char *copy = g_strdup(text);
    curl_free(text);
    return copy;
}

char *img_url_origin(const char *url)
{
    g_autoptr(CURLU) parsed = parse(url);
    g_autofree char *scheme = get_part(parsed, CURLUPART_SCHEME, 0),
                    *host = get_part(parsed, CURLUPART_HOST, 0);
    g_autofree char *port = get_part(parsed, CURLUPART_PORT, CURLU_DEFAULT_PORT);
    g_autofree char *origin =
        scheme && host && port ? g_strdup_printf("%s://%s:%s", scheme, host, port) : g_strdup("");
    return g_ascii_strdown(origin, -1);
}

gboolean img_url_same_origin(const char *a, const char *b)
{
    g_autofree char *first = img_url_origin(a), *second = img_url_origin(b);
    return *first && img_text_is(first, second);
}

gboolean img_url_is_loopback(const char *url)
{
    g_autoptr(CURLU) parsed = parse(url);
    g_autofree char *host = get_part(parsed, CURLUPART_HOST, 0);
    struct in_addr address;
    if (host && inet_pton(AF_INET, host, &address) == 1)
        return ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET;
    return img_text_is(host, "localhost") || img_text_is(host, "[::1]");
}

char *img_url_resolve(const char *base, const char *reference)
{
    g_autoptr(CURLU) parsed = reference ? parse(base) : NULL;
    return parsed && curl_url_set(parsed, CURLUPART_URL, reference, 0) == CURLUE_OK
               ? get_part(parsed, CURLUPART_URL, 0)
               : NULL;
}

void img_url_add(GString *url, const char *name, const char *value)
{
    if (!value)
        return;
    g_string_append_printf(url, "%c%s=", strchr(url->str, '?') ? '&' : '?', name);
    g_string_append_uri_escaped(url, value, NULL, FALSE);
}

char *img_url_next_link(const char *header)
{
    g_auto(GStrv) link = img_text_capture(
        "(?i).*?<([^<>]*+)>[^<]*?;\\s*rel\\s*=\\s*(?:\"[^\"]*?\\b)?next\\b.*", header);
    return link ? g_strdup(link[0]) : NULL;
}
