#include "verify/here.h"

#include "core/text.h"
#include "spec/machines.h"
#include "task/process.h"
#include "verify/batch.h"
#include "verify/probe.h"

/* The probe's own helper is written beside it. */
static gboolean run_probe(ImgTask *task, const char *folder, GString *output, GError **error)
{
    g_autoptr(GBytes) probe = img_probe_for_processor(NULL, error);
    g_autofree char *path = g_build_filename(folder, "imgprobe", NULL),
                    *work = g_strconcat("IMGCTL_WORK=", folder, NULL);
    if (!probe || !g_file_set_contents_full(path, g_bytes_get_data(probe, NULL),
                                            (gssize)g_bytes_get_size(probe),
                                            G_FILE_SET_CONTENTS_NONE, 0700, error))
        return FALSE;
    const char *command[] = {"env", "-uIMGCTL_REPORT", work, path, "tester", IMG_TESTER_ID, NULL};
    int status = 0;
    return img_process_run(task, command, "", output, &status, error);
}

ImgMachine *img_here_describe(ImgTask *task, const ImgWorkspace *workspace, GError **error)
{
    g_autoptr(ImgScratch) scratch = img_scratch_new(error);
    g_autoptr(GString) output = g_string_new(NULL);
    if (!scratch || !run_probe(task, scratch->path, output, error))
        return NULL;
    g_autoptr(ImgReport) report = img_report_new();
    g_autoptr(ImgList) lines = img_list_split(output->str, "\n");
    img_list_each (lines, line)
        img_report_take(report, line);
    const ImgMap *facts = report->facts;
    if (!img_map_get(facts, "gpu"))
        return img_fail_null(error, IMG_ERROR_UNAVAILABLE, "CUDA finds no GPU on this machine");

    ImgSeenGpu seen = {img_map_get(facts, "arch"), img_map_get(facts, "driver-release"),
                       img_map_get(facts, "driver-cuda")};
    ImgMachine *machine = img_machine_new(img_map_get(facts, "gpu"));
    machine->arch = g_strdup(seen.arch);
    machine->driver = g_strdup(img_machine_driver_like(workspace, &seen));
    return machine;
}
