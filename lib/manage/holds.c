#include "manage/holds.h"

#include "ledger/promote.h"

typedef struct {
    ImgSession *session;
    ImgTask *task;
    const char *name;
    char *held;
    GError *error;
} Question;

static void find_hold(gsize index, void *data)
{
    Question *question = (Question *)data + index;
    g_autoptr(ImgPublished) published =
        img_session_published(question->session, question->task, question->name, &question->error);
    const ImgBuild *held = published ? img_ledger_held(published->ledger, NULL) : NULL;
    if (held)
        question->held = g_strdup(held->id);
    if (img_error_is(question->error, IMG_ERROR_INVALID))
        g_clear_error(&question->error); /* Such a name cannot have been published. */
}

gboolean img_holds_find(ImgSession *session, ImgTask *task, ImgMap *holds, GError **error)
{
    const ImgWorkspace *workspace = session->workspace;
    if (!img_destination_is_set(workspace->settings))
        return TRUE;
    g_autoptr(ImgDestination) any = img_destination_new(workspace->settings, "any", error);
    if (!any)
        return FALSE;

    gsize count = workspace->catalog->names->len;
    g_autofree Question *questions = g_new(Question, count);
    for (gsize i = 0; i < count; i++)
        questions[i] = (Question){session, task, .name = workspace->catalog->names->pdata[i]};
    img_parallel(count, img_session_connections(session), find_hold, questions);

    g_autoptr(GError) first = NULL;
    for (gsize i = 0; i < count; i++) {
        img_map_set(holds, questions[i].name, questions[i].held);
        img_error_keep_first(&first, questions[i].error);
        g_free(questions[i].held);
    }
    if (first)
        return img_pass_on(error, first);
    return TRUE;
}
