/* pipeline/publish.h: getting images into the registry, and moving the tags that consumers use. */
#pragma once

#include "pipeline/plan.h"

/* Pushes exactly @image, as the engine describes it, and confirms at the registry that @tag is that
 * image. Returns its digest. */
char *img_publish_push(ImgSession *session, ImgTask *task, const json_t *image,
                       const char *repository, const char *tag, GError **error);

/* Adds the tag <word>-<build>[-<hash>] to @digest. */
gboolean img_publish_mark(ImgSession *session, ImgTask *task, const ImgShelf *shelf,
                          const char *digest, const char *word, const char *build, const char *hash,
                          GError **error);

/* Puts <key> right, and `latest` too if it is @with_latest. Sets "promoted" in @result if a tag
 * moved. */
gboolean img_publish_promote(ImgSession *session, ImgTask *task, const ImgPlan *plan,
                             gboolean with_latest, json_t *result, GError **error);

/* Points `latest` at @digest, a build of @key, leaving word that keeps earlier runs from undoing
 * it. @checks is the hash by which it was chosen, or NULL. */
gboolean img_publish_claim_latest(ImgSession *session, ImgTask *task, const ImgShelf *shelf,
                                  const char *key, const char *checks, const char *digest,
                                  GError **error);
