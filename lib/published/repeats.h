/* published/repeats.h: whether a build would bring back what was rolled back. It reads what
 * ledger/ingredients.h compares. */
#pragma once

#include "ledger/ingredients.h"
#include "ledger/run.h"
#include "published/published.h"

/* Sets *@ingredients, which the caller owns, to those of the image for @platform at or under
 * @digest; to NULL if there is no such image. */
gboolean img_repeats_read(ImgTask *task, const ImgPublished *published, const char *digest,
                          const ImgPlatform *platform, ImgIngredients **ingredients,
                          GError **error);

/* Sets *@words, which the caller frees, if @build has suspects of a rollback and `--rebuild` has
 * not made it since. Only a build of the @run's key and platform that was never promoted can. */
gboolean img_repeats_find(ImgTask *task, const ImgPublished *published, const ImgRun *run,
                          const ImgBuild *build, char **words, GError **error);
