/* config/formats.h: the files in which projects list their packages, and how to tell them. Pure. */
#pragma once

#include "core/error.h"

#define IMG_FIELD_REQUIREMENTS "requirements"
#define IMG_FIELD_ENVIRONMENT "environment"

/* One that is read by its own tool, and not by ours. */
typedef struct {
    const char *word;    /* What the scripts call it. */
    const char *field;   /* Of an entry: the one that takes it. */
    const char *renewal; /* How its versions are moved on; NULL if `update` does that. */
} ImgFormat;

extern const ImgFormat IMG_FORMAT_UV, IMG_FORMAT_PYLOCK, IMG_FORMAT_PYPROJECT, IMG_FORMAT_PIXI,
    IMG_FORMAT_CONDA_LOCK, IMG_FORMAT_EXPLICIT;

/* Sets *@format for the file at @path, which has @text and is named under @field; to NULL for a
 * requirements.txt or an environment.yml. Fails, and says what to do, for a file that @field cannot
 * take. A NULL @field is a requirements file that includes another. */
gboolean img_format_find(const char *field, const char *path, const char *text,
                         const ImgFormat **format, GError **error);
