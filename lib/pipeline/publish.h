/* pipeline/publish.h: getting images into the registry, and moving the tags that consumers use. */
#pragma once

#include "pipeline/action.h"
#include "pipeline/promotion.h"

/* Pushes exactly @image, as the engine describes it, and confirms at the registry that @tag is that
 * image. Returns its digest. */
char *img_publish_push(ImgSession *session, ImgTask *task, const json_t *image,
                       const char *repository, const char *tag, GError **error);

/* Adds the tag <word>-<build>[-<hash>] to @digest. The shelf learns of what these two write. */
gboolean img_publish_mark(const ImgSurvey *survey, const char *digest, const char *word,
                          const char *build, const char *hash, GError **error);

/* Points @word, which is "latest" or a key, at @digest. */
gboolean img_publish_move(const ImgSurvey *survey, const char *word, const char *digest,
                          GError **error);

/* The plan as promotion sees it. It borrows from @plan, until the next look. */
ImgShelfRun img_publish_run(const ImgPlan *plan, gboolean with_latest);

/* Brings the plan's shelf up to date. */
gboolean img_publish_look(ImgSession *session, ImgTask *task, ImgPlan *plan, GError **error);

/* Puts <key> right, and `latest` too if it is @with_latest. Sets "promoted" in @result if a tag
 * moved. */
gboolean img_publish_promote(ImgSession *session, ImgTask *task, ImgPlan *plan,
                             gboolean with_latest, json_t *result, GError **error);
