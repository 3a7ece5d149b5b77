#include "core/error.h"

/* G_DEFINE_QUARK would keep it in a variable that threads race to set. */
GQuark img_error_quark(void)
{
    return g_quark_from_static_string("img_error");
}

static ImgErrorCode broader_code(const GError *error)
{
    switch (error->code) {
    case IMG_ERROR_NO_PLATFORM:
    case IMG_ERROR_NOT_REPRODUCIBLE:
    case IMG_ERROR_PACKAGE_CONFLICT:
        return IMG_ERROR_INVALID;
    case IMG_ERROR_ENTRY_PACKAGES:
        return IMG_ERROR_FAILED;
    case IMG_ERROR_PACKAGE_SERVER:
        return IMG_ERROR_UNAVAILABLE;
    default:
        return (ImgErrorCode)error->code;
    }
}

gboolean img_error_is(const GError *error, ImgErrorCode code)
{
    if (!error || error->domain != IMG_ERROR)
        return FALSE;
    return error->code == (int)code || broader_code(error) == code;
}

gboolean img_error_may_be_absence(const GError *error)
{
    return img_error_is(error, IMG_ERROR_NOT_FOUND) || img_error_is(error, IMG_ERROR_DENIED);
}

gboolean img_error_pass_copy(const GError *kept, GError **error)
{
    if (kept)
        g_propagate_error(error, g_error_copy(kept));
    return !kept;
}

GError *img_error_copy(const GError *error)
{
    return error ? g_error_copy(error) : NULL;
}

ImgStatus img_error_status(const GError *error)
{
    if (!error)
        return IMG_STATUS_OK;
    if (g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_NOSPC))
        return IMG_STATUS_UNAVAILABLE;
    if (error->domain != IMG_ERROR)
        return IMG_STATUS_WRONG;
    switch (broader_code(error)) {
    case IMG_ERROR_INVALID:
    case IMG_ERROR_NOT_FOUND:
        return IMG_STATUS_WRONG;
    case IMG_ERROR_FAILED:
    case IMG_ERROR_TIMEOUT:
        return IMG_STATUS_FAILED;
    case IMG_ERROR_CANCELLED:
        return IMG_STATUS_CANCELLED;
    default:
        return IMG_STATUS_UNAVAILABLE;
    }
}

ImgStatus img_status_combine(ImgStatus a, ImgStatus b)
{
    if (a == IMG_STATUS_CANCELLED || b == IMG_STATUS_CANCELLED)
        return IMG_STATUS_CANCELLED;
    return a == IMG_STATUS_OK || b == IMG_STATUS_OK ? MAX(a, b) : MIN(a, b);
}

void img_error_append(GError **error, const char *format, ...)
{
    if (!error || !*error)
        return;
    GString *message = g_string_new((*error)->message);
    va_list args;
    va_start(args, format);
    g_string_append_vprintf(message, format, args);
    va_end(args);
    g_free((*error)->message);
    (*error)->message = g_string_free(message, FALSE);
}

void img_error_keep_first(GError **first, GError *another)
{
    if (*first)
        g_clear_error(&another);
    else
        *first = another;
}

void img_error_blame_host(GError *error)
{
    if (img_error_status(error) >= IMG_STATUS_UNAVAILABLE)
        return;
    error->domain = IMG_ERROR;
    error->code = IMG_ERROR_UNAVAILABLE;
}
