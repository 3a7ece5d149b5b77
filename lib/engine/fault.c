#include "engine/fault.h"

#include "core/text.h"
#include "core/units.h"
#include "http/retry.h"

/* Each engine has its own words around a status: "status: 502", "status code 502", and
 * "status from PUT request to URL: 502 Bad Gateway". */
#define STATUS                                                                                     \
    "(?i).*?(?:status(?: code)?:?|status from \\w+ request[^:]*:|error parsing HTTP) "             \
    "+([45][0-9][0-9])\\b.*"

static const struct {
    const char *pattern;
    ImgErrorCode code;
} PHRASES[] = {
    {"(?i).*(toomanyrequests|too many requests|rate exceeded|rate limit|throttl|bad gateway|"
     "service unavailable|internal server error).*",
     IMG_ERROR_TRANSIENT},
    {"(?i).*(denied|unauthorized|forbidden|no basic auth|authentication required|not allowed|"
     "unsupported|immutable|token has expired).*",
     IMG_ERROR_DENIED},
    {"(?i).*(manifest unknown|not found).*", IMG_ERROR_NOT_FOUND},
    {"(?i).*(time-?out|connection reset|broken pipe|EOF).*", IMG_ERROR_TRANSIENT},
};

ImgErrorCode img_fault_of_transfer(const char *message)
{
    /* A URL or a reference may hold any word. */
    g_autoptr(GRegex) address = g_regex_new("\\S*/\\S*[^\\s:]", G_REGEX_RAW, 0, NULL);
    g_autofree char *words = g_regex_replace_literal(address, message, -1, 0, "", 0, NULL);
    g_auto(GStrv) stated = img_text_capture(STATUS, words);
    int status = stated ? (int)img_units_number(stated[0], 0) : 0;
    if (img_retry_suits_status(status))
        return IMG_ERROR_TRANSIENT;
    if (status == 404)
        return IMG_ERROR_NOT_FOUND;
    if (status >= 401 && status <= 405)
        return IMG_ERROR_DENIED;
    for (gsize i = 0; i < G_N_ELEMENTS(PHRASES); i++) {
        if (img_text_matches(PHRASES[i].pattern, words))
            return PHRASES[i].code;
    }
    return IMG_ERROR_UNAVAILABLE;
}
