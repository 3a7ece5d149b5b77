/* GPU work that needs no compiler in the image. */
#include "probe/caller.h"
#include "probe/checks/checks.h"
#include "probe/code.h"
#include "probe/cudnn.h"
#include "probe/tester.h"
#include "probe/toolkit.h"

#define CUBLAS_NAME "libcublas\\.so\\.[0-9]+"
#define NCCL_NAME "libnccl\\.so\\.[0-9]+"

static gboolean report(const ImgImage *image, const ImgProcess *process, const char *file,
                       const char *later, const char *fix)
{
    img_process_relay(process, FALSE);
    if (process->exit_code == 0)
        return TRUE;
    img_say_output(process->output->str);
    if (img_tester_is_host_status(img_process_field(process, "cuda")))
        img_say_host("%s", img_process_error(process));
    else
        img_say_failed(img_process_error(process), file, later, fix);
    img_tester_measure(image->loader);
    return FALSE;
}

/* The driver can run a kernel and still be too old for every run-time that the image has. */
static gboolean start_runtime(const ImgImage *image)
{
    g_autoptr(GPtrArray) copies = img_image_libraries_named(image, "libcudart\\.so\\.[0-9.]+");
    img_foreach (const char *, path, copies) {
        g_autoptr(GPtrArray) one = img_split(path, "\n");
        g_autoptr(ImgProcess) process =
            img_caller_run(image->loader, image->seconds, "runtime", one);
        if (process->exit_code == 0 || path_index + 1 == copies->len)
            return report(image, process, path, "CUDA programs fail at start",
                          "use a CUDA that this driver supports");
    }
    return TRUE;
}

static void run_kernel(const ImgImage *image, GPtrArray *done)
{
    g_autoptr(GPtrArray) nonce = img_split(img_variable("NONCE"), " ");
    g_autoptr(ImgProcess) process = img_caller_run(image->loader, image->seconds, "kernel", nonce);
    /* Nothing of the image's has a part in this but its C library, and a compat driver if it has
     * one. But an image under which a GPU miscounts must not be given to anyone. */
    if (process->exit_code != 0 && !img_process_record(process, "miscounted") &&
        !img_image_is_stand_in(img_text_or(img_process_field(process, "libcuda"), "")))
        img_say_host("%s", img_process_error(process));
    else if (report(image, process, img_process_field(process, "libcuda"),
                    "kernels fail, or give wrong numbers",
                    "examine that machine; if the image has a compat driver, reinstall it") &&
             start_runtime(image))
        img_add_once(done, "a kernel");
}

static void convolve(const ImgImage *image, const char *main, GPtrArray *done)
{
    g_autoptr(ImgCudnn) cudnn = img_cudnn_new(image, main);
    img_cudnn_examine(image, cudnn);
    if (!cudnn->whole)
        return;
    g_autoptr(ImgProcess) process =
        img_caller_run(image->loader, image->seconds, "convolve", cudnn->paths);
    if (report(image, process, main, "training fails, or gives wrong numbers",
               "install a whole cuDNN that supports this GPU"))
        img_add_once(done, img_format("the convolutions of cuDNN %s", cudnn->version));
}

void img_check_gpu_runtime(ImgImage *image)
{
    if (!img_tester_find_gpu(image->loader))
        return;
    g_autoptr(GPtrArray) mains = img_cudnn_find_private(image), done = g_ptr_array_new();
    if (!img_toolkit_nvcc())
        run_kernel(image, done);
    /* With nvcc and cuDNN's header, `gpu-cudnn` uses the system's as a build would. */
    if (!img_toolkit_nvcc() || !img_cudnn_find_headers(image))
        img_add_once(mains, img_cudnn_find_system(image));
    img_foreach (const char *, main, mains)
        convolve(image, main, done);
    if (done->len > 0)
        img_say_passed("%s gave the right numbers", img_list_words(done, 4));
    else
        img_say_skipped("what nvcc builds does this work");
}

static const char *list_types(const ImgProcess *process)
{
    g_autoptr(GPtrArray) types = g_ptr_array_new();
    img_foreach (const char *const *, record, process->records)
        img_add_once(types, img_text_is(record[0], "multiplied") ? record[1] : NULL);
    return img_list_words(types, 3);
}

/* Had anything needed a copy for another CUDA, the machine would not have been given the image. */
static gboolean is_spare(const ImgTester *tester, guint cuda)
{
    enum { CUDA_FROM_TURING = 13, TURING = 75 };
    return cuda > img_number(tester->cuda) ||
           (cuda >= CUDA_FROM_TURING && img_number(tester->arch) < TURING);
}

/* The user that a machine runs the image as may not be let into its folder. */
static void say_whether_found(const ImgImage *image, const char *fact, const char *pattern)
{
    g_autoptr(GPtrArray) named = img_image_libraries_named(image, pattern);
    img_say("fact", fact, named->len > 0 ? "yes" : "no", NULL);
}

void img_check_gpu_cublas(ImgImage *image)
{
    const ImgTester *tester = img_tester_find_gpu(image->loader);
    if (!tester)
        return;
    say_whether_found(image, "found-cuBLAS", CUBLAS_NAME);
    g_autoptr(GPtrArray) done = g_ptr_array_new();
    g_autoptr(GPtrArray) copies =
        img_caller_list_copies(image, CUBLAS_NAME, "/libcublasLt.so.*", TRUE);
    img_foreach (const GPtrArray *, paths, copies) {
        const char *path = paths->pdata[paths->len - 1], *major = strrchr(path, '.') + 1;
        if (is_spare(tester, img_number(major)))
            continue;
        g_autoptr(ImgProcess) process =
            img_caller_run(image->loader, image->seconds, "multiply", paths);
        if (report(image, process, path, "nearly every model fails, or gives wrong numbers",
                   "install cuBLAS and cuBLASLt from one release that supports this GPU"))
            img_add_once(done, img_format("cuBLAS %s in %s", major, list_types(process)));
    }
    if (done->len > 0)
        img_say_passed("products of matrices agree with the CPU: %s", img_list_words(done, 3));
    else
        img_say_skipped("the image has no cuBLAS for this driver");
}

void img_check_gpu_nccl(ImgImage *image)
{
    say_whether_found(image, "found-NCCL", NCCL_NAME);
    g_autoptr(GPtrArray) copies = img_caller_list_copies(image, NCCL_NAME, NULL, TRUE);
    if (copies->len == 0) {
        img_say_skipped("the image has no NCCL");
        return;
    }
    const ImgTester *tester = img_tester_find_gpu(image->loader);
    if (!tester)
        return;
    img_tester_keep_nccl_local();
    guint tried = 0;
    img_foreach (const GPtrArray *, paths, copies) {
        const char *path = paths->pdata[paths->len - 1];
        if (is_spare(tester, img_code_cuda(image, path)))
            continue;
        g_autoptr(ImgProcess) process =
            img_caller_run(image->loader, image->seconds, "reduce", paths);
        report(image, process, path, "training on several GPUs fails at its start",
               "install an NCCL that is built for this CUDA and GPU");
        tried++;
    }
    if (tried > 0)
        img_say_passed("an all-reduce on one GPU gave the right numbers");
    else
        img_say_skipped("the image has no NCCL for this driver");
}
