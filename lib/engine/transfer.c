#include "engine/transfer.h"

#include "core/text.h"
#include "engine/wire.h"

/* The containerd store says this as it says how far it is, and leaves an image that cannot run. */
static void find_failure(const json_t *message, void *failure)
{
    const char *text =
        img_text_or(img_json_text(message, "stream"), img_json_text(message, "status"));
    if (img_text_matches("Error unpacking image.*", text))
        img_text_assign(failure, text);
}

gboolean img_transfer_load(ImgEngine *engine, ImgTask *task, ImgStream archive, GError **error)
{
    ImgRequest request = img_engine_tar_request("POST", "/images/load?quiet=1", archive);
    img_engine_bear_silence(engine, &request);
    g_autofree char *failure = NULL;
    if (!img_engine_follow(engine, task, &request, find_failure, &failure, error))
        return FALSE;
    if (failure)
        return img_fail(error, IMG_ERROR_UNAVAILABLE, "%s", g_strchomp(failure));
    return TRUE;
}

gboolean img_transfer_save(ImgEngine *engine, ImgTask *task, const char *id, ImgStreamFunc take,
                           void *data, GError **error)
{
    g_autofree char *url = g_strconcat("/images/", id, "/get", NULL);
    ImgRequest request = {.url = url};
    img_engine_bear_silence(engine, &request);
    g_autoptr(ImgResponse) response = img_engine_open(engine, task, &request, error);
    if (!response)
        return FALSE;
    return take(img_engine_stream(response), data, error);
}
