#include "engine/fault.h"

#include "core/secrets.h"
#include "core/text.h"
#include "core/units.h"
#include "http/retry.h"

/* Each engine has its own words around a status: "status: 502", "status code 502", and
 * "status from PUT request to URL: 502 Bad Gateway". */
#define STATUS                                                                                     \
    "(?i).*?(?:status(?: code)?:?|status from \\w+ request[^:]*:|error parsing HTTP) "             \
    "+([45][0-9][0-9])\\b.*"

static const char *const FAULTS[] = {
    [IMG_FAULT_DISK_FULL] = "no space left on device",
    [IMG_FAULT_DISK_FULL_INSIDE] = "No space left on device",
    [IMG_FAULT_NO_BRIDGE_NETWORK] = "network bridge not found",
    [IMG_FAULT_NO_BUILDKIT] = ("(?i)^[^\\n]*(failed to read downloaded context|"
                               "buildkit[^\\n]* not (supported|enabled))"),
    [IMG_FAULT_NO_BUILDKIT_SESSION] = "no active session",
    [IMG_FAULT_STEP_ABANDONED] = "context canceled",
    [IMG_FAULT_CACHE_REMOVED] = "^[^\\n]*unable to find image \"sha256:[0-9a-f]+\"",
    [IMG_FAULT_IMAGE_REMOVED] = "^[^\\n]*No such image",
    [IMG_FAULT_BROKEN_DOWNLOAD] =
        ("(?i)(temporary failure (resolving|in name resolution)|connection (timed out|reset)|"
         "operation too slow|timeout was reached|(error:?|http) +(429|50[234])\\b|"
         "\\b50[234] +(bad gateway|service unavailable|gateway time)|hash sum mismatch|"
         "file has unexpected size|mirror sync in progress)"),
    [IMG_FAULT_MIRROR_SYNCING] = "Mirror sync in progress\\?|Hash Sum mismatch",
    [IMG_FAULT_COPY_SOURCE_MISSING] = "failed to compute cache key|COPY failed",
    [IMG_FAULT_USER_MISSING] = "unable to find (user|group)|no matching entries in (passwd|group)",
    [IMG_FAULT_PROGRAM_MISSING] = IMG_NO_PROGRAM,
    [IMG_FAULT_FOREIGN_PROGRAM] = "exec format error",
    [IMG_FAULT_REQUIREMENT_UNMET] = "requirement error: unsatisfied condition",
    [IMG_FAULT_BEING_REMOVED] = "in progress",
};

static const struct {
    const char *pattern;
    ImgErrorCode code;
} REFUSALS[] = {
    {"(?i)(toomanyrequests|too many requests|rate exceeded|rate limit|throttl|bad gateway|"
     "service unavailable|internal server error)",
     IMG_ERROR_TRANSIENT},
    {"(?i)(denied|unauthorized|forbidden|no basic auth|authentication required|not allowed|"
     "unsupported|immutable|token has expired)",
     IMG_ERROR_DENIED},
    {"(?i)(manifest unknown|not found)", IMG_ERROR_NOT_FOUND},
    {"(?i)(time-?out|connection reset|broken pipe|EOF)", IMG_ERROR_TRANSIENT},
};

gboolean img_fault_is(ImgFault fault, const char *text)
{
    return img_text_has(FAULTS[fault], text);
}

char *img_fault_exit_code(const char *text)
{
    g_auto(GStrv) found =
        img_text_capture(".*(?:non-zero code|exit code|exit status):? ([0-9]+)\\s*", text);
    return found ? g_strdup(found[0]) : NULL;
}

void img_fault_report(GError **error, ImgErrorCode code, const char *said)
{
    g_autofree char *message = img_secrets_hide(said);
    if (img_fault_is(IMG_FAULT_DISK_FULL, message))
        g_set_error(error, IMG_ERROR, IMG_ERROR_UNAVAILABLE,
                    "the engine's disk is full (try 'imgctl prune'): %s", message);
    else if (img_fault_is(IMG_FAULT_NO_BRIDGE_NETWORK, message))
        g_set_error(
            error, IMG_ERROR, IMG_ERROR_UNAVAILABLE,
            "this engine has no bridge network; set `build: {network: host}` in the catalog");
    else if (img_fault_is(IMG_FAULT_NO_BUILDKIT_SESSION, message))
        g_set_error(error, IMG_ERROR, code,
                    "%s; BuildKit cannot log in to fetch an image that the engine lacks: pull it "
                    "first, or set `build: {builder: classic}`",
                    message);
    else
        g_set_error_literal(error, IMG_ERROR, code, message);
}

static ImgErrorCode read_refusal(const char *message)
{
    /* A URL or a reference may hold any word. */
    g_autofree char *words = img_text_remove("\\S*/\\S*[^\\s:]", message);
    g_auto(GStrv) stated = img_text_capture(STATUS, words);
    int status = stated ? (int)img_units_number(stated[0], 0) : 0;
    if (img_retry_suits_status(status))
        return IMG_ERROR_TRANSIENT;
    if (status == 404)
        return IMG_ERROR_NOT_FOUND;
    if (status >= 401 && status <= 405)
        return IMG_ERROR_DENIED;
    for (gsize i = 0; i < G_N_ELEMENTS(REFUSALS); i++) {
        if (img_text_has(REFUSALS[i].pattern, words))
            return REFUSALS[i].code;
    }
    return IMG_ERROR_UNAVAILABLE;
}

ImgErrorCode img_fault_of_transfer(const GError *failure)
{
    /* The engine's 404 to a pull also stands for "no read access", which is not "gone". */
    if (img_error_is(failure, IMG_ERROR_NOT_FOUND) && strstr(failure->message, "denied"))
        return IMG_ERROR_DENIED;
    if (img_error_is(failure, IMG_ERROR_FAILED))
        return read_refusal(failure->message);
    return (ImgErrorCode)failure->code;
}
