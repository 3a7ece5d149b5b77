#include "core/text.h"
#include "remote/program.h"
#include "remote/ways.h"

enum { CANCEL_LIMIT_S = 30 };

/* --cleanenv would also drop the variable by which Slurm names the job's GPU. */
#define APPTAINER                                                                                  \
    "[ -z \"${CUDA_VISIBLE_DEVICES-}\" ] || "                                                      \
    "export APPTAINERENV_CUDA_VISIBLE_DEVICES=\"$CUDA_VISIBLE_DEVICES\"; exec apptainer \"$@\""

/* By default srun sends the whole environment to the node, with a CI job's secrets. */
static char *list_exported(void)
{
    g_auto(GStrv) names = g_listenv();
    g_autoptr(ImgList) kept = img_list_of("PATH");
    for (char **name = names; *name; name++) {
        if (img_text_matches("HOME|USER|LOGNAME|(ENROOT|APPTAINER)_\\w+", *name))
            img_list_add(kept, *name);
    }
    return img_list_join(kept, ",");
}

/* Every release of enroot takes a digest in the place of a tag; only new ones take it after an @.
 */
static void add_pyxis(ImgList *words, const ImgRemoteRun *run)
{
    const char *path = strchr(run->repository, '/');
    g_autofree char *host = g_strndup(run->repository, path - run->repository);
    img_list_addf(words, "--container-image=%s#%s:%s",
                  img_text_is(host, "docker.io") ? "registry-1.docker.io" : host, path + 1,
                  run->digest);
    img_list_add(words, "--no-container-mount-home");
}

/* Each build is run once, and its copy in the cache would fill the user's home. */
static void add_apptainer(ImgList *words, const ImgRemoteRun *run)
{
    g_autoptr(ImgList) start = img_list_of("/bin/sh", "-c", (APPTAINER), "sh", "exec", "--nv",
                                           "--cleanenv", "--contain", "--disable-cache");
    img_list_extend(words, start);
    img_list_add(words, run->plain_http ? "--no-https" : NULL);
    img_list_extend(words, run->test->slurm.runtime_args);
    img_list_addf(words, "docker://%s@%s", run->repository, run->digest);
}

static void pass_over(G_GNUC_UNUSED const char *line, G_GNUC_UNUSED void *data) {}

/* srun takes its job with it, unless it had to be killed. */
static void cancel_job(const char *name)
{
    g_autoptr(ImgTask) task = img_task_child(NULL, NULL, CANCEL_LIMIT_S);
    g_autoptr(ImgList) words = img_list_of("scancel");
    img_list_addf(words, "--name=%s", name);
    img_program_run(task, &(ImgProgram){words, .take_output = pass_over, pass_over, NULL}, NULL);
}

gboolean img_slurm_run(ImgTask *task, const ImgRemoteRun *run, GError **error)
{
    g_autofree char *name = img_remote_new_name(), *exported = list_exported();
    g_autoptr(ImgList) words = img_list_of("srun", "--nodes=1", "--ntasks=1", "--chdir=/tmp");
    if (run->test->timeout > 0)
        img_list_addf(words, "--time=%" G_GINT64_FORMAT, (run->test->timeout + 59) / 60);
    img_list_addf(words, "--export=%s", exported);
    img_list_extend(words, run->test->slurm.args);
    img_list_addf(words, "--job-name=%s", name);
    if (run->test->slurm.runtime == IMG_SLURM_PYXIS)
        add_pyxis(words, run);
    else
        add_apptainer(words, run);
    img_list_extend(words, run->command);

    /* Within an allocation, srun would make a step of that, on whatever machine it has. */
    g_autoptr(ImgList) withheld = img_list_copy(run->withheld);
    g_auto(GStrv) names = g_listenv();
    for (char **each = names; g_getenv("SLURM_JOB_ID") && *each; each++) {
        if (img_text_matches("SLURM_(?!CONF|JWT|CLUSTERS|ACCOUNT|QOS).*", *each))
            img_list_add(withheld, *each);
    }
    ImgProgram srun = {words,     run->folder, withheld, .take_output = run->take,
                       run->take, run->data};
    if (img_program_run(task, &srun, error))
        return TRUE;
    cancel_job(name);
    return FALSE;
}
