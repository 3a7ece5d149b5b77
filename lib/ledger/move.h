/* ledger/move.h: a tag to be written. It is all that the ledger's rules ask of a registry. */
#pragma once

#include "ledger/ledger.h"

typedef struct {
    char *tag;
    char *source;     /* The build's or promo's tag whose image it is to name. */
    char *digest;     /* The source's image; NULL if @source must first be asked for. */
    gboolean movable; /* It is `latest` or <key>, and not a mark. */
} ImgTagMove;

/* Of ImgTagMove, in the order in which they must be written. */
GPtrArray *img_moves_new(void);

/* Adds a copy of @move. */
void img_moves_add(GPtrArray *moves, const ImgTagMove *move);

/* Adds a move of @tag, which is `latest` or <key>. It copies its arguments. */
void img_moves_point(GPtrArray *moves, const char *tag, const char *source, const char *digest);

/* Adds a new mark. It copies its arguments. */
void img_moves_mark(GPtrArray *moves, ImgMarkKind kind, const char *build, const char *hash,
                    const char *source, const char *digest);
