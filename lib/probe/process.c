#include "probe/process.h"

#include "probe/say.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    OUTPUT_LIMIT = 64 << 10,
    REPORT_LIMIT = 4 << 20,
    RELAY_LIMIT = 50,
    AT_ONCE = 8,
    TICK_MS = 20,
    LONGEST_TICK_US = 1000000,
    IDLE_US = 500000,
    PAUSE_US = 6000000,
    CANNOT_START = 127,
    BY_SIGNAL = 128,
};

typedef struct {
    ImgProcess *process;
    pid_t pid;
    int output, report[2];
    GString *reported;
    gint64 spent;
    gint64 looked_at; /* How much was spent when its work was last measured. */
    gint64 work;
} Running;

ImgProcess *img_process_new_from(int seconds, const GPtrArray *command)
{
    ImgProcess *process = img_new(ImgProcess, .command = g_new0(char *, command->len + 1));
    for (guint i = 0; i < command->len; i++)
        process->command[i] = g_strdup(command->pdata[i]);
    process->environment = g_get_environ();
    process->seconds = seconds;
    process->output = g_string_new(NULL);
    process->records = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    return process;
}

ImgProcess *img_process_new(int seconds, const char *program, ...)
{
    g_autoptr(GPtrArray) command = g_ptr_array_new();
    va_list arguments;
    va_start(arguments, program);
    for (const char *word = program; word; word = va_arg(arguments, const char *))
        g_ptr_array_add(command, (void *)word);
    va_end(arguments);
    return img_process_new_from(seconds, command);
}

void img_process_set(ImgProcess *process, const char *variable, const char *value)
{
    process->environment = g_environ_setenv(process->environment, variable, value, TRUE);
}

void img_process_free(ImgProcess *process)
{
    g_strfreev(process->command);
    g_strfreev(process->environment);
    g_string_free(process->output, TRUE);
    g_ptr_array_unref(process->records);
    g_free(process);
}

G_GNUC_NORETURN static void become(const ImgProcess *process, int output)
{
    setsid();
    if (process->folder && chdir(process->folder) != 0)
        dprintf(output, "cannot enter %s\n", process->folder);
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    execvpe(process->command[0], process->command, process->environment);
    dprintf(STDERR_FILENO, "cannot run %s: %s\n", process->command[0], strerror(errno));
    _exit(CANNOT_START);
}

/* The report's pipe is named by a path, since a script may close or reuse any descriptor. */
static Running *start(ImgProcess *process)
{
    Running *running = g_new0(Running, 1);
    int output[2];
    if (pipe2(output, O_CLOEXEC) != 0 || pipe2(running->report, O_CLOEXEC) != 0)
        g_error("cannot make a pipe: %s", strerror(errno));
    img_process_set(process, "IMGCTL_REPORT",
                    img_format("/proc/%d/fd/%d", getpid(), running->report[1]));
    running->pid = fork();
    if (running->pid < 0)
        g_error("cannot start a process: %s", strerror(errno));
    if (running->pid == 0)
        become(process, output[1]);
    close(output[1]);
    running->process = process;
    running->output = output[0];
    running->reported = g_string_new(NULL);
    fcntl(running->output, F_SETFL, O_NONBLOCK);
    fcntl(running->report[0], F_SETFL, O_NONBLOCK);
    return running;
}

/* One read of each pipe, which takes all that it can hold. */
static void take(Running *running)
{
    char bytes[OUTPUT_LIMIT];
    GString *output = running->process->output;
    ssize_t count = read(running->output, bytes, sizeof bytes);
    if (count == 0) {
        close(running->output);
        running->output = -1;
    }
    if (count > 0 && running->process->echo)
        (void)fwrite(bytes, 1, count, stderr);
    for (ssize_t i = 0; i < count; i++)
        g_string_append_c(output, bytes[i] ? bytes[i] : ' ');
    if (output->len > OUTPUT_LIMIT)
        g_string_erase(output, 0, (gssize)(output->len - OUTPUT_LIMIT));

    count = read(running->report[0], bytes, sizeof bytes);
    if (count > 0 && running->reported->len < REPORT_LIMIT)
        g_string_append_len(running->reported, bytes, count);
}

static void conclude(Running *running, int status)
{
    ImgProcess *process = running->process;
    take(running);
    process->exit_code = WIFSIGNALED(status) ? BY_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status);
    if (process->exit_code == BY_SIGNAL + SIGKILL && !process->timed_out && !process->until_idle)
        img_say_host("%s was killed, perhaps for want of memory", process->command[0]);
    if (running->reported->len >= REPORT_LIMIT)
        img_say_failed("it reported more than 4 MiB, so some of that is lost", NULL, NULL, NULL);
    g_auto(GStrv) records = g_strsplit(running->reported->str, "\036", -1);
    for (char **record = records; record[0] && record[1]; record++) {
        if (**record)
            g_ptr_array_add(process->records, g_strsplit(*record, "\037", -1));
    }
    close(running->output);
    close(running->report[0]);
    close(running->report[1]);
    g_string_free(running->reported, TRUE);
    g_free(running);
}

/* The processor time of the processes in @session; -1 if one of them could run now. If it
 * @is_early, so could a script that sleeps. */
static gint64 measure_work(pid_t session, gboolean is_early)
{
    enum { STATE = 0, SESSION = 3, FIRST_TIME = 11, LAST_TIME = 14 };
    gint64 work = 0;
    g_autoptr(GPtrArray) files = img_path_glob("/proc", "/[0-9]*/stat");
    img_foreach (const char *, file, files) {
        g_autofree char *text = img_path_read(file);
        const char *name_end = text ? strrchr(text, ')') : NULL;
        g_auto(GStrv) fields = g_strsplit(name_end ? name_end + 2 : "", " ", -1);
        if (g_strv_length(fields) <= LAST_TIME || img_number(fields[SESSION]) != (guint)session)
            continue;
        if (strchr("RD", *fields[STATE]) ||
            (is_early && strstr(text, " (sleep) ") && img_number(text) != (guint)session))
            return -1;
        for (int i = FIRST_TIME; i <= LAST_TIME; i++)
            work += img_number(fields[i]);
    }
    return work;
}

static gboolean is_idle(Running *running)
{
    if (running->spent - running->looked_at < IDLE_US)
        return FALSE;
    gint64 before = running->looked_at > 0 ? running->work : -1;
    running->looked_at = running->spent;
    running->work = measure_work(running->pid, running->spent < PAUSE_US);
    return before >= 0 && running->work == before;
}

/* Returns whether it has ended. Its end is its exit: a server that it started may hold the pipes.
 */
static gboolean attend(Running *running, gint64 tick)
{
    ImgProcess *process = running->process;
    int status = 0;
    take(running);
    if (waitpid(running->pid, &status, WNOHANG) == running->pid) {
        conclude(running, status);
        return TRUE;
    }
    running->spent += tick;
    if (running->spent > (gint64)process->seconds * G_USEC_PER_SEC ||
        (process->until_idle && is_idle(running))) {
        process->timed_out = TRUE;
        kill(-running->pid, SIGKILL);
    }
    return FALSE;
}

/* Returns the time that counts against the limits. A long gap means that the container was frozen.
 */
static gint64 wait_a_tick(const GPtrArray *all, gint64 *last)
{
    struct pollfd pipes[2 * AT_ONCE];
    nfds_t count = 0;
    int pause = TICK_MS;
    img_foreach (const Running *, running, all) {
        pipes[count++] = (struct pollfd){.fd = running->output, .events = POLLIN};
        pipes[count++] = (struct pollfd){.fd = running->report[0], .events = POLLIN};
        if (running->output < 0)
            pause = 1; /* It has closed its output, so it is about to end. */
    }
    poll(pipes, count, pause);
    gint64 now = g_get_monotonic_time(), tick = MIN(now - *last, LONGEST_TICK_US);
    *last = now;
    return tick;
}

void img_process_finish_all(const GPtrArray *processes)
{
    guint places = MIN(g_get_num_processors(), AT_ONCE), next = 0;
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    gint64 last = g_get_monotonic_time();
    while (next < processes->len || all->len > 0) {
        while (next < processes->len && all->len < places)
            g_ptr_array_add(all, start(processes->pdata[next++]));
        gint64 tick = wait_a_tick(all, &last);
        for (guint i = all->len; i-- > 0;) {
            if (attend(all->pdata[i], tick))
                g_ptr_array_remove_index(all, i);
        }
    }
}

gboolean img_process_finish(ImgProcess *process)
{
    g_autoptr(GPtrArray) one = g_ptr_array_new();
    g_ptr_array_add(one, process);
    img_process_finish_all(one);
    return process->exit_code == 0;
}

const char *img_process_error(const ImgProcess *process)
{
    if (process->timed_out)
        return img_format("it did not end within its time limit of %ds", process->seconds);
    const char *const *reported = img_process_record(process, "error");
    if (reported)
        return g_intern_string(reported[0]);
    g_autoptr(GPtrArray) lines = img_split(process->output->str, "\n");
    const char *last = lines->len > 0 ? lines->pdata[lines->len - 1] : "no output";
    if (process->exit_code > BY_SIGNAL)
        return img_format("it crashed (%s): %s", strsignal(process->exit_code - BY_SIGNAL), last);
    img_foreach (const char *, line, lines) {
        if (img_text_has("(?i)(error|fatal|undefined|cannot|not found|no such)", line))
            return line;
    }
    return last;
}

const char *const *img_process_record(const ImgProcess *process, const char *kind)
{
    img_foreach (const char *const *, record, process->records) {
        if (img_text_is(record[0], kind) && record[1])
            return record + 1;
    }
    return NULL;
}

const char *img_process_field(const ImgProcess *process, const char *kind)
{
    const char *const *record = process ? img_process_record(process, kind) : NULL;
    return record ? g_intern_string(record[0]) : NULL;
}

static void relay_kind(const ImgProcess *process, const char *kind)
{
    guint count = 0;
    img_foreach (char **, record, process->records) {
        const char *fields[5] = {0};
        if (!img_text_is(record[0], kind) || count++ >= RELAY_LIMIT)
            continue;
        for (gsize i = 0; i < G_N_ELEMENTS(fields) && record[i]; i++)
            fields[i] = record[i];
        img_say(kind, img_text_or(fields[1], ""), fields[2], fields[3], fields[4], NULL);
    }
}

void img_process_relay(const ImgProcess *process, gboolean verdicts)
{
    static const char *const findings[] = {"failed", "warned", "host", "unsuited", "fact"};
    for (gsize i = 0; i < G_N_ELEMENTS(findings); i++)
        relay_kind(process, findings[i]);
    if (verdicts) {
        relay_kind(process, "passed");
        relay_kind(process, "skipped");
    }
}
