#include "probe/startup.h"

#include "probe/process.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { STARTUP_LIMIT_S = 30, SCRIPT_LIMIT = 256 << 10 };

#define MARK "imgctl-environment:"

/* "$@" where a command stands, not where another program's arguments do. */
#define RUNS_ARGUMENTS                                                                             \
    "(?m).*(^|[;&|]|\\b(exec|then|else)|\\b(gosu|su-exec)\\s+\\S+|(?<!set)\\s--)\\s*\"?\\$\\{?@.*"

GPtrArray *img_startup_words(const char *variable)
{
    GPtrArray *words = g_ptr_array_new();
    g_auto(GStrv) parsed = NULL;
    if (img_variable(variable))
        g_shell_parse_argv(img_variable(variable), NULL, &parsed, NULL);
    for (char **word = parsed; word && *word; word++)
        g_ptr_array_add(words, (void *)g_intern_string(*word));
    return words;
}

char *img_startup_text(const char *word)
{
    const char *path = img_path_exists(word) ? word : img_path_program(word);
    FILE *file = path && g_file_test(path, G_FILE_TEST_IS_REGULAR) ? fopen(path, "re") : NULL;
    if (!file)
        return g_strdup(word);
    char *text = g_malloc0(SCRIPT_LIMIT + 1);
    size_t size = fread(text, 1, SCRIPT_LIMIT, file);
    (void)fclose(file);
    gboolean other_language = g_str_has_prefix(text, "#!") &&
                              !img_text_matches("#![^\\n]*\\b(ba|da|a|z|k)?sh\\b.*", text);
    if (strlen(text) < size || other_language)
        *text = '\0';
    for (char *at = text; (at = strstr(at, "\\\n"));)
        at[0] = at[1] = ' ';
    return text;
}

gboolean img_startup_runs_arguments(const GPtrArray *entrypoint)
{
    img_foreach (const char *, word, entrypoint) {
        g_autofree char *text = img_startup_text(word);
        if (img_text_matches(RUNS_ARGUMENTS, text))
            return TRUE;
    }
    return FALSE;
}

gboolean img_startup_drops_arguments(const GPtrArray *entrypoint)
{
    if (entrypoint->len != 3 || !img_text_matches("-\\w*c", entrypoint->pdata[1]))
        return FALSE;
    g_autofree char *text = img_startup_text(entrypoint->pdata[2]);
    return !img_text_is(text, entrypoint->pdata[2]) &&
           img_text_has("(?m)^\\s*exec\\s+\"?\\$\\{?@", text);
}

static GPtrArray *find_launcher(void)
{
    GPtrArray *words = img_startup_words("IMGCTL_ENTRYPOINT");
    if (img_startup_runs_arguments(words))
        return words;
    g_ptr_array_unref(words);
    if (img_path_exists(img_variable("BASH_ENV")) && img_path_program("bash"))
        return img_split("bash|-c|exec \"$@\"|bash", "|");
    const char *file = img_variable("ENV");
    if (file && *file == '/' && g_file_test(file, G_FILE_TEST_IS_REGULAR))
        return img_split("sh|-c|. \"$ENV\"; exec \"$@\"|sh", "|");
    return NULL;
}

/* Runs @process, which ends in img_startup_print_environment(). NULL if it does not get there. */
static GStrv learn_variables(ImgProcess *process)
{
    img_process_finish(process);
    const char *encoded = img_group(".*" MARK "(\\S*).*", process->output->str, 0);
    if (!encoded)
        return NULL;
    gsize size = 0;
    g_autofree char *all = (char *)g_base64_decode(encoded, &size);
    GPtrArray *variables = g_ptr_array_new();
    for (gsize at = 0; at < size; at += strnlen(all + at, size - at) + 1)
        g_ptr_array_add(variables, g_strndup(all + at, size - at));
    g_ptr_array_add(variables, NULL);
    return (GStrv)g_ptr_array_free(variables, FALSE);
}

/* Ours stay as imgctl set them. */
static void take_variables(char **variables)
{
    g_auto(GStrv) before = g_listenv();
    for (char **name = before; *name; name++) {
        if (g_str_has_prefix(*name, "LD_"))
            g_unsetenv(*name);
    }
    for (char **variable = variables; *variable; variable++) {
        g_auto(GStrv) parts = g_strsplit(*variable, "=", 2);
        if (parts[0] && *parts[0] && parts[1] && !g_str_has_prefix(*variable, "IMGCTL_"))
            g_setenv(parts[0], parts[1], TRUE);
    }
}

const char *img_startup_adopt(void)
{
    g_autoptr(GPtrArray) command = find_launcher();
    if (!command)
        return NULL;
    g_ptr_array_add(command, (void *)img_path_real("/proc/self/exe"));
    g_ptr_array_add(command, "environment");
    g_autoptr(ImgProcess) process = img_process_new_from(STARTUP_LIMIT_S, command);
    g_auto(GStrv) variables = learn_variables(process);
    if (!variables)
        return img_process_error(process);
    take_variables(variables);
    return NULL;
}

const char *img_startup_account(void)
{
    return img_path_search("/etc/passwd", img_format("^([^:\\n]*:[^:\\n]*:%u:.*)", getuid()));
}

static void add_system_variables(ImgProcess *process)
{
    g_autofree char *text = img_path_read("/etc/environment");
    g_autoptr(GPtrArray) lines = img_split(text, "\n");
    img_foreach (const char *, line, lines) {
        g_auto(GStrv) parts = img_text_capture("\\s*(?:export )?(\\w+)=[\"']?(.*?)[\"']?", line);
        if (parts)
            img_process_set(process, parts[0], parts[1]);
    }
}

GStrv img_startup_log_in(gboolean by_server, const char **why_not)
{
    g_auto(GStrv) account =
        img_text_capture("([^:]*):(?:[^:]*:){4}([^:]*):([^:]*)", img_startup_account());
    const char *shell = account && img_text_matches(".*/(ba|da|a|z|k)?sh", account[2])
                            ? img_path_program(account[2])
                            : NULL;
    shell = img_text_or(shell, img_text_or(img_path_program("/bin/bash"), "/bin/sh"));
    g_autoptr(ImgProcess) process =
        img_process_new(STARTUP_LIMIT_S, shell, "-l", "-c", "exec \"$0\" environment",
                        img_path_real("/proc/self/exe"), NULL);
    g_clear_pointer(&process->environment, g_strfreev);
    img_process_set(process, "PATH", "/usr/local/bin:/usr/bin:/bin");
    img_process_set(process, "SHELL", shell);
    img_process_set(process, "HOME", account ? account[1] : "/");
    if (account) {
        img_process_set(process, "USER", account[0]);
        img_process_set(process, "LOGNAME", account[0]);
    }
    if (by_server)
        add_system_variables(process);
    GStrv variables = learn_variables(process);
    *why_not = variables ? NULL : img_process_error(process);
    return variables;
}

/* On standard output, since an entrypoint may change to a user who cannot open the report. */
void img_startup_print_environment(void)
{
    g_autoptr(GByteArray) all = g_byte_array_new();
    g_auto(GStrv) variables = g_get_environ();
    for (char **each = variables; *each; each++)
        g_byte_array_append(all, (guint8 *)*each, strlen(*each) + 1);
    g_autofree char *encoded = g_base64_encode(all->data, all->len);
    printf("\n" MARK "%s\n", encoded);
}
