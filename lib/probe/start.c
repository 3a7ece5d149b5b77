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
    "undefined symbol|version .* not found|Exec format error|bad interpreter"
#define BY_PYTHON                                                                                  \
    "^[\\w.]*(Import|ModuleNotFound|Syntax|Name|Attribute|Type)Error: (?!.*None)|"                 \
    "DistributionNotFound|VersionConflict|PackageNotFoundError|binary incompatibility"
#define BY_OTHER_INTERPRETERS "Cannot find module|Can't locate \\S+ in @INC|UnsupportedClassVersion"
#define BY_RIGHTS "/.*Permission denied|Permission denied.*/|Read-only file system|uid not found"

static ImgProcess *prepare(const ImgImage *image, const GPtrArray *command)
{
    ImgProcess *process = img_process_new_from(MIN(image->seconds, START_LIMIT_S), command);
    process->folder = image->workdir;
    process->until_idle = TRUE;
    img_process_set(process, "PWD", image->workdir);
    return process;
}

static gboolean has_gone_well(const ImgProcess *process)
{
    return process->timed_out || process->exit_code == 0;
}

/* What a program goes on from is no fault, so only its last words count. Returns the last of those
 * that @is_telling accepts. */
static const char *find_last_words(const ImgProcess *process,
                                   gboolean (*is_telling)(const char *line))
{
    g_autoptr(GPtrArray) lines = img_split(process->output->str, "\r\n");
    for (guint i = lines->len; i-- > 0 && lines->len - i <= LAST_LINES;) {
        if (is_telling(lines->pdata[i]))
            return lines->pdata[i];
    }
    return NULL;
}

static gboolean wants_more(const char *line)
{
    return img_wants_gpu(line) || img_wants_outside(line);
}

static gboolean tells_of_fault(const char *line)
{
    return img_text_has(BY_LOADER "|" BY_PYTHON "|" BY_OTHER_INTERPRETERS "|" BY_RIGHTS, line);
}

static gboolean tells_of_command(const char *line)
{
    return img_text_has("not found|No such file", line);
}

/* NULL unless @process has ended in a way that shows a fault of the image. Code for a GPU may crash
 * for want of one. */
static const char *find_fault(const ImgImage *image, const ImgProcess *process)
{
    if (has_gone_well(process) || find_last_words(process, wants_more))
        return NULL;
    const char *line = find_last_words(process, tells_of_fault);
    if (!line && (process->exit_code == CANNOT_RUN || process->exit_code == NOT_FOUND))
        line = find_last_words(process, tells_of_command);
    int signal = process->exit_code - BY_SIGNAL;
    if (!line && !image->has_cuda && (signal == SIGSEGV || signal == SIGILL || signal == SIGBUS))
        line = img_process_error(process);
    return line;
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
    const char *fault = find_fault(image, process);
    return fault ? obstacle(path, process, fault) : (ImgObstacle){0};
}

/* NULL if it only starts a shell, in a way that has been seen to work. */
static GPtrArray *find_command(const ImgImage *image)
{
    g_autoptr(GPtrArray) words = img_startup_words("IMGCTL_ENTRYPOINT");
    g_autoptr(GPtrArray) command = img_startup_words("IMGCTL_CMD");
    gboolean only_prepares =
        words->len == 0 || (img_startup_runs_arguments(words) && !image->startup_trouble);
    gboolean is_shell =
        command->len == 1 && img_text_matches("(.*/)?(ba|da|a|z)?sh", command->pdata[0]);
    if (only_prepares && (command->len == 0 || is_shell))
        return NULL;
    /* Users replace CMD with their own command, so one that is not there is no fault. */
    if (only_prepares && !strchr(command->pdata[0], '/') && !img_path_program(command->pdata[0]))
        return NULL;
    g_ptr_array_extend(words, command, NULL, NULL);
    return g_steal_pointer(&words);
}

ImgObstacle img_start_image(const ImgImage *image)
{
    g_autoptr(GPtrArray) command = find_command(image);
    if (!command)
        return (ImgObstacle){0};
    g_autoptr(ImgProcess) process = prepare(image, command);
    img_process_finish(process);
    img_say_output(process->output->str);
    const char *fault = find_fault(image, process);
    g_autofree char *words = img_list_join(command, " ");
    if (has_gone_well(process))
        img_say_use(img_format("start %s", words), NULL);
    else if (!find_last_words(process, wants_more))
        img_say_use(img_format("start %s", words), img_text_or(fault, img_process_error(process)));
    if (!fault)
        return (ImgObstacle){0};
    ImgObstacle found = obstacle(command->pdata[0], process, fault);
    found.later = "the container exits at once";
    found.is_doubtful = g_str_has_prefix(fault, "cannot run ");
    return found;
}
