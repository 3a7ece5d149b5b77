/* engine/terminal.h: a throwaway container that somebody types into. */
#pragma once

#include "engine/container.h"

typedef struct {
    guint rows, columns;
} ImgWindow;

typedef struct {
    int input; /* A descriptor, which is read to its end. */
    void (*show)(gboolean is_error, const char *bytes, gsize size);
    ImgWindow (*window)(void); /* NULL if there is no terminal. */
} ImgTerminal;

/* As img_container_run(). @network may be NULL for none, and "" for the engine's default. */
int img_terminal_run(ImgEngine *engine, ImgTask *task, const ImgContainer *container,
                     const char *network, const ImgTerminal *terminal, GError **error);
