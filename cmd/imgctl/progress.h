/* progress.h: events on standard error. A terminal gets a live line for each image at work; a log
 * gets plain lines. */
#pragma once

#include "task/task.h"

typedef struct Progress Progress;

Progress *progress_new(gboolean verbose, gboolean quiet);

/* An ImgEventSink, whose data is the Progress. */
void progress_show(const ImgEvent *event, void *data);

/* Takes the live lines off the screen. */
void progress_free(Progress *progress);
