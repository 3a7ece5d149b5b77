/* layer/earlier.h: keeping the layers of the image before, where only their times would change.
 *
 * What the user's commands make has the time of the build, so each build would give new layers. If
 * such a layer has the same files as one of the earlier image, its files are given the times that
 * they had there, as the engine's cache would have left them. That is done only if every file keeps
 * its place in the order of time, so that make decides the same. Only times are taken from the
 * earlier image, never content. */
#pragma once

#include "layer/layer.h"
#include "oci/stack.h"

typedef struct {
    const ImgStack *stack;
    gboolean has_same_key; /* Its files were made by the same commands, and so in the same order. */
    gint64 base_time;      /* Of the newest file of the base, in nanoseconds. */
    /* Lends @take the bytes of one of its blobs. */
    gboolean (*open)(const ImgDescriptor *blob, ImgStreamFunc take, void *taker, void *data);
    void *data;
} ImgEarlier;

/* Replaces those of @layers, which are ImgLayer and have @titles, that can be the earlier image's.
 * A blob that cannot be read is passed over. */
void img_earlier_keep(ImgTask *task, const ImgEarlier *earlier, GPtrArray *layers,
                      const ImgList *titles);
