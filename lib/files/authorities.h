/* files/authorities.h: the certificate authorities that this machine trusts.
 *
 * A release runs on every distribution, so it cannot go by a path that a library was built with. */
#pragma once

#include <glib.h>

/* PEM text: @own, which may be NULL, then $SSL_CERT_FILE and the system's bundle. */
char *img_authorities_text(const char *own);

/* Borrowed: the folder of authorities under their hashed names. */
const char *img_authorities_folder(void);

/* The text of img_authorities_text() as a file in memory, for libraries that take only a path. */
typedef struct {
    int descriptor;
    char *path; /* NULL if there are no authorities. */
} ImgAuthorities;

ImgAuthorities *img_authorities_open(const char *own);
void img_authorities_close(ImgAuthorities *authorities); /* Accepts NULL. */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgAuthorities, img_authorities_close)
