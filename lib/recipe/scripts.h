/* recipe/scripts.h: the steps that run each component's script, with its packages and its secrets.
 * Private to this folder. */
#pragma once

#include "recipe/composer.h"
#include "recipe/install.h"

/* Follows one recipe's components, in their order. */
typedef struct {
    const ImgComposer *composer;
    const ImgRequested *requested;
    const ImgList *activation; /* As img_activation_words() gives them; may be NULL. */
    ImgList
        *asked; /* Empty at first: what the components so far ask for that bears on later ones. */
} ImgScripts;

/* Adds the files of @install to @files, and what runs it to @steps. Completes what @install is
 * told. Returns the package step that it has added to the recipe, or NULL if it is none. */
ImgPackageStep *img_scripts_add(ImgScripts *scripts, ImgInstall *install, ImgFileSet *files,
                                ImgSteps *steps);
