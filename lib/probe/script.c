#include "probe/script.h"

#include "probe/image.h"
#include "probe/process.h"
#include "probe/say.h"

#define SHELL "/bin/sh"

/* A shell starts its own messages with the script's path. */
#define MISSING_TOOL "(?m).*?^" IMG_PROBE_HOME "/[^\\n]*?([^\\s:]+): (?:command )?not found$.*"

/* A component may try a program of its own and go on without it. It does not expect these to lack.
 */
#define BASIC_TOOLS "awk|cat|cut|find|grep|head|ls|readlink|sed|sort|tail|tr|wc|xargs"

static const char *find_missing_tool(ImgScriptKind kind, const char *output)
{
    const char *tool = kind == IMG_SCRIPT_USERS ? NULL : img_group(MISSING_TOOL, output, 0);
    return kind == IMG_SCRIPT_OURS || img_text_matches(BASIC_TOOLS, tool) ? tool : NULL;
}

void img_script_run(const char *path, ImgScriptKind kind, int seconds)
{
    const char *why_not = img_path_why_not_runnable(SHELL);
    if (why_not) {
        img_say_failed(img_format("this check is a shell script, and " SHELL " %s", why_not), SHELL,
                       NULL, "give the image a shell, or waive the check");
        return;
    }
    img_image_enter_scratch();
    g_autoptr(ImgProcess) process =
        img_process_new(seconds, SHELL, IMG_PROBE_HOME "/checks/run.sh", path, NULL);
    process->echo = TRUE;
    img_process_finish(process);
    img_process_relay(process, TRUE);
    const char *tool = find_missing_tool(kind, process->output->str);
    g_autoptr(GPtrArray) lines = img_split(process->output->str, "\r\n");
    const char *last = lines->len > 0 ? lines->pdata[lines->len - 1] : "no output";
    if (tool)
        img_say_failed(img_format("the check needs %s, which is not on PATH", tool), NULL, NULL,
                       "install it, or waive the check");
    else if (process->timed_out)
        img_say_failed(img_format("the time limit of %ds passed", seconds), NULL, "jobs that hang",
                       "find out from the log what hung, or raise the check's time limit");
    else if (process->exit_code != 0 && !img_process_record(process, "failed"))
        img_say_failed(img_format("exit code %d: %s", process->exit_code, last), NULL, NULL, NULL);
    else if (kind != IMG_SCRIPT_OURS && !img_process_record(process, "passed"))
        img_say_passed("ran without error");
}
