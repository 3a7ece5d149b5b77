/* recipe/stockkeys.h: the keys of what is kept as known layers. Each is a hash of just what can
 * change that, so images share it whatever else they hold. Pure. */
#pragma once

#include "recipe/recipe.h"

/* Of the draft without its trailing parts. NULL unless the lock fixes all that this holds. */
char *img_stock_key_of_draft(const ImgRecipe *recipe, const ImgSpec *spec);

/* Of the packages of @step that are known one by one: the entry's wheels, and conda's in the
 * entry's environment. Each key -> its ImgPackagePin, borrowed, in the order of the pins. */
ImgMap *img_stock_keys_of_packages(const ImgRecipe *recipe, const ImgSpec *spec,
                                   const ImgPackageStep *step);

/* The @key of a wheel of @step, on an image with @variables, each NAME=VALUE, and with files of
 * pip's that @settings stand for. It is another if those have more to say than the recipe knows. */
char *img_stock_key_amid(const char *key, const ImgPackageStep *step, const ImgList *variables,
                         const ImgList *settings);

/* Every key that an image of @recipe may use, those of its parts too. */
ImgList *img_stock_keys(const ImgRecipe *recipe, const ImgSpec *spec);

/* Borrowed: what the script of @step is told under @name, such as PREFIX; or NULL. */
const char *img_package_step_setting(const ImgPackageStep *step, const char *name);
