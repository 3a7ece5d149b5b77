#include "probe/examine.h"

#include "probe/checks/checks.h"
#include "probe/script.h"
#include "probe/startup.h"
#include "probe/tester.h"
#include "probe/toolkit.h"

/* Those that start with @ are no checks, and are not shown as such. */
static const struct {
    const char *id;
    void (*run)(ImgImage *image);
} CHECKS[] = {
    {"os", img_check_os},
    {"environment", img_check_environment},
    {"entrypoint", img_check_entrypoint},
    {"cuda", img_check_cuda},
    {"toolkit", img_check_toolkit},
    {"cudnn", img_check_cudnn},
    {"cudnn-wheel", img_check_cudnn_wheel},
    {"imports", img_check_imports},
    {"libraries", img_check_libraries},
    {"python-requirements", img_check_python_requirements},
    {"promised-programs", img_check_promised_programs},
    {"first-use", img_check_first_use},
    {"login-shell", img_check_login_shell},
    {"bare-uid", img_check_bare_uid},
    {"@usual", img_check_usual_start},
    {"python-abi", img_check_python_abi},
    {"framework", img_check_framework},
    {"jit", img_check_jit},
    {"kernels", img_check_kernels},
    {"driver", img_check_driver},
    {"gpu-runtime", img_check_gpu_runtime},
    {"gpu-cublas", img_check_gpu_cublas},
    {"gpu-nccl", img_check_gpu_nccl},
    {"gpu-imports", img_check_gpu_imports},
    {"gpu-framework", img_check_gpu_framework},
    {"@inventory", img_check_inventory},
    {"@needs", img_check_needs},
};

typedef struct {
    const char *id;
    int seconds;
    gint64 start;
    const char *kills;
} Check;

/* How many processes of this container the kernel has killed for memory. */
static const char *count_kills(void)
{
    return img_path_search(
        img_path_first("/sys/fs/cgroup", "/{memory.events,memory/memory.oom_control}"),
        "^oom_kill ([0-9]+)");
}

static Check begin(const char *word)
{
    const char *id = img_text_or(img_group("(.*):[0-9]+", word, 0), word);
    const char *seconds = img_text_or(img_group(".*:([0-9]+)", word, 0), "60");
    return (Check){id, (int)MIN(g_ascii_strtoull(seconds, NULL, 10), G_MAXINT),
                   g_get_monotonic_time(), count_kills()};
}

static void end(const Check *check)
{
    if (count_kills() != check->kills)
        img_say_host("a process was killed for want of memory");
    img_say("end", check->id,
            img_format("%.2f", (double)(g_get_monotonic_time() - check->start) / G_USEC_PER_SEC),
            NULL);
}

static void run_check(ImgImage *image, const char *word)
{
    Check check = begin(word);
    image->seconds = check.seconds;
    gsize i = 0;
    while (i < G_N_ELEMENTS(CHECKS) && !img_text_is(CHECKS[i].id, check.id))
        i++;
    if (i < G_N_ELEMENTS(CHECKS))
        CHECKS[i].run(image);
    else
        img_say_failed(img_format("there is no images/checks/%s.sh", check.id),
                       "images/checks/checks.tsv", NULL, "add the script, or take its row out");
    end(&check);
}

typedef enum { BEFORE_START, AFTER_START, LAST } Turn;

/* `driver` takes the image before it is started, and what `entrypoint` starts may change it. */
static void run_turn(ImgImage *image, char **words, Turn turn)
{
    for (char **word = words; *word; word++) {
        Turn own = g_str_has_prefix(*word, "entrypoint:") ? LAST : AFTER_START;
        if (g_str_has_prefix(*word, "driver:"))
            own = BEFORE_START;
        if (own == turn)
            run_check(image, *word);
    }
}

int img_examine_image(char **words)
{
    g_autoptr(GError) error = NULL;
    ImgImage *image = img_image_open(&error);
    if (!image)
        g_error("%s", error->message);
    run_turn(image, words, BEFORE_START);
    img_image_start(image);
    run_turn(image, words, AFTER_START);
    run_turn(image, words, LAST);
    return 0;
}

int img_examine_tester(char **words)
{
    Check check = begin(words[0]);
    img_startup_adopt();
    g_autoptr(ImgLoader) loader = img_loader_new(img_processor());
    img_tester_describe(loader);
    end(&check);
    return 0;
}

int img_examine_by_script(char **words)
{
    Check check = begin(words[0]);
    ImgScriptKind kind = strstr(words[1], "users") ? IMG_SCRIPT_USERS : IMG_SCRIPT_COMPONENT;
    if (strstr(words[1], "ours"))
        kind = IMG_SCRIPT_OURS;
    if (strstr(words[1], "started"))
        img_startup_adopt();
    if (!strstr(words[1], "nvcc") || img_toolkit_need_nvcc())
        img_script_run(words[2], kind, check.seconds);
    end(&check);
    return 0;
}
