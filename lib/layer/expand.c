#include "layer/expand.h"

#include <isa-l/igzip_lib.h>
#include <zstd.h>

struct ImgExpander {
    ImgStream blob;
    ZSTD_DCtx *zstd; /* NULL for gzip. */
    struct inflate_state gzip;
    gboolean has_ended;
    ZSTD_inBuffer input;
    guint8 bytes[1 << 18];
};

ImgExpander *img_expander_new(ImgCompression compression, ImgStream blob)
{
    ImgExpander *expander = g_new0(ImgExpander, 1);
    expander->blob = blob;
    expander->input.src = expander->bytes;
    expander->zstd = compression == IMG_ZSTD ? ZSTD_createDCtx() : NULL;
    isal_inflate_init(&expander->gzip);
    expander->gzip.crc_flag = ISAL_GZIP;
    return expander;
}

static gboolean step_zstd(ImgExpander *expander, ZSTD_outBuffer *output)
{
    size_t left = ZSTD_decompressStream(expander->zstd, output, &expander->input);
    expander->has_ended = left == 0;
    return !ZSTD_isError(left);
}

static gboolean step_gzip(ImgExpander *expander, ZSTD_outBuffer *output)
{
    struct inflate_state *state = &expander->gzip;
    state->next_in = expander->bytes + expander->input.pos;
    state->avail_in = expander->input.size - expander->input.pos;
    state->next_out = (guint8 *)output->dst + output->pos;
    state->avail_out = output->size - output->pos;
    int status = isal_inflate(state);
    expander->input.pos = expander->input.size - state->avail_in;
    output->pos = output->size - state->avail_out;
    expander->has_ended = state->block_state == ISAL_BLOCK_FINISH;
    return status == ISAL_DECOMP_OK;
}

static gssize read_expanded(void *source, void *buffer, gsize size, GError **error)
{
    ImgExpander *expander = source;
    ZSTD_outBuffer output = {buffer, size, 0};
    while (output.pos < size && !expander->has_ended) {
        if (expander->input.pos == expander->input.size) {
            ImgStream blob = expander->blob;
            gssize count = blob.read(blob.source, expander->bytes, sizeof expander->bytes, error);
            if (count < 0)
                return -1;
            expander->input = (ZSTD_inBuffer){expander->bytes, count, 0};
        }
        size_t before = output.pos;
        gboolean is_sound =
            expander->zstd ? step_zstd(expander, &output) : step_gzip(expander, &output);
        gboolean is_cut = expander->input.size == 0 && output.pos == before && !expander->has_ended;
        if (!is_sound || is_cut) {
            g_set_error(error, IMG_ERROR, IMG_ERROR_UNAVAILABLE, "a layer cannot be unpacked");
            return -1;
        }
    }
    return (gssize)output.pos;
}

ImgStream img_expander_stream(ImgExpander *expander)
{
    return (ImgStream){read_expanded, expander};
}

void img_expander_free(ImgExpander *expander)
{
    ZSTD_freeDCtx(expander->zstd);
    g_free(expander);
}
