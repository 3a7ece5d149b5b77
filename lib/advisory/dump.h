/* advisory/dump.h: one of OSV's dumps, a zip with a JSON file for each record, in a folder or on a
 * server. */
#pragma once

#include "files/lease.h"
#include "http/http.h"

typedef struct {
    char *place;    /* Its path or URL, without secrets. */
    char *stamp;    /* Changes when it does; NULL if its server gives nothing to go by. */
    gint64 written; /* When that was, as core/clock.h has it; 0 if it is not known. */

    /* Private. */
    char *path;
    ImgResponse *response;
} ImgDump;

/* Looks at @folder/all.zip under @root, a path or a URL, and reads none of it yet. Fails with
 * IMG_ERROR_NOT_FOUND if it is not there. Borrows @http and @task. */
ImgDump *img_dump_open(ImgHttp *http, ImgTask *task, const char *root, const char *folder,
                       GError **error);
void img_dump_free(ImgDump *dump);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgDump, img_dump_free)

typedef gboolean (*ImgRecordFunc)(const json_t *record, void *data, GError **error);

/* Lends each record to @take. A dump that is damaged, cut short or too large is IMG_ERROR_INVALID,
 * perhaps after some of its records. It can be read once. */
gboolean img_dump_read(ImgDump *dump, ImgTask *task, ImgRecordFunc take, void *data,
                       GError **error);
