#include "engine/transfer.h"

#include "engine/wire.h"

gboolean img_transfer_load(ImgEngine *engine, ImgTask *task, ImgStream archive, GError **error)
{
    ImgRequest request = {"POST",
                          "/images/load?quiet=1",
                          {"Content-Type: application/x-tar"},
                          .stream = archive,
                          .length = -1};
    img_engine_bear_silence(engine, &request);
    return img_engine_follow(engine, task, &request, NULL, NULL, error);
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
