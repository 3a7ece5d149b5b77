/* imgprobe: examines an image from inside. imgctl copies it into a container and runs it as:
 *
 *     imgprobe examine ID:SECONDS...           its own checks, which share what they learn
 *     imgprobe script ID:SECONDS KIND PATH     one check that is a script
 *     imgprobe tester ID:SECONDS               the GPU that the checks would run on
 *     imgprobe suite TOKEN NONCE               several of those in turn: see probe/suite.h
 *
 * Scripts run it too, as $PROBE:
 *
 *     imgprobe gpu                     reports the GPU, and prints its architecture and CUDA
 *     imgprobe host-status STATUS      succeeds if that status of CUDA's is the machine's doing
 *     imgprobe target sm|compute GPU ARCH...   prints the newest ARCH whose code runs on GPU
 *     imgprobe find LIBRARY [OPENER]   prints where the loader finds it
 *     imgprobe why-not PROGRAM         prints why the first of that name on PATH cannot be run
 *
 * For `imgctl shell`, through the entrypoint or not:
 *
 *     imgprobe shell started|plain [COMMAND...]
 *
 * To take an image's files out of the engine, imgctl runs it as root: see probe/changes.h.
 *
 *     imgprobe list VOLUME...              every file
 *     imgprobe changes LISTING VOLUME...   what differs from such a list, with its content
 *     imgprobe folder PATH                 all under that folder, with its content
 */
#include "core/gpuarch.h"
#include "core/node.h"
#include "probe/changes.h"
#include "probe/examine.h"
#include "probe/startup.h"
#include "probe/suite.h"
#include "probe/tester.h"

#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum { USAGE = 2, NOT_FOUND = 127, PIPE_SIZE = 1 << 20 };

static int print(const char *text)
{
    return !text || puts(text) < 0;
}

static int gpu(G_GNUC_UNUSED char **words)
{
    g_autoptr(ImgLoader) loader = img_loader_new(img_processor());
    const ImgTester *tester = img_tester_find_gpu(loader);
    return print(tester ? img_format("%s %s", tester->arch, tester->cuda) : NULL);
}

static int host_status(char **words)
{
    return !img_tester_is_host_status(words[0]);
}

static int target(char **words)
{
    guint newest = 0;
    for (char **word = words + 2; *word; word++) {
        ImgGpuArch each = {img_number(*word), 0, img_text_is(words[0], "compute")};
        if (img_gpuarch_runs_on(each, img_number(words[1])))
            newest = MAX(newest, each.arch);
    }
    return print(newest ? img_format("%u", newest) : NULL);
}

static int find(char **words)
{
    g_autoptr(ImgLoader) loader = img_loader_new(img_processor());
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

static int write_changes(const char *root, const ImgMap *hidden, FILE *listing)
{
    static char buffer[1 << 16];
    if (!listing)
        err(1, "cannot read the listing");
    (void)fcntl(fileno(stdout), F_SETPIPE_SZ, PIPE_SIZE);
    (void)setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    img_changes_write(root, hidden, listing, stdout);
    return fclose(listing);
}

static int changes(char **words)
{
    return write_changes("/", img_changes_find_hidden(words + 1), fopen(words[0], "re"));
}

static int folder(char **words)
{
    static char nothing[] = IMG_NODES_END;
    return write_changes(words[0], NULL, fmemopen(nothing, strlen(nothing), "r"));
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        int words;
        int (*run)(char **words);
    } verbs[] = {
        {"examine", 1, img_examine_image},
        {"script", 3, img_examine_by_script},
        {"tester", 1, img_examine_tester},
        {"suite", 2, img_suite_run},
        {"gpu", 0, gpu},
        {"host-status", 1, host_status},
        {"target", 2, target},
        {"find", 1, find},
        {"why-not", 1, why_not},
        {"environment", 0, environment},
        {"list", 0, list},
        {"changes", 1, changes},
        {"folder", 1, folder},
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
