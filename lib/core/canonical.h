/* core/canonical.h: the text that keys and other hashes are taken of: compact JSON with sorted
 * keys. Published tags depend on every byte of it.
 *
 * A @shape is that text with ' for ", its keys in order, and these in place of values:
 *
 *     %s  a string     %l  an ImgList     %m  an ImgMap of texts     %r  canonical text
 *     %i  a gint64     %b  a gboolean
 *
 * NULL is written as null, unless a ? stands before the member: then all of that is left out.
 *
 *     img_canonical("{?'env':%m,'name':%s}", NULL, "a")    gives    {"name":"a"}
 */
#pragma once

#include "core/map.h"

char *img_canonical(const char *shape, ...);

/* The first @length hex digits of the SHA-256 of the canonical text. */
char *img_canonical_hash(gsize length, const char *shape, ...);
