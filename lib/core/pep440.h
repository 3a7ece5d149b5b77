/* core/pep440.h: the versions of Python's packages, as PEP 440 orders them. Pure. */
#pragma once

#include <glib.h>

/* Whether @version meets all of @specifiers, such as ">=1.2, !=1.4.*". A pre-release counts like
 * any other, as it does for a package that is installed. What cannot be read is met. */
gboolean img_pep440_meets(const char *version, const char *specifiers);

/* Orders as strcmp() does. What cannot be read is older than all that can. */
int img_pep440_compare(const char *a, const char *b);

gboolean img_pep440_is_valid(const char *version);
