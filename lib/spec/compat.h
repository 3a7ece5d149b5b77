/* spec/compat.h: whether the parts of a spec can work together, by images/cuda.tsv. */
#pragma once

#include "spec/spec.h"

/* Adds what cannot work as errors, and what sources disagree on as warnings. */
void img_compat_check(ImgSpec *spec, const ImgWorkspace *workspace);

/* The compiler that nvcc will use: "gcc" or "clang". Its @version is borrowed, and is NULL if that
 * is the distribution's own gcc. */
const char *img_compat_host_compiler(const ImgSpec *spec, const char **version);

/* The rule for a version of cuDNN, which may only be known once the base is. Accepts NULL. */
void img_compat_check_cudnn(const ImgSpec *spec, const ImgWorkspace *workspace, const char *cudnn,
                            GPtrArray *problems);

/* Whether its entry allows a compiler that nvcc would refuse, and its nvcc can be told to take it.
 */
gboolean img_compat_excuses_compiler(const ImgSpec *spec);
