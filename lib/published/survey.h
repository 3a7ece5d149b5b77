/* published/survey.h: checking a ledger against the registry, tag by tag.
 *
 * A list of tags may be minutes old, as Quay's is. So whatever a decision rests on is asked for by
 * HEAD, and a build that the list lacks is found from the labels of the image that `latest`,
 * <key> or build-<key> names. The ledger learns every answer. */
#pragma once

#include "ledger/run.h"
#include "oci/ref.h"
#include "published/published.h"

typedef struct {
    ImgTask *task;
    ImgPublished *published;
    const ImgRun *run; /* Its key and its hashes say which marks matter. */
} ImgSurvey;

/* Reads `latest` and <key>, and the marks of the builds that the run would choose among. */
gboolean img_survey_confirm(const ImgSurvey *survey, GError **error);

/* Does img_survey_confirm(), and tells @run if an earlier run found that its image needs a GPU. */
gboolean img_survey_confirm_run(ImgTask *task, ImgPublished *published, ImgRun *run,
                                GError **error);

/* Lists the tags anew. */
gboolean img_survey_list(const ImgSurvey *survey, GError **error);

/* Lists the tags anew, and does img_survey_confirm(). */
gboolean img_survey_refresh(const ImgSurvey *survey, GError **error);

/* Lists the tags anew, confirms, and reads the marks of the last few builds of any key. */
gboolean img_survey_recent(const ImgSurvey *survey, GError **error);

/* Reads whether @build is still there, and its marks. It is owed a mark if its parent's build is
 * bad, or if it would bring back what was rolled back. */
gboolean img_survey_build(const ImgSurvey *survey, const char *build, GError **error);

/* Reads what one of the ledger's tags points at now, if anything. */
gboolean img_survey_tag(const ImgSurvey *survey, const char *tag, GError **error);

/* Reads what @tag points at now, and which build that is. Those of @likely_key, if given, are tried
 * first. */
gboolean img_survey_trace(const ImgSurvey *survey, const char *tag, const char *likely_key,
                          GError **error);

/* Whether @tag, which may be in any repository, names @digest, as far as its registry tells. */
gboolean img_survey_names(ImgTask *task, const ImgPublished *published, const ImgRef *tag,
                          const char *digest);

/* Whether each of an entry's @tags names what `latest` does, as far as the registries tell. */
gboolean img_survey_tags_follow(ImgTask *task, ImgPublished *published, const ImgList *tags);
