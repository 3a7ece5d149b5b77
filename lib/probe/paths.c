#include "probe/paths.h"

#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

static const char *keep(char *text)
{
    const char *kept = g_intern_string(text);
    g_free(text);
    return kept;
}

const char *img_format(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = g_strdup_vprintf(format, args);
    va_end(args);
    return keep(text);
}

const char *img_group(const char *pattern, const char *text, guint index)
{
    g_auto(GStrv) groups = img_text_capture(pattern, text);
    return groups ? g_intern_string(groups[index]) : NULL;
}

guint img_number(const char *text)
{
    return text ? (guint)MIN(g_ascii_strtoull(text, NULL, 10), G_MAXINT) : 0;
}

const char *img_variable(const char *name)
{
    return g_intern_string(img_text_or(g_getenv(name), NULL));
}

const char *img_processor(void)
{
    struct utsname system;
    uname(&system);
    return img_text_or(img_variable("IMGCTL_ARCH"), g_intern_string(system.machine));
}

GPtrArray *img_split(const char *text, const char *separators)
{
    GPtrArray *words = g_ptr_array_new();
    g_auto(GStrv) all = g_strsplit_set(text ? text : "", separators, -1);
    for (char **word = all; *word; word++) {
        if (**word)
            g_ptr_array_add(words, (void *)g_intern_string(*word));
    }
    return words;
}

void img_add_once(GPtrArray *array, const void *item)
{
    if (item && !g_ptr_array_find(array, item, NULL))
        g_ptr_array_add(array, (void *)item);
}

const char *img_list_words(const GPtrArray *words, guint limit)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < MIN(words->len, limit); i++)
        g_string_append_printf(text, "%s%s", i ? ", " : "", (char *)words->pdata[i]);
    if (words->len > limit)
        g_string_append_printf(text, " and %u more", words->len - limit);
    return keep(g_string_free(text, FALSE));
}

const char *img_path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return g_intern_string(slash ? slash + 1 : path);
}

const char *img_path_folder(const char *path)
{
    return keep(g_path_get_dirname(path));
}

const char *img_path_real(const char *path)
{
    return path ? keep(realpath(path, NULL)) : NULL;
}

gboolean img_path_exists(const char *path)
{
    return path && access(path, F_OK) == 0;
}

gboolean img_path_is_library(const char *path)
{
    return strstr(path, ".so") && img_text_matches(".*\\.so(\\.[0-9]\\w*)*", path);
}

gboolean img_path_is_script(const char *path)
{
    char start[2] = {0};
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return FALSE;
    gboolean is_read = read(file, start, sizeof start) == sizeof start;
    close(file);
    return is_read && start[0] == '#' && start[1] == '!';
}

gboolean img_path_is_under(const char *path, const char *folder)
{
    return path && folder && g_str_has_prefix(path, folder) && path[strlen(folder)] == '/';
}

GPtrArray *img_path_glob(const char *folder, const char *pattern)
{
    g_autoptr(GString) whole = g_string_new(NULL);
    for (const char *c = folder; *c; c++)
        g_string_append_printf(whole, "%s%c", strchr("\\*?[]{}", *c) ? "\\" : "", *c);
    g_string_append(whole, pattern);
    GPtrArray *paths = g_ptr_array_new();
    glob_t found = {0};
    glob(whole->str, GLOB_BRACE, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        if (img_path_exists(found.gl_pathv[i]))
            g_ptr_array_add(paths, (void *)g_intern_string(found.gl_pathv[i]));
    }
    globfree(&found);
    return paths;
}

const char *img_path_first(const char *folder, const char *pattern)
{
    g_autoptr(GPtrArray) paths = img_path_glob(folder, pattern);
    return paths->len > 0 ? paths->pdata[0] : NULL;
}

const char *img_path_program(const char *name)
{
    return name ? keep(g_find_program_in_path(name)) : NULL;
}

const char *img_path_first_named(const char *name)
{
    g_autoptr(GPtrArray) folders = img_split(img_variable("PATH"), ":");
    img_foreach (const char *, folder, folders) {
        const char *path = img_format("%s/%s", folder, name);
        struct stat status;
        if (lstat(path, &status) == 0)
            return path;
    }
    return NULL;
}

/* The last of a chain of links that can be read. */
static const char *link_end(const char *path)
{
    enum { LINK_LIMIT = 40 };
    for (int i = 0; i < LINK_LIMIT; i++) {
        g_autofree char *target = g_file_read_link(path, NULL);
        if (!target)
            break;
        path = keep(g_canonicalize_filename(target, img_path_folder(path)));
    }
    return path;
}

const char *img_path_why_not_runnable(const char *path)
{
    struct stat status;
    const char *end = link_end(g_intern_string(path));
    const char *lead = img_text_is(end, path) ? "is" : img_format("leads to %s, which is", end);
    if (stat(path, &status) != 0)
        return errno == EACCES
                   ? img_format("%s unreadable for the image's user (uid %d)", lead, getuid())
                   : img_format("%s missing", lead);
    if (S_ISDIR(status.st_mode) || access(path, X_OK) != 0)
        return img_format("%s not executable for the image's user (uid %d)", lead, getuid());
    return NULL;
}

char *img_path_read(const char *path)
{
    char *text = NULL;
    if (path)
        g_file_get_contents(path, &text, NULL, NULL);
    return text;
}

const char *img_path_search(const char *path, const char *pattern)
{
    g_autofree char *text = img_path_read(path);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!text || !g_regex_match(regex, text, 0, &match))
        return NULL;
    return keep(g_match_info_fetch(match, 1));
}

const char *img_path_without_numbers(const char *path)
{
    GString *plain = g_string_new(NULL);
    for (const char *c = path; *c; c++) {
        if (!g_ascii_isdigit(*c))
            g_string_append_c(plain, *c);
        else if (!g_ascii_isdigit(c[1]))
            g_string_append_c(plain, '#');
    }
    return keep(g_string_free(plain, FALSE));
}

const char *img_path_work(void)
{
    return img_text_or(img_variable("IMGCTL_WORK"), IMG_PROBE_HOME "/work");
}
