/* What only a framework's own Python can tell. Each has a script in images/checks/frameworks, named
 * check_<package>.py, which says what it found; what takes the whole image to judge is judged here.
 */
#include "core/version.h"
#include "probe/caller.h"
#include "probe/checks/checks.h"
#include "probe/fleet.h"
#include "probe/tester.h"
#include "probe/toolkit.h"

#define OLDEST_PYTHON "3.6"

typedef struct {
    const char *name;
    ImgPython *python;
    ImgProcess *process;
} Run;

static void run_free(gpointer data)
{
    Run *run = data;
    img_process_free(run->process);
    g_free(run);
}

static gboolean has_package(const ImgPython *python, const char *name)
{
    img_foreach (const char *, site, python->sites) {
        if (img_path_first(site, img_format("/%s/*.py", name)))
            return TRUE;
    }
    return FALSE;
}

/* A package may come in a distribution of another name, as Triton does in pytorch-triton. */
static gboolean is_dependency(const ImgPython *python, const char *name)
{
    const ImgDistribution *owner = img_python_owner(python, name);
    return owner && owner->is_dependency && !owner->is_asked;
}

static void add_runs(const ImgImage *image, ImgPython *python, const char *stage, GPtrArray *runs)
{
    g_autoptr(GPtrArray) scripts = img_path_glob(IMG_PROBE_HOME, "/checks/frameworks/check_*.py");
    img_foreach (const char *, script, python->version ? scripts : NULL) {
        const char *name = img_group(".*/check_(.*)\\.py", script, 0);
        if (!has_package(python, name))
            continue;
        if (img_version_compare(python->version, OLDEST_PYTHON) < 0) {
            img_say_warned(
                img_format("%s was not examined, since that needs Python " OLDEST_PYTHON, name),
                python->program, NULL, NULL);
            continue;
        }
        Run *run = img_new(Run, name, python,
                           img_process_new(image->seconds, python->program, script, stage, NULL));
        img_process_set(run->process, "IMGCTL_DEPENDENCY",
                        is_dependency(python, name) ? "yes" : "");
        img_process_set(run->process, "IMGCTL_NVCC", img_text_or(img_toolkit_nvcc(), ""));
        g_ptr_array_add(runs, run);
    }
}

/* Runs a stage of every installed framework's script, and passes its findings on. */
static GPtrArray *run_stage(const ImgImage *image, const char *stage, gboolean one_by_one)
{
    GPtrArray *runs = g_ptr_array_new_with_free_func(run_free);
    img_foreach (ImgPython *, python, image->pythons)
        add_runs(image, python, stage, runs);
    g_autoptr(GPtrArray) processes = g_ptr_array_new();
    img_foreach (Run *, run, runs) {
        if (one_by_one)
            img_process_finish(run->process);
        else
            g_ptr_array_add(processes, run->process);
    }
    img_process_finish_all(processes);
    img_foreach (const Run *, run, runs) {
        img_process_relay(run->process, FALSE);
        gboolean ended = img_process_record(run->process, "ended") != NULL;
        if (!ended || img_process_record(run->process, "failed"))
            img_say_output(run->process->output->str);
        if (!ended)
            img_say_failed(
                img_format("%s cannot be used: %s", run->name, img_process_error(run->process)),
                run->python->program, img_format("programs that use %s fail", run->name),
                img_format("reinstall %s and the libraries that it needs", run->name));
    }
    return runs;
}

static void conclude(const GPtrArray *runs, GPtrArray *examined, const char *otherwise)
{
    img_foreach (const Run *, run, runs) {
        const char *const *said = img_process_record(run->process, "passed");
        img_add_once(examined, said ? g_intern_string(said[0]) : NULL);
    }
    if (examined->len > 0)
        img_say_passed("%s", img_list_words(examined, 8));
    else
        img_say_skipped("%s", otherwise);
}

/* The record "built" holds the CUDA that it was built for, or "cpu"; the file that says so; whether
 * its use of the CPU is "usual" beside CUDA or "odd"; and perhaps why it uses the CPU. */
static const char *const *built(const Run *run)
{
    const char *const *said = img_process_record(run->process, "built");
    return said && g_strv_length((char **)said) >= 3 ? said : NULL;
}

/* A CPU build beside another framework's GPU build is common: one loads data, the other trains. */
static void judge_cpu_build(const ImgImage *image, const GPtrArray *runs, const Run *run,
                            const char *cuda)
{
    gboolean other_uses_cuda = FALSE;
    img_foreach (const Run *, other, runs)
        other_uses_cuda |= built(other) && !img_text_is(built(other)[0], "cpu");
    gboolean odd = img_text_is(built(run)[2], "odd");
    if ((!cuda && !image->has_cuda) || (other_uses_cuda && !odd))
        return;
    gboolean has_own_cuda = FALSE;
    img_foreach (const char *, path, run->python->neighbours)
        has_own_cuda |= img_text_has("/lib(cublas|cudnn)\\.so", path);
    gboolean displaced = odd && !other_uses_cuda && (cuda || has_own_cuda);
    (displaced ? img_say_failed : img_say_warned)(
        img_format("%s %s", run->name, img_text_or(built(run)[3], "is a CPU-only build")),
        built(run)[1], img_format("%s finds no GPU, and jobs crawl or fail", run->name),
        img_format("install its build for CUDA%s%s", cuda ? " " : "", img_text_or(cuda, "")));
}

static gboolean has_runtime(const ImgImage *image, const char *major)
{
    g_autoptr(GPtrArray) found = img_image_libraries_named(
        image, img_format("lib(cudart|cublas|nvrtc)([-.][0-9a-f]{8})?\\.so\\.%s(\\..*)?", major));
    return found->len > 0;
}

/* A framework that brings its own CUDA works beside any toolkit, unless it builds with that one. */
static void judge_gpu_build(const ImgImage *image, const Run *run, const char *cuda)
{
    const char *own = built(run)[0], *major = img_group("([0-9]+).*", own, 0);
    img_say("fact", "cuda", img_text_or(cuda, img_text_or(own, "unknown")), NULL);
    if (major)
        img_say("need", "cuda", run->name, own, NULL);
    g_autoptr(GPtrArray) fleet = img_fleet_read();
    const ImgFleetMachine *too_old = img_fleet_too_old(fleet, img_number(major));
    if (too_old)
        img_fleet_say_too_old(too_old, run->name, img_number(major), built(run)[1]);
    if (!cuda || !major || img_version_compare_written(own, cuda) == 0)
        return;
    const char *found =
        img_format("%s was built for CUDA %s, and the image has %s", run->name, own, cuda);
    const char *fix = img_format("install its build for CUDA %s", cuda);
    gboolean builds = img_process_record(run->process, "builds") && img_toolkit_nvcc();
    if (img_version_matches(major, cuda)) {
        if (builds)
            img_say_warned(found, built(run)[1], "a warning from every extension build", fix);
    } else if (builds) {
        img_say_failed(found, built(run)[1],
                       "extensions refuse to build: the CUDA versions mismatch", fix);
    } else if (!has_runtime(image, major)) {
        img_say_failed(found, built(run)[1], "its CUDA libraries are not found, so it uses no GPU",
                       fix);
    } else {
        img_say_warned(found, built(run)[1], "an image with two CUDAs, of which it uses its own",
                       fix);
    }
}

void img_check_framework(ImgImage *image)
{
    const char *cuda = img_text_or(img_toolkit_release(), img_variable("WANT_CUDA"));
    g_autoptr(GPtrArray) runs = run_stage(image, "build", FALSE), examined = g_ptr_array_new();
    img_foreach (const Run *, run, runs) {
        if (!built(run))
            continue;
        gboolean cpu = img_text_is(built(run)[0], "cpu");
        if (cpu)
            judge_cpu_build(image, runs, run, cuda);
        else
            judge_gpu_build(image, run, cuda);
        img_add_once(examined, cpu ? img_format("%s for the CPU", run->name)
                                   : img_format("%s for CUDA%s%s", run->name,
                                                *built(run)[0] ? " " : "", built(run)[0]));
    }
    conclude(runs, examined, "no framework is installed");
}

/* cuBLAS, cuDNN and torch compile with it too. Packages load its built-ins first where it has no
 * RUNPATH to find them by. */
static void check_nvrtc(const ImgImage *image, GPtrArray *examined)
{
    g_autoptr(GPtrArray) copies = img_caller_list_copies(image, "libnvrtc\\.so\\.[0-9]+(\\.[0-9])?",
                                                         "/libnvrtc-builtins.so.*", FALSE);
    img_foreach (const GPtrArray *, paths, copies) {
        const char *path = paths->pdata[paths->len - 1];
        g_autoptr(ImgProcess) process =
            img_caller_run(image->loader, image->seconds, "nvrtc", paths);
        if (process && process->exit_code != 0)
            img_say_failed(img_format("NVRTC cannot compile: %s", img_process_error(process)), path,
                           "kernels that are compiled at run time fail",
                           "install NVRTC and its libnvrtc-builtins from one release");
        img_add_once(examined, process ? g_intern_static_string("NVRTC compiles") : NULL);
    }
}

void img_check_jit(ImgImage *image)
{
    g_autoptr(GPtrArray) examined = g_ptr_array_new();
    check_nvrtc(image, examined);
    g_autoptr(GPtrArray) runs = image->has_cuda ? run_stage(image, "jit", FALSE) : NULL;
    conclude(runs, examined, "nothing in the image compiles GPU code at run time");
}

void img_check_gpu_framework(ImgImage *image)
{
    const ImgTester *tester = img_tester_find_gpu(image->loader);
    if (!tester)
        return;
    g_setenv("IMGCTL_GPU_ARCH", tester->arch, TRUE);
    img_tester_keep_nccl_local();
    g_autoptr(GPtrArray) runs = run_stage(image, "gpu", TRUE), examined = g_ptr_array_new();
    g_autoptr(GString) found = g_string_new("-");
    img_foreach (const Run *, run, runs) {
        g_string_append_printf(found, " %s", run->name);
        if (!img_process_record(run->process, "passed"))
            img_tester_measure(image->loader);
    }
    img_say("fact", "found-frameworks", found->str, NULL);
    conclude(runs, examined, "no framework's GPU build is installed");
}
