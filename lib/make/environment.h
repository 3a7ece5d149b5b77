/* make/environment.h: the large packages of an entry's conda environment, which are known one by
 * one, so that a change to the environment installs only the others. That holds where no package
 * has a link script, which may read or write any file, and for packages that share no path. Private
 * to this folder. */
#pragma once

#include "make/builder.h"

typedef struct ImgEnvironment ImgEnvironment;

/* Borrows its arguments. Any other part than that environment has no such packages. */
ImgEnvironment *img_environment_new(const ImgTargetBuilder *builder, ImgTask *task,
                                    const ImgPart *part);
void img_environment_free(ImgEnvironment *environment);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgEnvironment, img_environment_free)

/* The pins of all but the known packages; NULL if none is known. It adds to @orders the file that
 * tells the part's script of those. */
ImgPackageSet *img_environment_leave_known(const ImgEnvironment *environment, ImgFileSet *orders);

/* @installed, which has the other packages, with the known ones. NULL if a whole install might give
 * anything else. */
ImgFileTree *img_environment_lay(const ImgEnvironment *environment, const ImgFileTree *installed);

/* Makes a stock of each large package in @tree, the whole environment, that has none. */
gboolean img_environment_stock(const ImgEnvironment *environment, const ImgFileTree *tree,
                               GError **error);

/* Has the stocks of its packages pushed with the image, although an earlier run, such as `lock`,
 * made them and the part. */
void img_environment_include_known(const ImgEnvironment *environment);
