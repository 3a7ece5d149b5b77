#include "recipe/apart.h"

#include "core/text.h"
#include "recipe/dockerfile.h"

#define FOLDER ".imgctl-context"

typedef struct {
    GString *text;
    gboolean takes_all;    /* A source may match any file at the top of the context. */
    gboolean needs_top;    /* ADD has a variable, which may hold a URL and so stays as it is. */
    gboolean has_triggers; /* ONBUILD reads the context. */
} Rewriter;

/* With `--parents`, only what follows the first /./ of a source is kept. The caller frees it. */
static char *redirect(Rewriter *rewriter, const char *source, gboolean keeps_parents)
{
    g_auto(GStrv) parts = img_text_capture("([\"']?)(?:\\.{0,2}/|\\.\\.(?=[\"']?$))*(.*)", source);
    rewriter->takes_all |= img_text_matches("\\.?[\"']?|[^/]*[*?\\[$].*", parts[1]);
    gboolean needs_pivot = keeps_parents && !strstr(parts[1], "/./");
    return g_strconcat(parts[0], FOLDER, needs_pivot ? "/./" : "/", parts[1], NULL);
}

static gboolean is_in_context(Rewriter *rewriter, const char *keyword, const char *source)
{
    if (g_str_has_prefix(source, "<<"))
        return FALSE;
    if (img_text_is(keyword, "COPY"))
        return TRUE;
    gboolean is_variable = img_text_matches("\"?\\$.*", source);
    rewriter->needs_top |= is_variable;
    return !is_variable && !img_text_matches("[\"']?(\\w+://|[\\w.-]+@[\\w.-]+:).*", source);
}

/* The caller frees the result, which is NULL for a copy from an image. */
static char *rewrite_copy(Rewriter *rewriter, const char *keyword, const char *flags,
                          const char *arguments)
{
    if (img_text_matches("(?i)(.*\\s)?--from=.*", flags))
        return NULL;
    g_autoptr(ImgList) listed = img_dockerfile_read_list(arguments);
    g_autoptr(ImgList) paths = listed ? img_list_copy(listed) : img_list_split(arguments, " \t");
    gboolean keeps_parents = img_text_matches("(.*\\s)?--parents(=true)?\\s.*", flags);
    for (guint i = 0; i + 1 < paths->len; i++) {
        if (!is_in_context(rewriter, keyword, paths->pdata[i]))
            continue;
        g_autofree char *source = paths->pdata[i];
        paths->pdata[i] = redirect(rewriter, source, keeps_parents);
    }
    g_autofree char *start = g_strconcat(keyword, " ", flags, NULL);
    if (!listed) {
        g_autofree char *joined = img_list_join(paths, " ");
        return g_strconcat(start, joined, "\n", NULL);
    }
    GString *line = g_string_new(NULL);
    img_dockerfile_exec(line, start, paths);
    return g_string_free(line, FALSE);
}

static gboolean mounts_context(const char *flag)
{
    return g_str_has_prefix(flag, "--mount=") &&
           !img_text_matches("(?i).*[=,]\"?(from=|type=\"?(?!\"?bind)).*", flag);
}

/* The caller frees the result, which is NULL if nothing of the context is mounted. */
static char *rewrite_run(Rewriter *rewriter, const char *flags, const char *command)
{
    g_autoptr(ImgList) given = img_list_split(flags, " \t"), written = img_list_new();
    gboolean has_changed = FALSE;
    img_list_each (given, flag) {
        if (!mounts_context(flag)) {
            img_list_add(written, flag);
            continue;
        }
        g_auto(GStrv) parts = img_text_capture("(?i)(.*[=,]\"?(?:src|source)=)([^,]*)(.*)", flag);
        g_autofree char *source = redirect(rewriter, parts ? parts[1] : ".", FALSE);
        if (parts)
            img_list_addf(written, "%s%s%s", parts[0], source, parts[2]);
        else
            img_list_addf(written, "%s,source=%s", flag, source);
        has_changed = TRUE;
    }
    if (!has_changed)
        return NULL;
    g_autofree char *joined = img_list_join(written, " ");
    return g_strconcat("RUN ", joined, " ", command, "\n", NULL);
}

static gboolean take_instruction(const ImgInstruction *instruction, void *data,
                                 G_GNUC_UNUSED GError **error)
{
    Rewriter *rewriter = data;
    g_autofree char *line = img_dockerfile_join_lines(instruction->text);
    g_auto(GStrv) parts = img_text_capture("\\s*(\\S*)\\s*((?:--\\S+\\s+)*+)(.*)", line);
    g_autofree char *keyword = g_ascii_strup(parts[0], -1), *rewritten = NULL;
    if (img_text_matches("COPY|ADD", keyword))
        rewritten = rewrite_copy(rewriter, keyword, parts[1], parts[2]);
    else if (img_text_is(keyword, "RUN"))
        rewritten = rewrite_run(rewriter, parts[1], parts[2]);
    else if (img_text_is(keyword, "ONBUILD"))
        rewriter->has_triggers |= img_text_matches("(?i)(COPY|ADD|RUN\\s+--mount).*", parts[2]);

    g_string_append(rewriter->text, rewritten ? rewritten : instruction->text);
    g_string_append(rewriter->text, instruction->heredocs);
    for (guint i = instruction->line; rewritten && i < instruction->last_line; i++)
        g_string_append_c(rewriter->text, '\n');
    return TRUE;
}

gboolean img_apart_set(ImgFileSet *context, const ImgFileSet *own, GString *dockerfile,
                       gboolean has_triggers)
{
    g_autoptr(GString) text = g_string_new(NULL);
    Rewriter rewriter = {text, .has_triggers = has_triggers};
    img_dockerfile_each(dockerfile->str, take_instruction, &rewriter, NULL);
    if (rewriter.has_triggers)
        return FALSE;
    if (!rewriter.takes_all)
        return TRUE;

    g_autoptr(ImgList) paths = img_fileset_paths(own, "");
    img_list_each (rewriter.needs_top ? NULL : paths, path)
        img_fileset_remove(context, path);
    /* It has been obeyed, and a builder that read it might leave out the whole folder. */
    img_fileset_remove(context, ".dockerignore");
    img_fileset_add_dated(context, FOLDER, &(ImgFile){.mode = IMG_MODE_FOLDER, .text = ""}, 0);
    img_fileset_add_under(context, FOLDER, own);
    /* What follows the last line's end was read as one more line. */
    g_string_truncate(text, text->len - g_str_has_suffix(dockerfile->str, "\n"));
    g_string_assign(dockerfile, text->str);
    return TRUE;
}
