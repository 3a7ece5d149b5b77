/* engine/buildlog.h: the messages of a build, from either builder, as steps and their output. */
#pragma once

#include "core/json.h"
#include "core/map.h"
#include "engine/place.h"
#include "task/task.h"

typedef struct ImgBuildLog ImgBuildLog;

/* Reports to @task, which it borrows. What it is told of @secrets, a map of GBytes, it hides. */
ImgBuildLog *img_buildlog_new(ImgTask *task, const ImgMap *secrets);
void img_buildlog_free(ImgBuildLog *log);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgBuildLog, img_buildlog_free)

/* An ImgMessageFunc, whose data is the log. */
void img_buildlog_take(const json_t *message, void *data);

/* The id of the newest image; NULL if there has been none. */
const char *img_buildlog_image(const ImgBuildLog *log);

/* The id of the container in which the classic builder last ran a step, or NULL. */
const char *img_buildlog_container(const ImgBuildLog *log);

ImgStepPlace img_buildlog_failed_step(const ImgBuildLog *log);

/* Adds to @error the step that failed and its last lines. */
void img_buildlog_explain(ImgBuildLog *log, GError **error);
