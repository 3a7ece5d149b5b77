#include "http/url.h"

#include "core/text.h"

#include <arpa/inet.h>

static const GUriFlags AS_WRITTEN = G_URI_FLAGS_ENCODED | G_URI_FLAGS_PARSE_RELAXED;

char *img_url_origin(const char *url)
{
    g_autofree char *scheme = NULL, *host = NULL;
    int port = -1;
    if (!g_uri_split_network(url, AS_WRITTEN, &scheme, &host, &port, NULL))
        return g_strdup("");
    if (port < 0)
        port = img_text_is(scheme, "https") ? 443 : 80;
    g_autofree char *lower = g_ascii_strdown(host, -1);
    return g_uri_join(AS_WRITTEN, scheme, NULL, lower, port, "", NULL, NULL);
}

gboolean img_url_same_origin(const char *a, const char *b)
{
    g_autofree char *first = img_url_origin(a), *second = img_url_origin(b);
    return *first && img_text_is(first, second);
}

gboolean img_url_is_loopback(const char *url)
{
    g_autofree char *host = NULL;
    struct in_addr address;
    if (!g_uri_split_network(url, AS_WRITTEN, NULL, &host, NULL, NULL))
        return FALSE;
    if (inet_pton(AF_INET, host, &address) == 1)
        return ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET;
    return img_text_is(host, "localhost") || img_text_is(host, "::1");
}

char *img_url_resolve(const char *base, const char *reference)
{
    return reference ? g_uri_resolve_relative(base, reference, AS_WRITTEN, NULL) : NULL;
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
