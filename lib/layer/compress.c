#include "layer/compress.h"

#include "task/parallel.h"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <zstd.h>

/* A change to any of these changes the digest of every layer that is not found by its diff id. */
enum {
    GZIP_BLOCK = 1 << 20,
    GZIP_LEVEL = 2,
    ZSTD_LEVEL = 3,
    ZSTD_WINDOW_LOG = 25,
    ZSTD_JOB = 4 << 20,
};

enum { BLOCKS_PER_THREAD = 2 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZSTD_CCtx, ZSTD_freeCCtx)

gint64 img_compress_bound(gint64 size)
{
    return size + size / 128 + 4096;
}

typedef struct {
    struct isal_zstream stream;
    guint8 tables[ISAL_DEF_LVL2_DEFAULT];
    guint8 in[GZIP_BLOCK], out[GZIP_BLOCK + GZIP_BLOCK / 128];
    gssize size;
    int status;
} Block;

/* Each block stands alone and ends on a byte, so that they can simply be joined. */
static void deflate_block(gsize index, void *blocks)
{
    Block *block = (Block *)blocks + index;
    struct isal_zstream *stream = &block->stream;
    isal_deflate_stateless_init(stream);
    stream->level = GZIP_LEVEL;
    stream->level_buf = block->tables;
    stream->level_buf_size = sizeof block->tables;
    stream->flush = FULL_FLUSH;
    stream->next_in = block->in;
    stream->avail_in = block->size;
    stream->next_out = block->out;
    stream->avail_out = sizeof block->out;
    block->status = isal_deflate_stateless(stream);
}

/* Returns how many of the @count blocks it filled, or -1. */
static gssize fill_blocks(const ImgCompress *job, Block *blocks, gsize count, guint32 *crc,
                          GError **error)
{
    for (gsize i = 0; i < count; i++) {
        blocks[i].size = job->input.read(job->input.source, blocks[i].in, GZIP_BLOCK, error);
        if (blocks[i].size <= 0)
            return blocks[i].size < 0 ? -1 : (gssize)i;
        *crc = crc32_gzip_refl(*crc, blocks[i].in, blocks[i].size);
    }
    return (gssize)count;
}

static gboolean write_blocks(const ImgCompress *job, const Block *blocks, gsize count,
                             GError **error)
{
    for (gsize i = 0; i < count; i++) {
        if (blocks[i].status != COMP_OK)
            return img_fail(error, IMG_ERROR_UNAVAILABLE, "ISA-L fails with %d", blocks[i].status);
        if (!job->write(blocks[i].out, blocks[i].stream.total_out, job->data, error))
            return FALSE;
    }
    return TRUE;
}

/* One member of gzip, since not every reader goes on to a second. */
static gboolean run_gzip(ImgTask *task, const ImgCompress *job, GError **error)
{
    static const guint8 header[] = {0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff};
    static const guint8 last_block[] = {1, 0, 0, 0xff, 0xff};
    if (!job->write(header, sizeof header, job->data, error))
        return FALSE;
    gsize room = MIN(job->threads * BLOCKS_PER_THREAD, job->size / GZIP_BLOCK + 1);
    g_autofree Block *blocks = g_new0(Block, room);
    guint32 crc = 0;
    for (gssize count; (count = fill_blocks(job, blocks, room, &crc, error)) != 0;) {
        if (count < 0 || !img_task_check(task, error))
            return FALSE;
        img_parallel(count, job->threads, deflate_block, blocks);
        if (!write_blocks(job, blocks, count, error))
            return FALSE;
    }

    guint32 trailer[] = {GUINT32_TO_LE(crc), GUINT32_TO_LE((guint32)job->size)};
    if (!job->write(last_block, sizeof last_block, job->data, error))
        return FALSE;
    return job->write(trailer, sizeof trailer, job->data, error);
}

/* An empty @input ends the frame. */
static gboolean feed_zstd(const ImgCompress *job, ZSTD_CCtx *context, ZSTD_inBuffer input,
                          GError **error)
{
    char buffer[1 << 17];
    size_t left = 0;
    do {
        ZSTD_outBuffer output = {buffer, sizeof buffer, 0};
        left = ZSTD_compressStream2(context, &output, &input,
                                    input.size > 0 ? ZSTD_e_continue : ZSTD_e_end);
        if (ZSTD_isError(left))
            return img_fail(error, IMG_ERROR_UNAVAILABLE, "zstd: %s", ZSTD_getErrorName(left));
        if (!job->write(buffer, output.pos, job->data, error))
            return FALSE;
    } while (input.size > 0 ? input.pos < input.size : left > 0);
    return TRUE;
}

/* CUDA's libraries hold the same kernels for one GPU after another, which a long window finds. */
static gboolean run_zstd(ImgTask *task, const ImgCompress *job, GError **error)
{
    g_autoptr(ZSTD_CCtx) context = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, ZSTD_LEVEL);
    ZSTD_CCtx_setParameter(context, ZSTD_c_enableLongDistanceMatching, 1);
    ZSTD_CCtx_setParameter(context, ZSTD_c_windowLog, ZSTD_WINDOW_LOG);
    ZSTD_CCtx_setParameter(context, ZSTD_c_nbWorkers, (int)job->threads);
    ZSTD_CCtx_setParameter(context, ZSTD_c_jobSize, ZSTD_JOB);
    ZSTD_CCtx_setPledgedSrcSize(context, job->size);
    char buffer[1 << 17];
    gssize count = 0;
    do {
        count = job->input.read(job->input.source, buffer, sizeof buffer, error);
        if (count < 0 || !img_task_check(task, error))
            return FALSE;
        if (!feed_zstd(job, context, (ZSTD_inBuffer){buffer, count, 0}, error))
            return FALSE;
    } while (count > 0);
    return TRUE;
}

gboolean img_compress_run(ImgTask *task, const ImgCompress *job, GError **error)
{
    return job->compression == IMG_ZSTD ? run_zstd(task, job, error) : run_gzip(task, job, error);
}
