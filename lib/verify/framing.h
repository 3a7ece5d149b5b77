/* verify/framing.h: finding the probe's lines in whatever a runtime prints. Pure. Each is framed as
 *
 *     TOKEN:NUMBER:LENGTH:TEXT
 *
 * with C's escapes in TEXT. The token is new for each run, so no earlier output can be taken for
 * its own. Lines are numbered from 1, since a line that is lost may be the one that failed. */
#pragma once

#include <glib.h>

typedef struct {
    char *token;
    guint taken;
    gboolean is_broken; /* A line is missing or damaged. No later one is taken. */
} ImgFraming;

/* With a random token. */
ImgFraming img_framing_start(void);
void img_framing_clear(ImgFraming *framing);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ImgFraming, img_framing_clear)

/* Returns whether @line is framed. Sets *@text, which the caller frees, if it is the next one; a
 * line that comes again is passed over. */
gboolean img_framing_take(ImgFraming *framing, const char *line, char **text);
