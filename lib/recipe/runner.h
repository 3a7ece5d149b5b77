/* recipe/runner.h: the instructions that run each component's script, with its packages and its
 * secrets. Private to this folder. */
#pragma once

#include "recipe/draft.h"
#include "recipe/install.h"

/* Follows one recipe's components, in their order. */
typedef struct {
    const ImgDraft *draft;
    const ImgRequested *requested;
    ImgList
        *asked; /* What the components so far have asked for, as far as it bears on later ones. */
    const ImgPackageStep *python;
    const ImgList *activation; /* As img_activation_words() gives them; may be NULL. */
} ImgRunner;

ImgRunner img_runner_start(const ImgDraft *draft, const ImgRequested *requested,
                           const ImgList *activation);
void img_runner_clear(ImgRunner *runner);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ImgRunner, img_runner_clear)

/* Adds the files of @install to @files, and what runs it to @text. Completes what @install is told.
 * Returns the package step that it has added to the recipe, if it is one. */
ImgPackageStep *img_runner_append(ImgRunner *runner, ImgInstall *install, ImgFileSet *files,
                                  GString *text);

/* Appends the flags of a RUN that give it the entry's secrets. */
void img_runner_mount_secrets(const ImgEntry *entry, gboolean required, GString *flags);
