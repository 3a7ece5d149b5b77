#include "remote/remote.h"

#include "core/text.h"
#include "core/units.h"
#include "oci/ref.h"
#include "remote/program.h"
#include "remote/ways.h"

/* A word that is only {command} becomes several. Within a word, as for `sh -c`, it is one line. */
static ImgList *fill_in(const ImgRemoteRun *run)
{
    g_autofree char *image = img_ref_format(run->repository, run->digest),
                    *line = img_list_for_shell(run->command);
    ImgList *words = img_list_new();
    img_list_each (run->test->command, written) {
        g_autoptr(GString) word = g_string_new(written);
        g_string_replace(word, "{command}", line, 0);
        g_string_replace(word, "{image}", image, 0);
        if (img_text_is(written, "{command}"))
            img_list_extend(words, run->command);
        else
            img_list_add(words, word->str);
    }
    return words;
}

static gboolean run_command(ImgTask *task, const ImgRemoteRun *run, GError **error)
{
    g_autoptr(ImgList) words = fill_in(run);
    ImgProgram program = {words,     run->folder, run->withheld, .take_output = run->take,
                          run->take, run->data};
    return img_program_run(task, &program, error);
}

gboolean img_remote_run(ImgTask *parent, const ImgRemoteRun *run, GError **error)
{
    g_autoptr(ImgTask) task = img_task_child(parent, NULL, run->test->timeout);
    g_autoptr(GError) cause = NULL, late = NULL;
    g_autofree char *state = NULL;
    if (run->test->reach == IMG_REACH_KUBERNETES)
        img_pod_run(task, run, &state, &cause);
    else if (run->test->reach == IMG_REACH_SLURM)
        img_slurm_run(task, run, &cause);
    else
        run_command(task, run, &cause);
    if (!cause)
        return TRUE;
    if (!img_task_check(parent, error))
        return FALSE;
    if (img_task_check(task, &late))
        return img_fail(error, IMG_ERROR_UNAVAILABLE, "%s", cause->message);
    g_autofree char *limit = img_units_duration(run->test->timeout);
    return img_fail(error, IMG_ERROR_TIMEOUT, "no answer within %s%s%s", limit, state ? ": " : "",
                    img_text_or(state, ""));
}
