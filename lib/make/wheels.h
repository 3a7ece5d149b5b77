/* make/wheels.h: laying an entry's locked wheels over its foundation. Each is installed once, by
 * itself, and known from then on. Private to this folder. */
#pragma once

#include "make/wheelstocks.h"

typedef struct {
    ImgFileTree *tree; /* The foundation, with the wheels that could be laid. */
    GPtrArray *stocks; /* Of ImgStock, borrowed: those wheels. */
    /* The pip step must run on that, for what is no wheel, replaces a package, shares a path with
     * another or did not install. It is given these pins, or NULL for all that it would be. */
    gboolean needs_step;
    ImgPackageSet *rest;
} ImgLaid;

/* Fills the zeroed @laid so that the pip step installs just the wheels that replace a package of
 * the foundation. If there are any, that is best done first: it changes the layers under all
 * others. */
void img_wheels_choose_first(const ImgWheelSite *site, ImgLaid *laid);

/* Fills the zeroed @laid. */
gboolean img_wheels_lay(const ImgWheelSite *site, ImgLaid *laid, GError **error);

/* Fills the zeroed @laid so that the pip step installs everything. */
void img_wheels_leave(const ImgWheelSite *site, ImgLaid *laid);

/* Whether, in the tree @after the pip step, another package has taken a file of a laid wheel. One
 * call of pip for both might have decided otherwise. */
gboolean img_laid_has_lost(const ImgLaid *laid, const ImgFileTree *after);

void img_laid_clear(ImgLaid *laid);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ImgLaid, img_laid_clear)
