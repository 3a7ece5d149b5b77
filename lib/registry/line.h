/* registry/line.h: the way to one host, which large uploads share.
 *
 * GHCR ends an upload after ten minutes, so a layer that would arrive by itself may never do so
 * beside others. Each upload that is cut off in company halves how many may run at once. Threads
 * may share a line. */
#pragma once

#include "task/task.h"

typedef struct ImgLine ImgLine;

/* A line that lets any number of uploads run. */
ImgLine *img_line_new(void);
void img_line_free(ImgLine *line);

/* One upload's time on a line. */
typedef struct {
    guint number;  /* How many had entered the line. */
    guint company; /* How many were on the line, counting this one. */
} ImgLineTurn;

/* Waits until there is room, and fills @turn. */
gboolean img_line_enter(ImgLine *line, ImgTask *task, ImgLineTurn *turn, GError **error);

/* Ends @turn. Returns TRUE if it @was_cut_off while others ran, so that the line is narrower
 * now. */
gboolean img_line_leave(ImgLine *line, const ImgLineTurn *turn, gboolean was_cut_off);
