/* http/url.h: URLs, and the headers that carry them. The caller frees every string. */
#pragma once

#include "core/error.h"

/* "scheme://host:port", with the port spelt out; "" if @url is not one. Holds no secrets. */
char *img_url_origin(const char *url);
gboolean img_url_same_origin(const char *a, const char *b);
gboolean img_url_is_loopback(const char *url);

/* @reference as seen from @base, with its query kept as it is; NULL if it is NULL or malformed. */
char *img_url_resolve(const char *base, const char *reference);

/* Adds "name=value" to the query of @url, escaped. Does nothing if @value is NULL. */
void img_url_add(GString *url, const char *name, const char *value);

/* The target of rel="next" in a Link header, or NULL. Accepts NULL. */
char *img_url_next_link(const char *header);
