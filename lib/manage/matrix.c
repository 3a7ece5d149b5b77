#include "manage/matrix.h"

/* Kubernetes allows an id 63 characters, with the stage and the hash. */
enum { STEM_LIMIT = 44, HASH_LENGTH = 8 };

static void job_free(ImgCiJob *job)
{
    g_free(job->id);
    img_array_free(job->command);
    g_free(job->script);
    g_free(job);
}

/* Kubernetes does not run a Job whose name it has, so that changes with what is published. */
static char *make_id(const ImgPlan *plan, gboolean on_gpu)
{
    g_autofree char *hash = img_canonical_hash(
        HASH_LENGTH, "[%s,%s,%s,?%l]", plan->spec->name, plan->run.key, plan->run.checks,
        plan->published ? plan->published->ledger->tags : NULL);
    g_autofree char *stem = g_strdelimit(g_strndup(plan->spec->name, STEM_LIMIT), "._", '-');
    return g_strjoin("-", on_gpu ? "test" : "build", stem, hash, NULL);
}

static ImgCiJob *add_job(GPtrArray *jobs, const ImgPlan *plan, gboolean on_gpu, ImgGpuPolicy gpu,
                         const char *workdir)
{
    ImgList *command = img_list_of("imgctl", "build", "--push");
    if (workdir)
        img_list_addf(command, "--directory=%s", workdir);
    if (gpu != IMG_GPU_OFF)
        img_list_add(command, on_gpu ? "--gpu=required" : "--gpu=auto");
    if (on_gpu)
        img_list_add(command, "--no-build");
    img_list_add(command, plan->spec->name);

    ImgCiJob *job = g_new(ImgCiJob, 1);
    *job = (ImgCiJob){make_id(plan, on_gpu),      plan->spec->name, on_gpu, NULL, command,
                      img_list_for_shell(command)};
    g_ptr_array_add(jobs, job);
    return job;
}

GPtrArray *img_matrix_jobs(const GPtrArray *plans, ImgGpuPolicy gpu, const char *workdir)
{
    GPtrArray *jobs = img_array_new(job_free);
    img_foreach (const ImgPlan *, plan, plans) {
        if (plan->error)
            continue;
        ImgAction action = plan->decision.action;
        gboolean needs_gpu = plan->run.needs_gpu && gpu != IMG_GPU_OFF && action != IMG_ACTION_NONE;
        const char *first = NULL;
        if (action == IMG_ACTION_BUILD || (action == IMG_ACTION_TEST && !needs_gpu) ||
            plan->decision.reason == IMG_REASON_UNPROMOTED)
            first = add_job(jobs, plan, FALSE, gpu, workdir)->id;
        if (needs_gpu)
            add_job(jobs, plan, TRUE, gpu, workdir)->after = first;
    }
    return jobs;
}
