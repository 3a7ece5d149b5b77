/* service/event.h: events as a job's log stores them, one JSON object a line. */
#pragma once

#include "task/task.h"

/* The line for @event, with its line end. */
char *img_event_write(const ImgEvent *event);

/* An ImgLineFunc: has the ImgTask @task emit the event on @line, if that is one. */
void img_event_replay(const char *line, void *task);
