/* core/error.h: the one error domain. A code decides both retrying and the exit status. */
#pragma once

#include "core/new.h"

#define IMG_ERROR (img_error_quark())
GQuark img_error_quark(void);

typedef enum {
    IMG_ERROR_INVALID,     /* The command, a name or a file is wrong. */
    IMG_ERROR_NOT_FOUND,   /* The server answered, and does not have it. */
    IMG_ERROR_FAILED,      /* A build, check or copy failed. */
    IMG_ERROR_TIMEOUT,     /* A time limit passed. */
    IMG_ERROR_UNAVAILABLE, /* An engine, registry, disk or GPU cannot be used. */
    IMG_ERROR_TRANSIENT,   /* Something cannot be used now, but trying again may help. */
    IMG_ERROR_DENIED,      /* A server refuses us. */
    IMG_ERROR_CANCELLED,
    IMG_ERROR_NO_PLATFORM,      /* A kind of INVALID: an image is not made for the platform. */
    IMG_ERROR_NOT_REPRODUCIBLE, /* A kind of INVALID: a git revision's files cannot be had here. */
    IMG_ERROR_ENTRY_PACKAGES,   /* A kind of FAILED: the step for an entry's own packages has. */
    IMG_ERROR_PACKAGE_CONFLICT, /* A kind of INVALID: a solver found no packages that suit. */
    IMG_ERROR_PACKAGE_SERVER,   /* A kind of UNAVAILABLE: a package server cannot be used. */
} ImgErrorCode;

typedef enum {
    IMG_STATUS_OK = 0,
    IMG_STATUS_FAILED = 1,
    IMG_STATUS_WRONG = 2,
    IMG_STATUS_UNAVAILABLE = 3,
    IMG_STATUS_CANCELLED = 130,
} ImgStatus;

/* Sets @error, and yields FALSE, or NULL, for the failing function to return. */
#define img_fail(error, code, ...) (g_set_error(error, IMG_ERROR, code, __VA_ARGS__), FALSE)
#define img_fail_null(error, code, ...) (g_set_error(error, IMG_ERROR, code, __VA_ARGS__), NULL)

/* Moves the GError in the variable @cause into @error, and yields FALSE, or NULL. */
#define img_pass_on(error, cause) (g_propagate_error(error, g_steal_pointer(&(cause))), FALSE)
#define img_pass_on_null(error, cause) (g_propagate_error(error, g_steal_pointer(&(cause))), NULL)

/* Whether @error, which may be NULL, has @code or a kind of it. */
gboolean img_error_is(const GError *error, ImgErrorCode code);

/* Whether a registry's answer may mean that it lacks the thing: Artifactory says that with a 403.
 * For lookups of what need not be there. Accepts NULL. */
gboolean img_error_may_be_absence(const GError *error);

/* Fails with a copy of @kept, unless that is NULL. */
gboolean img_error_pass_copy(const GError *kept, GError **error);

/* A copy, or NULL for NULL. */
GError *img_error_copy(const GError *error);

/* NULL is success. Errors of GLib's own domains count as wrong input, except a full disk. */
ImgStatus img_error_status(const GError *error);

/* The status of two pieces of work: a cancellation, else the lowest that is not 0. */
ImgStatus img_status_combine(ImgStatus a, ImgStatus b);

/* Makes @error IMG_ERROR_UNAVAILABLE, for work whose failure says nothing of the image or the
 * catalog. A cancellation stays one. */
void img_error_blame_host(GError *error);

/* Adds text to the end of *@error's message, if there is one. */
void img_error_append(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Takes @another, which may be NULL, and keeps it in *@first if that is empty. */
void img_error_keep_first(GError **first, GError *another);
