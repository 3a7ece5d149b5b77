/* layer/marshal.h: one way to write what Python's marshal format can write in several. Pure.
 *
 * Python marks an object for sharing, or a string as interned, by what else its process happens to
 * hold, and before 3.11 writes a set in the order of a random hash. */
#pragma once

#include <glib.h>

/* Appends the object in @data to @out: equal constants shared, sets sorted, and no string marked,
 * since loading code interns its names anyway. @version is the number in the file's magic, from
 * Python 3.4. Returns FALSE, and appends nothing, unless all of @data is understood. */
gboolean img_marshal_settle(const guint8 *data, gsize size, guint version, GByteArray *out);
