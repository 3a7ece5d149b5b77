/* imgprobe: examines an image from inside. imgctl copies it into a container and runs it as:
 *
 *     imgprobe examine ID:SECONDS...           its own checks, which share what they learn
 *     imgprobe script ID:SECONDS KIND PATH     one check that is a script
 *
 * Each check's results are followed by a line "@end", so a probe that was killed
 * cannot be taken for one that found nothing. Scripts run it too, as $PROBE:
 *
 *     imgprobe gpu                     reports the GPU, and prints its architecture
 *     imgprobe host-status STATUS      succeeds if that status of CUDA's is the machine's doing
 *     imgprobe target sm|compute GPU ARCH...   prints the newest ARCH whose code runs on GPU
 *     imgprobe find LIBRARY [OPENER]   prints where the loader finds it
 *     imgprobe why-not PROGRAM         prints why the first of that name on PATH cannot be run
 *
 * For `imgctl shell`, through the entrypoint or not:
 *
 *     imgprobe shell started|plain [COMMAND...]
 *
 * To take an image's files out of the engine, imgctl runs it as root: see changes.h.
 *
 *     imgprobe list VOLUME...              every file
 *     imgprobe changes LISTING VOLUME...   what differs from such a list, with its content
 */
#include "changes.h"
#include "checks/checks.h"
#include "script.h"
#include "startup.h"
#include "targets.h"
#include "toolkit.h"

#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum { USAGE = 2, NOT_FOUND = 127, PIPE_SIZE = 1 << 20 };

static void survey(ImgImage *image)
{
    if (image->has_cuda)
        img_say("fact", "has-cuda", "yes", NULL);
    img_say_passed("the image is surveyed");
}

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
    {"python-abi", img_check_python_abi},
    {"framework", img_check_framework},
    {"jit", img_check_jit},
    {"kernels", img_check_kernels},
    {"driver", img_check_driver},
    {"gpu-runtime", img_check_gpu_runtime},
    {"gpu-imports", img_check_gpu_imports},
    {"gpu-framework", img_check_gpu_framework},
    {"@inventory", img_check_inventory},
    {"@survey", survey},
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

static int examine(char **words)
{
    g_autoptr(GError) error = NULL;
    ImgImage *image = img_image_open(&error);
    if (!image)
        g_error("%s", error->message);
    for (char **word = words; *word; word++) {
        if (g_str_has_prefix(*word, "driver:"))
            run_check(image, *word);
    }
    img_image_start(image);
    for (char **word = words; *word; word++) {
        if (!g_str_has_prefix(*word, "driver:"))
            run_check(image, *word);
    }
    return 0;
}

/* KIND is words joined by commas: one of ours, component and users; started, to go through the
 * entrypoint first; and nvcc, if it needs that. */
static int script(char **words)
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

static int print(const char *text)
{
    return !text || puts(text) < 0;
}

static int gpu(G_GNUC_UNUSED char **words)
{
    g_autoptr(ImgLoader) loader = img_loader_new(img_image_arch());
    return print(img_check_find_gpu(loader));
}

static int host_status(char **words)
{
    return !img_check_is_host_status(words[0]);
}

static int target(char **words)
{
    guint gpu_arch = g_ascii_strtoull(words[1], NULL, 10), newest = 0;
    for (char **word = words + 2; *word; word++) {
        ImgGpuTarget each = {g_ascii_strtoull(*word, NULL, 10), 0,
                             img_text_is(words[0], "compute")};
        if (img_targets_runs_on(each, gpu_arch))
            newest = MAX(newest, each.arch);
    }
    return print(newest ? img_format("%u", newest) : NULL);
}

static int find(char **words)
{
    g_autoptr(ImgLoader) loader = img_loader_new(img_image_arch());
    const char *path = words[1];
    ImgLoaded opener = {path ? img_loader_open(loader, path) : NULL, path, NULL};
    return print(img_loader_find(loader, words[0], opener.binary ? &opener : NULL));
}

static int why_not(char **words)
{
    const char *path = img_path_first_named(words[0]);
    const char *reason = path ? img_path_why_not_runnable(path) : NULL;
    return print(reason ? img_format("%s %s", path, reason) : NULL);
}

static int environment(G_GNUC_UNUSED char **words)
{
    img_startup_print_environment();
    return 0;
}

static int shell(char **words)
{
    if (img_text_is(words[0], "started"))
        img_startup_adopt();
    if (img_variable("IMGCTL_AGAIN"))
        g_setenv("PATH",
                 img_format("%s:%s", img_text_or(img_variable("PATH"), "/usr/bin:/bin"),
                            img_variable("IMGCTL_AGAIN")),
                 TRUE);
    if (words[1]) {
        execvp(words[1], words + 1);
        err(NOT_FOUND, "%s", words[1]);
    }
    execlp("bash", "bash", NULL);
    execl("/bin/sh", "sh", NULL);
    errx(NOT_FOUND, "the image has no shell; name a program after --");
}

static int list(char **words)
{
    img_changes_list("/", img_changes_find_hidden(words), img_changes_root_is_copy(), stdout);
    return 0;
}

static int changes(char **words)
{
    static char buffer[1 << 16];
    FILE *listing = fopen(words[0], "re");
    if (!listing)
        err(1, "%s", words[0]);
    (void)fcntl(fileno(stdout), F_SETPIPE_SZ, PIPE_SIZE);
    (void)setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    img_changes_write("/", img_changes_find_hidden(words + 1), listing, stdout);
    return fclose(listing);
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        int words;
        int (*run)(char **words);
    } verbs[] = {
        {"examine", 1, examine}, {"script", 3, script},
        {"gpu", 0, gpu},         {"host-status", 1, host_status},
        {"target", 2, target},   {"find", 1, find},
        {"why-not", 1, why_not}, {"environment", 0, environment},
        {"list", 0, list},       {"changes", 1, changes},
        {"shell", 1, shell},
    };
    for (gsize i = 0; count > 1 && i < G_N_ELEMENTS(verbs); i++) {
        if (img_text_is(arguments[1], verbs[i].name) && count - 2 >= verbs[i].words)
            return verbs[i].run(arguments + 2);
    }
    (void)fputs("imgprobe is run by imgctl, inside a container: see 'imgctl test --help'\n",
                stderr);
    return USAGE;
}
