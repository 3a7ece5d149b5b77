/* The rollbacks that are in force, for `status`. */
#include "manage/manage.h"
#include "pipeline/promotion.h"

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
    g_autoptr(ImgShelf) shelf =
        img_session_shelf(question->session, question->task, question->name, &question->error);
    if (shelf)
        question->held = g_strdup(img_json_text(img_promotion_held(shelf, NULL), "build"));
    if (img_error_is(question->error, IMG_ERROR_INVALID))
        g_clear_error(&question->error); /* Such a name cannot have been published. */
}

gboolean img_manage_holds(ImgSession *session, ImgTask *task, json_t *result, GError **error)
{
    json_t *holds = img_json_ensure(result, "holds", json_array);
    if (!img_shelf_is_configured(session->workspace))
        return TRUE;
    g_autoptr(GArray) questions = g_array_new(FALSE, FALSE, sizeof(Question));
    img_json_each_member (session->workspace->catalog->entries, name, entry) {
        Question question = {session, task, .name = name};
        g_array_append_val(questions, question);
    }
    g_autoptr(ImgShelf) any = img_shelf_new(session->workspace, "any", error);
    if (!any)
        return FALSE;
    img_parallel(questions->len, img_registry_connections(session->registry, any->repository),
                 find_hold, questions->data);
    g_autoptr(GError) first = NULL;
    for (guint i = 0; i < questions->len; i++) {
        Question *question = &g_array_index(questions, Question, i);
        if (question->held)
            json_array_append_new(
                holds, json_pack("{ss ss}", "name", question->name, "held", question->held));
        img_error_keep_first(&first, question->error);
        g_free(question->held);
    }
    return !first || img_pass_on(error, first);
}
