/* ledger/ingredients.h: what made a build that was rolled back differ from the one gone back to.
 * Pure.
 *
 * Nobody has said which of those differences was the bad one, so each is a suspect. */
#pragma once

#include "core/map.h"

/* What an image was made of. */
typedef struct {
    ImgMap *inputs;   /* As its label has them: each ingredient of its recipe -> a hash. */
    ImgMap *packages; /* "KIND NAME" -> its versions. NULL if it has no inventory. */
} ImgIngredients;

/* Accepts NULL. */
void img_ingredients_free(ImgIngredients *ingredients);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgIngredients, img_ingredients_free)

/* The suspects of the rollback from @held to @target that @build has too, in words such as "urllib3
 * 2.8.1" or "base image". Those that @latest has are left out: somebody has asked for them since.
 * @latest may be NULL. */
ImgList *img_ingredients_find_suspects(const ImgIngredients *held, const ImgIngredients *target,
                                       const ImgIngredients *latest, const ImgIngredients *build);

/* The first few of @suspects, and how many more there are. */
char *img_ingredients_join_suspects(const ImgList *suspects);
