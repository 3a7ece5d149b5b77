/* What the image starts can load, as far as its scripts can be followed, and then starts. */
#include "probe/checks/checks.h"
#include "probe/start.h"
#include "probe/startup.h"

typedef struct {
    const ImgImage *image;
    GPtrArray *seen;
    const char *folder; /* Where the commands so far have gone. */
    gboolean is_stuck;  /* Something cannot load, or is not there. */
} Walk;

static void follow_text(Walk *walk, const char *text, gboolean must_exist);

static const char *locate(const Walk *walk, const char *word)
{
    if (!strchr(word, '/'))
        return img_path_program(word);
    g_autofree char *path = g_canonicalize_filename(word, walk->folder);
    return g_intern_string(path);
}

static void report(Walk *walk, ImgObstacle obstacle)
{
    walk->is_stuck = TRUE;
    (obstacle.is_doubtful ? img_say_warned : img_say_failed)(obstacle.found, obstacle.path,
                                                             obstacle.later, obstacle.fix);
}

/* A script may set the loader's path before it starts a program, so then any library may serve. */
static void examine(Walk *walk, const char *path, gboolean path_may_change)
{
    if (g_ptr_array_find(walk->seen, path, NULL))
        return;
    g_ptr_array_add(walk->seen, (void *)path);
    ImgObstacle obstacle = img_program_load(walk->image, path, path_may_change);
    if (obstacle.found) {
        obstacle.later = img_format("the container exits at once: %s", obstacle.later);
        report(walk, obstacle);
    }
    if (img_loader_open(walk->image->loader, path)->state != IMG_BINARY_NOT_ELF)
        return;
    g_autofree char *text = img_startup_text(path);
    follow_text(walk, text, FALSE);
}

/* Follows the commands that shell text starts whatever happens: those that are not indented, and do
 * not depend on another. In a script, one that is not there may be a function, or be made first. */
static void follow_text(Walk *walk, const char *text, gboolean must_exist)
{
    gboolean path_may_change = img_text_has("(?m)(LD_LIBRARY_PATH|^\\s*(source|\\.)\\s)", text);
    g_autoptr(GPtrArray) lines = img_split(text, "\n");
    img_foreach (const char *, line, lines) {
        const char *cd = "cd\\s+([\\w./+-]+)\\s*(?:&&|;|$)\\s*(.*)", *command = line;
        if (img_text_matches(cd, line)) {
            walk->folder = locate(walk, img_format("%s/.", img_group(cd, line, 0)));
            command = img_group(cd, line, 1);
        }
        const char *word = img_group(
            "(?:\\w+=\\S*\\s+)*(?:exec\\s+)?([\\w./+-]+)(?:\\s(?!.*\\|\\|).*)?", command, 0);
        const char *path = word ? locate(walk, word) : NULL;
        const char *why_not = path ? img_path_why_not_runnable(path) : NULL;
        if (path && !why_not)
            examine(walk, path, path_may_change);
        else if (why_not && must_exist && line_index == 0)
            report(walk,
                   (ImgObstacle){path, img_format("%s %s", img_path_name(path), why_not),
                                 "the container exits at once: not found, or permission denied",
                                 "install it, or correct the ENTRYPOINT or CMD", FALSE});
    }
}

/* The words after an init program's "--" or a shell's -c are a command too. */
static void follow_command(Walk *walk, const GPtrArray *words, gboolean must_exist)
{
    const char *first = words->pdata[0], *path = locate(walk, first);
    const char *why_not = path ? img_path_why_not_runnable(path) : "is not on PATH";
    if (why_not) {
        report(walk, (ImgObstacle){path, img_format("%s %s", first, why_not),
                                   "the container does not start",
                                   "install it, or correct the ENTRYPOINT or CMD", !must_exist});
        return;
    }
    examine(walk, path, FALSE);
    gboolean shell = img_text_matches("(ba|da|a|z|k)?sh", img_path_name(path));
    for (guint i = 1; i < words->len; i++) {
        const char *word = words->pdata[i], *before = words->pdata[i - 1];
        if (shell && (i == 1 || img_text_matches("-\\w*c", before)) && *word != '-') {
            g_autofree char *text = img_startup_text(img_text_or(locate(walk, word), word));
            gboolean is_inline = img_text_matches("-\\w*c", before);
            follow_text(walk, is_inline ? word : text, must_exist && is_inline);
        } else if (img_text_is(before, "--") && *word != '-') {
            follow_text(walk, word, must_exist);
        }
    }
}

void img_check_entrypoint(ImgImage *image)
{
    g_autoptr(GPtrArray) entrypoint = img_startup_words("IMGCTL_ENTRYPOINT");
    g_autoptr(GPtrArray) command = img_startup_words("IMGCTL_CMD");
    g_autoptr(GPtrArray) seen = g_ptr_array_new();
    Walk walk = {image, seen, image->workdir, FALSE};
    if (entrypoint->len + command->len == 0) {
        img_say_skipped("the image has no ENTRYPOINT or CMD");
        return;
    }
    if (image->startup_trouble && img_startup_drops_arguments(entrypoint))
        report(&walk,
               (ImgObstacle){entrypoint->pdata[2],
                             "the entrypoint's script is to run a command, and the shell before it "
                             "passes none on",
                             "whatever command they give is not run",
                             "write the ENTRYPOINT as a list that has the script alone", FALSE});
    gboolean takes_command = entrypoint->len == 0 || img_startup_runs_arguments(entrypoint);
    if (!takes_command)
        g_ptr_array_extend(entrypoint, command, NULL, NULL);
    if (entrypoint->len > 0)
        follow_command(&walk, entrypoint, TRUE);
    /* Users replace CMD with their own command, so only one that is there has to load. */
    if (takes_command && command->len > 0 && *(char *)command->pdata[0] != '-')
        follow_command(&walk, command, FALSE);
    ImgObstacle obstacle = walk.is_stuck ? (ImgObstacle){0} : img_start_image(image);
    if (obstacle.found)
        report(&walk, obstacle);
    else if (image->startup_trouble && !walk.is_stuck)
        img_say_warned(
            img_format("the entrypoint did not run a command, so the checks went without it: %s",
                       image->startup_trouble),
            NULL, "containers that do not start, unless they are given what it wants", NULL);
    img_say_passed("%s can start", seen->len > 0 ? img_list_words(seen, 4) : "nothing");
}
