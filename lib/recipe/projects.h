/* recipe/projects.h: what the steps for conda and pip are given of an entry's project files and of
 * its `compile`. Private to this folder. */
#pragma once

#include "recipe/composer.h"

/* Whether the pip step has a project file to read, or something to compile. */
gboolean img_projects_reach_pip(const ImgRequested *requested);

/* Adds to @meaning what of all that decides the pip step's packages. */
void img_projects_describe(const ImgRequested *requested, ImgList *meaning);

/* Adds to @given, the folder of @step, what that needs of @project, which may be NULL. A step that
 * is locked reads no project file, and so an edit that moves none of its packages keeps the key. */
void img_projects_give(const ImgRequested *requested, const ImgProject *project,
                       const ImgPackageStep *step, ImgFileSet *given);

/* Fills in what the recipe says about them. */
void img_projects_note(const ImgComposer *composer, const ImgRequested *requested);
