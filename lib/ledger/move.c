#include "ledger/move.h"

static void move_free(ImgTagMove *move)
{
    g_free(move->tag);
    g_free(move->source);
    g_free(move->digest);
    g_free(move);
}

GPtrArray *img_moves_new(void)
{
    return img_array_new(move_free);
}

static void add(GPtrArray *moves, const char *tag, const char *source, const char *digest,
                gboolean movable)
{
    ImgTagMove *move =
        img_new(ImgTagMove, g_strdup(tag), g_strdup(source), g_strdup(digest), movable);
    g_ptr_array_add(moves, move);
}

void img_moves_add(GPtrArray *moves, const ImgTagMove *move)
{
    add(moves, move->tag, move->source, move->digest, move->movable);
}

void img_moves_point(GPtrArray *moves, const char *tag, const char *source, const char *digest)
{
    add(moves, tag, source, digest, TRUE);
}

void img_moves_mark(GPtrArray *moves, ImgMarkKind kind, const char *build, const char *hash,
                    const char *source, const char *digest)
{
    g_autofree char *tag = img_mark_format(kind, build, hash);
    add(moves, tag, source, digest, FALSE);
}
