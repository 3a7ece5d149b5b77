#include "registry/line.h"

#include "task/mutex.h"
#include "task/parallel.h"

struct ImgLine {
    ImgGate *gate;
    ImgMutex mutex;
    guint entered, running;
};

ImgLine *img_line_new(void)
{
    return img_new(ImgLine, .gate = img_gate_new(G_MAXUINT));
}

void img_line_free(ImgLine *line)
{
    img_gate_free(line->gate);
    g_free(line);
}

gboolean img_line_enter(ImgLine *line, ImgTask *task, ImgLineTurn *turn, GError **error)
{
    if (!img_gate_enter(line->gate, task, error))
        return FALSE;
    IMG_LOCKED(&line->mutex);
    *turn = (ImgLineTurn){++line->entered, ++line->running};
    return TRUE;
}

gboolean img_line_leave(ImgLine *line, const ImgLineTurn *turn, gboolean was_cut_off)
{
    IMG_LOCKED(&line->mutex);
    gboolean narrows = was_cut_off && (turn->company > 1 || line->entered > turn->number);
    if (narrows) {
        guint company = MAX(turn->company, line->running);
        img_gate_resize(line->gate, MIN(company, img_gate_size(line->gate)) / 2);
    }
    line->running--;
    img_gate_leave(line->gate);
    return narrows;
}
