#include "probe/start.h"

#include "core/table.h"
#include "probe/process.h"
#include "probe/say.h"
#include "probe/startup.h"
#include "probe/wants.h"

#include <signal.h>
#include <unistd.h>

enum { START_LIMIT_S = 30, LAST_LINES = 6, CANNOT_RUN = 126, NOT_FOUND = 127, BY_SIGNAL = 128 };

#define BY_LOADER                                                                                  \
    "error while loading shared libraries|cannot open shared object|symbol lookup error|"          \
    "undefined symbol|version .* not found|library not found|Exec format error|bad interpreter"
/* A function of the program's own that lacks an argument was to get it from the command line. */
#define BY_PYTHON                                                                                  \
    "No module named|^(Import|Syntax|Name)Error: |^AttributeError: module |"                       \
    "^TypeError: (?!.*None|\\w+\\(\\) missing)|DistributionNotFound|VersionConflict|"              \
    "PackageNotFoundError|binary incompatibility"
#define BY_OTHER_INTERPRETERS "Cannot find module|Can't locate \\S+ in @INC|UnsupportedClassVersion"
#define BY_RIGHTS "/.*Permission denied|Permission denied.*/|Read-only file system|uid not found"
#define BY_SHELL "not found|No such file"

/* How a program has ended, if that was not well. */
typedef struct {
    const char *error; /* NULL if it shows nothing wrong with the image. */
    gboolean is_doubtful;
} Ending;

static ImgProcess *prepare(const ImgImage *image, const GPtrArray *command)
{
    ImgProcess *process = img_process_new_from(MIN(image->seconds, START_LIMIT_S), command);
    process->folder = image->start_folder;
    process->until_idle = TRUE;
    img_process_set(process, "PWD", image->start_folder);
    return process;
}

/* Whether what @line misses could be mounted when the container starts, or takes a privilege. */
static gboolean may_come_from_outside(const ImgImage *image, const char *line)
{
    if (img_text_has(BY_LOADER, line))
        return FALSE;
    if (img_text_has(BY_RIGHTS, line))
        return img_text_has("[ '\"‘]/((proc|sys|dev)/|\\w[\\w.-]*(['\":’]|$))", line);
    if (img_text_has("/[^\\s:]*: (not found|No such file)", line))
        return TRUE;
    return strstr(line, "No module named") && !img_path_first(image->start_folder, "/*");
}

/* What a program goes on from is no fault, so the last of its lines that tells anything decides.
 * Code for a GPU may crash for want of one. */
static Ending read_ending(const ImgImage *image, const ImgProcess *process)
{
    if (process->timed_out || process->exit_code == 0)
        return (Ending){0};
    gboolean by_shell = process->exit_code == CANNOT_RUN || process->exit_code == NOT_FOUND;
    g_autoptr(GPtrArray) lines = img_split(process->output->str, "\r\n");
    for (guint i = lines->len; i-- > 0 && lines->len - i <= LAST_LINES;) {
        const char *line = lines->pdata[i];
        if (img_wants_gpu(line) || img_wants_outside(line))
            return (Ending){0};
        if (img_text_has(BY_LOADER "|" BY_PYTHON "|" BY_OTHER_INTERPRETERS "|" BY_RIGHTS, line) ||
            (by_shell && img_text_has(BY_SHELL, line)))
            return (Ending){line, may_come_from_outside(image, line)};
    }
    int signal = process->exit_code - BY_SIGNAL;
    if (!image->has_cuda && (signal == SIGSEGV || signal == SIGILL || signal == SIGBUS))
        return (Ending){img_process_error(process), FALSE};
    if (strstr(process->output->str, "Traceback (most recent call last)"))
        return (Ending){lines->pdata[lines->len - 1], TRUE};
    return (Ending){0};
}

static ImgObstacle obstacle(const char *path, const ImgProcess *process, const char *error)
{
    g_autofree char *command = g_strjoinv(" ", process->command + 1);
    const char *fix = img_text_has(BY_RIGHTS, error)
                          ? "let the image's user use that, or have it write elsewhere"
                          : "install what it needs, in versions that suit it";
    return (ImgObstacle){
        path,
        img_format("`%s%s%s` fails: %s", img_path_name(path), *command ? " " : "", command, error),
        "it does not start", fix, FALSE};
}

/* The caller owns the row, which may be NULL. */
static json_t *find_row(const char *path)
{
    g_autofree char *text = img_path_read(IMG_PROBE_HOME "/checks/programs.tsv");
    g_autoptr(json_t) rows = img_table_parse(text ? text : "", "programs.tsv", NULL);
    return json_incref(img_json_find(rows, "program", img_path_name(path)));
}

gboolean img_start_is_listed(const char *path)
{
    g_autoptr(json_t) row = find_row(path);
    return row != NULL;
}

static ImgProcess *prepare_with(const ImgImage *image, const char *path, const char *arguments)
{
    g_autoptr(GPtrArray) command = img_split(arguments, " ");
    g_ptr_array_insert(command, 0, (void *)path);
    return prepare(image, command);
}

/* A program that the table lists is given real work, which it must finish. */
static ImgObstacle do_work(const ImgImage *image, const char *path, const json_t *row)
{
    const char *arguments = img_json_text(row, "arguments"),
               *as_root = img_json_text(row, "as_root");
    g_autoptr(ImgProcess) plain = prepare_with(image, path, arguments);
    plain->until_idle = FALSE;
    if (img_process_finish(plain))
        return (ImgObstacle){0};
    img_say_output(plain->output->str);
    const char *words = img_group("(?:[-\\s]*\\n)?(.*?)(?:\\n\\s*\\n.*)?", plain->output->str, 0);
    ImgObstacle found = obstacle(path, plain, img_text_or(words, img_process_error(plain)));
    found.fix = g_intern_string(img_text_or(img_json_text(row, "fix"), found.fix));
    if (getuid() != 0 || !as_root)
        return found;
    g_autoptr(ImgProcess) excused =
        prepare_with(image, path, img_format("%s %s", as_root, img_text_or(arguments, "")));
    excused->until_idle = FALSE;
    found.is_doubtful = img_process_finish(excused);
    if (found.is_doubtful)
        found.fix = img_format("give the image a user other than root, or pass %s", as_root);
    return found;
}

ImgObstacle img_start_program(const ImgImage *image, const char *path)
{
    ImgObstacle on_paper = img_program_load(image, path, FALSE);
    if (on_paper.found)
        return on_paper;
    g_autoptr(json_t) row = find_row(path);
    if (row)
        return do_work(image, path, row);
    g_autoptr(ImgProcess) process = prepare_with(image, path, "--help");
    img_process_finish(process);
    Ending ending = read_ending(image, process);
    if (!ending.error || ending.is_doubtful)
        return (ImgObstacle){0}; /* It may have taken the option for a file. */
    return obstacle(path, process, ending.error);
}

/* An entrypoint that only prepares has been run already, and may not bear a second time. NULL if
 * all that is left is a shell, or a CMD that is not there, which users replace anyway. */
static GPtrArray *find_command(const ImgImage *image)
{
    g_autoptr(GPtrArray) words = img_startup_words("IMGCTL_ENTRYPOINT");
    g_autoptr(GPtrArray) command = img_startup_words("IMGCTL_CMD");
    if (words->len > 0 && (!img_startup_runs_arguments(words) || image->startup_trouble)) {
        g_ptr_array_extend(words, command, NULL, NULL);
        return g_steal_pointer(&words);
    }
    const char *first = img_at(command, 0);
    if (!first || (command->len == 1 && img_text_matches("(.*/)?(ba|da|a|z)?sh", first)))
        return NULL;
    return strchr(first, '/') || img_path_program(first) ? g_steal_pointer(&command) : NULL;
}

ImgObstacle img_start_image(const ImgImage *image)
{
    g_autoptr(GPtrArray) command = find_command(image);
    if (!command)
        return (ImgObstacle){0};
    g_autoptr(ImgProcess) process = prepare(image, command);
    img_process_finish(process);
    img_say_output(process->output->str);
    Ending ending = read_ending(image, process);
    if (ending.error || process->timed_out || process->exit_code == 0)
        img_say_use("start the image", ending.error);
    if (!ending.error)
        return (ImgObstacle){0};
    ImgObstacle found = obstacle(command->pdata[0], process, ending.error);
    found.later = "the container exits at once";
    found.is_doubtful = ending.is_doubtful;
    return found;
}
