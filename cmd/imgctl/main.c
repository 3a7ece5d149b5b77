#include "commands/handlers.h"
#include "commands/junit.h"
#include "commands/result.h"
#include "core/release.h"
#include "daemon.h"
#include "files/disk.h"
#include "files/fetch.h"
#include "options.h"
#include "progress.h"

#include <malloc.h>
#include <signal.h>

static const Verb *const VERBS[IMG_VERB_NONE] = {
#define VERB(id, name, ...) &verb_##name,
#include "commands/verbs.def"
#undef VERB
};

static ImgTask *interruptible; /* The one global: a signal handler has no other way in. */

static void on_signal(G_GNUC_UNUSED int number)
{
    img_task_cancel(interruptible);
}

/* The first signal cancels the work and lets it clean up. A second one ends the process. */
static void handle_signals(void (*handler)(int))
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESETHAND | SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

static json_t *run(const Invocation *invocation)
{
    ImgVerb verb = invocation->command->verb;
    g_autoptr(GError) error = NULL;
    json_t *result = NULL;
    if (IMG_VERBS[verb].kind == IMG_KIND_JOB)
        result = daemon_delegate(invocation, &error);
    if (!result && !error && VERBS[verb]->run)
        result = VERBS[verb]->run(invocation, &error);
    if (result)
        return result;
    if (error)
        return img_result_of_error(error);
    return img_call_run(IMG_HANDLERS[verb], invocation->command,
                        &(ImgSite){.home = invocation->home}, invocation->task);
}

/* Each "reproduce" in @value is to work where the command was typed. */
static void add_directory(json_t *value, const char *option)
{
    const char *line = img_json_text(value, "reproduce");
    if (line && !strstr(line, " -C "))
        img_json_setf(value, "reproduce", "%s %s", line, option);
    img_json_each (value, item)
        add_directory(item, option);
    img_json_each_member (value, key, member)
        add_directory(member, option);
}

static json_t *perform(const ImgCommand *command, GError **error)
{
    g_autofree char *home = NULL;
    if (IMG_VERBS[command->verb].kind != IMG_KIND_NO_WORKSPACE &&
        !img_workspace_find(command->directory, &home, error))
        return NULL;
    Progress *progress = progress_new(command->verbose, command->quiet);
    g_autoptr(ImgTask) task = interruptible = img_task_new(progress_show, progress);
    handle_signals(on_signal);
    (void)signal(SIGPIPE, SIG_IGN);
    json_t *result = run(&(Invocation){home, command, task});
    handle_signals(SIG_DFL);
    (void)signal(SIGPIPE, SIG_DFL);
    progress_free(progress);
    if (command->directory) {
        g_autoptr(ImgList) words = img_list_of("-C", command->directory);
        g_autofree char *option = img_list_for_shell(words);
        add_directory(result, option);
    }
    return result;
}

static void write_junit(const char *path, json_t *result)
{
    json_t *images = json_object_get(result, "images");
    g_autoptr(json_t) suites = images ? json_incref(images) : json_pack("[O]", result);
    g_autofree char *xml = img_junit_write(suites);
    g_autoptr(GError) error = NULL;
    if (!img_disk_write(path, xml, -1, &error))
        img_result_set_error(result, error);
}

/* Returns the exit status. @verb is IMG_VERB_NONE if the command never ran. */
static int report(const json_t *result, ImgVerb verb, gboolean as_json)
{
    /* A retry's result is that of the job which it has run again. */
    if (verb == IMG_VERB_RETRY)
        verb = img_verb_find(img_json_text(result, "verb"));
    if (as_json) {
        g_autofree char *text = img_json_pretty(result);
        (void)fputs(text, stdout);
    } else if (img_json_flag(result, "detached")) {
        printf("%" JSON_INTEGER_FORMAT "\n", img_json_int(result, "job"));
    } else if (verb != IMG_VERB_NONE && VERBS[verb]->print) {
        VERBS[verb]->print(result);
    }
    gboolean written = fflush(stdout) == 0;
    print_failures(stderr, result);
    print_indented(
        stderr, "imgctl: ", written ? img_json_text(result, "error") : "cannot write the result");
    if (img_json_text(result, "error"))
        print_indented(stderr, "imgctl: the whole log: ", img_json_text(result, "log"));
    print_indented(stderr, "imgctl: reproduce: ", img_json_text(result, "reproduce"));
    return (int)img_status_combine((ImgStatus)img_json_int(result, "status"),
                                   written ? IMG_STATUS_OK : IMG_STATUS_UNAVAILABLE);
}

/* For a command line that cannot be read. What follows "--" is another program's. */
static gboolean mentions_json(char **argv)
{
    for (char **word = argv; *word && !img_text_is(*word, "--"); word++) {
        if (img_text_is(*word, "--json"))
            return TRUE;
    }
    return FALSE;
}

int main(G_GNUC_UNUSED int argc, char **argv)
{
    if (img_fetch_serve(argv))
        return IMG_STATUS_OK;
    /* Left to itself, malloc would keep the buffers with which each thread has compressed. */
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
    g_autoptr(ImgCommand) command = img_command_new();
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) result = NULL;
    gboolean is_read = options_parse(argv, command, &error);
    if (!is_read) {
        if (command->verb == IMG_VERB_NONE)
            img_error_append(&error, "; see 'imgctl --help'");
        else
            img_error_append(&error, "; see 'imgctl %s --help'", IMG_VERBS[command->verb].name);
    } else if (command->version) {
        printf("imgctl %s (%s)\n", IMG_RELEASE_VERSION, IMG_RELEASE_COMMIT);
        return IMG_STATUS_OK;
    } else if (command->help) {
        help_print(command->verb);
        return IMG_STATUS_OK;
    } else {
        result = perform(command, &error);
    }

    gboolean as_json = is_read ? command->json : mentions_json(argv);
    if (!result) {
        result = img_result_of_error(error);
        return report(result, IMG_VERB_NONE, as_json);
    }
    if (command->junit)
        write_junit(command->junit, result);
    return report(result, command->verb, as_json);
}
