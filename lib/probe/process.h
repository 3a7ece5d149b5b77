/* probe/process.h: running the image's programs, each within a time limit.
 *
 * A program reports apart from its output, by writing records to the file that $IMGCTL_REPORT
 * names. A record's fields are parted by the byte 037, and it ends with 036. */
#pragma once

#include "probe/paths.h"

/* The report's file, opened in Python. Before 3.7.6, the mode 'a' fails on a pipe. */
#define IMG_PYTHON_REPORT                                                                          \
    "os.fdopen(os.open(os.environ['IMGCTL_REPORT'], os.O_WRONLY | os.O_APPEND), 'w')"

typedef struct {
    GStrv command;
    GStrv environment;
    int seconds;
    const char *folder;  /* Where it starts, if that can be entered; may be NULL. */
    gboolean echo;       /* Pass its output on to standard error as it comes. */
    gboolean until_idle; /* Its time is also up once it only waits, as a server does. */

    /* Set when it has run. */
    int exit_code; /* 128 and the signal's number if one ended it; 127 if it could not start. */
    gboolean timed_out;
    GString *output;    /* The end of both streams. */
    GPtrArray *records; /* Of GStrv. */
} ImgProcess;

/* The arguments end at the first NULL. The program is looked up on PATH. */
ImgProcess *img_process_new(int seconds, const char *program, ...) G_GNUC_NULL_TERMINATED;
ImgProcess *img_process_new_from(int seconds, const GPtrArray *command);
void img_process_set(ImgProcess *process, const char *variable, const char *value);
void img_process_free(ImgProcess *process);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgProcess, img_process_free)

/* Returns whether it ended in time with code 0. If something else kills it, as the kernel does
 * when memory runs out, that is reported as a fault of the host, unless it is run until idle. */
gboolean img_process_finish(ImgProcess *process);

/* Runs each of @processes to its end, as img_process_finish() does, a few at a time. */
void img_process_finish_all(const GPtrArray *processes);

/* Why it failed, in one line. */
const char *img_process_error(const ImgProcess *process);

/* The first record of @kind, from its second field; NULL if there is none. */
const char *const *img_process_record(const ImgProcess *process, const char *kind);

/* The second field of the first record of @kind; NULL if there is none, or no @process. */
const char *img_process_field(const ImgProcess *process, const char *kind);

/* Passes its findings and facts on as ours, and with @verdicts also "passed" and "skipped". */
void img_process_relay(const ImgProcess *process, gboolean verdicts);
