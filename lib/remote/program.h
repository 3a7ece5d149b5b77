/* remote/program.h: following a program of this machine that does its work on another. Private to
 * this folder. */
#pragma once

#include "core/lines.h"
#include "core/map.h"
#include "task/task.h"

/* All but the command and the two that take lines may be NULL. */
typedef struct {
    const ImgList *command;
    const char *folder;
    const ImgList *withheld; /* Variables of ours that it does not get. */
    const ImgMap *variables; /* Those that it gets besides. */
    ImgLineFunc take_output, take_errors;
    void *data;
} ImgProgram;

/* Fails unless it ends with code 0. When @task stops, or this process dies, it gets SIGTERM, so
 * that it can end what it has started elsewhere. */
gboolean img_program_run(ImgTask *task, const ImgProgram *program, GError **error);
