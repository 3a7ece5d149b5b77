/* published/lacks.h: which of a published build's evidence is missing, for a run to make again. */
#pragma once

#include "published/published.h"
#include "sync/attached.h"

typedef struct {
    gboolean evidence; /* One of its plain documents, or an entry in the list of its referrers. */
    gboolean origin;   /* The catalog signs, and the build has no word that its key built it. */
    gboolean
        signature; /* The catalog signs, and its key has not signed a pass and each document. */
} ImgLacks;

/* What @build lacks. What cannot be read is taken to be there, so that a registry's bad moment
 * rebuilds nothing. Where the key cannot be read, as in a job that only plans, any will do. */
ImgLacks img_lacks_find(ImgHosts *hosts, ImgTask *task, const ImgPublished *published,
                        const ImgBuild *build);

/* img_attached_survey(), with the tags that the registry lists now. */
GPtrArray *img_lacks_survey_anew(const ImgSubject *subject, GError **error);

/* img_attached_survey(), with the tags that the run has listed. */
GPtrArray *img_lacks_survey(ImgHosts *hosts, const ImgSubject *subject, gboolean *has_unlisted,
                            GError **error);
