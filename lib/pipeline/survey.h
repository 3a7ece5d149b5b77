/* pipeline/survey.h: checking a shelf against the registry, tag by tag.
 *
 * A list of tags may be minutes old, as Quay's is. So whatever a decision rests on is asked for by
 * HEAD, and a build that the list lacks is found from the labels of the image that `latest` or
 * <key> names. Each of these may replace the shelf's builds and promos. */
#pragma once

#include "pipeline/shelf.h"

typedef struct {
    ImgRegistry *registry;
    ImgTask *task;
    ImgShelf *shelf;
    const char *key;                 /* May be NULL. */
    const char *checks, *gpu_checks; /* The hashes whose marks matter; may be NULL. */
} ImgSurvey;

/* Reads `latest` and <key>, and the marks of the builds that a run would choose among. */
gboolean img_survey_confirm(const ImgSurvey *survey, GError **error);

/* The first lists the tags anew. The second does that, and then confirms. */
gboolean img_survey_list(const ImgSurvey *survey, GError **error);
gboolean img_survey_refresh(const ImgSurvey *survey, GError **error);

/* Reads whether @build is still there, and its marks. */
gboolean img_survey_build(const ImgSurvey *survey, const char *build, GError **error);

/* What the shelf's whole @tag points at now; "" if nothing. The caller frees these. */
char *img_survey_tag(const ImgSurvey *survey, const char *tag, GError **error);

/* The build whose digest is @digest; "" if none. Those of @likely_key, if given, are tried first.
 */
char *img_survey_identify(const ImgSurvey *survey, const char *digest, const char *likely_key,
                          GError **error);
