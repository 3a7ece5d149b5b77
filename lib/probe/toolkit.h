/* probe/toolkit.h: the image's CUDA toolkit and compilers, as its user finds them. */
#pragma once

#include "probe/paths.h"

/* NULL if there is none. A conda prefix may hold nvcc only because a framework needs the tools
 * beside it; that one counts only if the image's name promises CUDA. */
const char *img_toolkit_nvcc(void);

/* The conda prefix that holds the image's nvcc, or NULL. */
const char *img_toolkit_conda(void);

/* Such as "12.4"; NULL if @nvcc does not say. */
const char *img_toolkit_nvcc_version(const char *nvcc);

/* The release of the toolkit, or of the run-time if there is no nvcc; NULL if nothing says. */
const char *img_toolkit_release(void);

/* The toolkit's release with its patch number, which neither nvcc nor the run-time knows; NULL if
 * nothing states it. */
const char *img_toolkit_stated_release(void);

/* The C++ compiler, or NULL. */
const char *img_toolkit_cxx(void);

/* The number that a header gives a macro, as text; or NULL. */
const char *img_toolkit_macro(const char *header, const char *name);

/* What follows ".so." in a library's real name; "" if nothing does. */
const char *img_toolkit_file_version(const char *library);

/* Reports a failure unless @found is a release of @want, which may be NULL. */
gboolean img_toolkit_want(const char *what, const char *want, const char *found, const char *file);

/* Says why a check that needs nvcc cannot go on, if it cannot. */
gboolean img_toolkit_need_nvcc(void);
