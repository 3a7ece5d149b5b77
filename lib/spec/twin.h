/* spec/twin.h: the *twin* of an image that lacks a compiler or nvcc: the same system, CUDA and
 * components, as a devel image. The image's Python is lent to it, to compile packages. Pure. */
#pragma once

#include "spec/spec.h"

/* Whether @spec cannot compile for itself. */
gboolean img_twin_is_needed(const ImgSpec *spec);

/* The twin of @spec, which has no parent. @cuda, unless NULL, is the release of the image's base.
 */
ImgSpec *img_twin_new(const ImgWorkspace *workspace, const ImgSpec *spec, const char *cuda);
