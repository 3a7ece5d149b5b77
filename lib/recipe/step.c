#include "recipe/step.h"

#include "core/canonical.h"
#include "core/text.h"

const char *const IMG_STEP_KEYWORDS[] = {
    "ARG", "CMD",  "ENTRYPOINT", "ENV",     "EXPOSE", "HEALTHCHECK", "LABEL",   "USER",
    "ADD", "COPY", "FROM",       "ONBUILD", "RUN",    "SHELL",       "WORKDIR", NULL};

static void step_clear(void *data)
{
    ImgStep *step = data;
    g_free(step->text);
    g_free(step->heredocs);
    img_array_free(step->flags);
    g_free(step->arguments);
    img_array_free(step->words);
}

static void step_unref(ImgStep *step)
{
    g_atomic_rc_box_release_full(step, step_clear);
}

ImgSteps *img_steps_new(void)
{
    return img_array_new(step_unref);
}

void img_steps_share(ImgSteps *steps, const ImgStep *step)
{
    g_ptr_array_add(steps, g_atomic_rc_box_acquire((ImgStep *)step));
}

ImgStep *img_steps_add_text(ImgSteps *steps, ImgStepKind kind, const char *text)
{
    ImgStep *step = g_atomic_rc_box_new(ImgStep);
    *step = (ImgStep){kind, g_strdup(text), .heredocs = g_strdup("")};
    g_ptr_array_add(steps, step);
    return step;
}

ImgStep *img_steps_add(ImgSteps *steps, ImgStepKind kind, const ImgList *flags,
                       const char *arguments)
{
    g_autoptr(GString) text = g_string_new(IMG_STEP_KEYWORDS[kind]);
    img_list_each (flags, flag)
        g_string_append_printf(text, " %s", flag);
    g_string_append_printf(text, " %s\n", arguments);
    ImgStep *step = img_steps_add_text(steps, kind, text->str);
    step->flags = img_list_copy(flags);
    step->arguments = g_strdup(arguments);
    return step;
}

ImgStep *img_steps_addf(ImgSteps *steps, ImgStepKind kind, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_autofree char *arguments = g_strdup_vprintf(format, values);
    va_end(values);
    return img_steps_add(steps, kind, NULL, arguments);
}

static char *write_words(const ImgList *words)
{
    g_autoptr(ImgList) quoted = img_list_new();
    img_list_each (words, word)
        g_ptr_array_add(quoted, img_canonical("%s", word));
    g_autofree char *joined = img_list_join(quoted, ", ");
    return g_strconcat("[", joined, "]", NULL);
}

ImgStep *img_steps_add_words(ImgSteps *steps, ImgStepKind kind, const ImgList *flags,
                             const ImgList *words)
{
    g_autofree char *list = write_words(words);
    ImgStep *step = img_steps_add(steps, kind, flags, list);
    step->words = img_list_copy(words);
    return step;
}

void img_steps_add_healthcheck(ImgSteps *steps, const ImgList *flags, const ImgList *words)
{
    g_autofree char *list = write_words(words), *command = g_strconcat("CMD ", list, NULL);
    if (words->len == 0)
        img_steps_add(steps, IMG_STEP_HEALTHCHECK, NULL, "NONE");
    else
        img_steps_add(steps, IMG_STEP_HEALTHCHECK, flags, command);
}

/* Appends @value as it would stand between double quotes. */
static void append_escaped(GString *text, const char *value, char escape)
{
    for (const char *c = value; *c; c++) {
        if (*c == '"' || *c == escape || *c == '$')
            g_string_append_c(text, escape);
        g_string_append_c(text, *c == '\n' || *c == '\r' ? ' ' : *c);
    }
}

static void append_pairs(GString *text, const ImgMap *pairs, gboolean ahead, char escape)
{
    g_autoptr(GPtrArray) sorted = img_map_sorted(pairs);
    img_foreach (const ImgPair *, pair, sorted) {
        g_string_append_printf(text, " %c\n    %s=\"", escape, pair->key);
        append_escaped(text, pair->text, escape);
        if (ahead)
            g_string_append_printf(text, "${%s:+:}${%s}", pair->key, pair->key);
        g_string_append_c(text, '"');
    }
}

void img_steps_add_pairs(ImgSteps *steps, ImgStepKind kind, const ImgMap *pairs,
                         const ImgMap *ahead, char escape)
{
    if (img_map_size(pairs) + img_map_size(ahead) == 0)
        return;
    g_autoptr(GString) text = g_string_new(NULL);
    append_pairs(text, ahead, TRUE, escape);
    append_pairs(text, pairs, FALSE, escape);
    img_steps_add(steps, kind, NULL, g_strchug(text->str));
}

/* The builder fills in variables in these paths, and drops quotes, even in a list. */
static char *quote_path(const char *path, char escape)
{
    GString *quoted = g_string_new("\"");
    append_escaped(quoted, path, escape);
    return g_string_free(g_string_append_c(quoted, '"'), FALSE);
}

void img_steps_add_workdir(ImgSteps *steps, const char *folder, char escape)
{
    g_autofree char *quoted = quote_path(folder, escape);
    img_steps_add(steps, IMG_STEP_WORKDIR, NULL, quoted);
}

void img_steps_add_copy(ImgSteps *steps, const char *stage, const char *source, const char *target,
                        const char *owner)
{
    g_autoptr(ImgList) flags = img_list_new(), paths = img_list_new();
    if (stage)
        img_list_addf(flags, "--from=%s", stage);
    if (owner)
        img_list_addf(flags, "--chown=%s", owner);
    g_ptr_array_add(paths, quote_path(source, '\\'));
    g_ptr_array_add(paths, quote_path(target, '\\'));
    img_steps_add_words(steps, IMG_STEP_COPY, flags, paths);
}

ImgStep *img_steps_add_copy_from(ImgSteps *steps, const char *stage, const char *paths)
{
    g_autoptr(ImgList) flags = img_list_new();
    img_list_addf(flags, "--from=%s", stage);
    return img_steps_add(steps, IMG_STEP_COPY, flags, paths);
}

static gsize count_lines(const ImgStep *step)
{
    g_autofree char *written = g_strconcat(step->text, step->heredocs, NULL);
    gsize count = 0;
    for (const char *c = written; *c; c++)
        count += *c == '\n';
    return count;
}

void img_steps_pad(ImgSteps *steps, const ImgStep *original)
{
    gsize wanted = count_lines(original);
    for (gsize lines = count_lines(img_at(steps, steps->len - 1)); lines < wanted; lines++)
        img_steps_add_text(steps, IMG_STEP_COMMENT, "\n");
}

gboolean img_steps_can_resume(const ImgSteps *steps, gsize count)
{
    const ImgStep *first = img_at(steps, 0);
    if (count == 0 || !img_text_is(first->text, "FROM base\n"))
        return FALSE;
    for (gsize i = 1; i < count; i++) {
        const ImgStep *step = steps->pdata[i];
        if (step->kind == IMG_STEP_FROM || step->kind == IMG_STEP_ONBUILD ||
            step->kind == IMG_STEP_SHELL)
            return FALSE;
        if (step->kind == IMG_STEP_ARG && strchr(step->arguments, '$'))
            return FALSE;
    }
    return TRUE;
}

char *img_steps_text(const ImgSteps *steps, gsize count)
{
    GString *text = g_string_new(NULL);
    for (gsize i = 0; i < count; i++) {
        const ImgStep *step = steps->pdata[i];
        g_string_append(text, step->text);
        g_string_append(text, step->heredocs);
    }
    return g_string_free(text, FALSE);
}

ImgList *img_step_command(const ImgStep *step, const ImgList *shell)
{
    if (step->words)
        return img_list_copy(step->words);
    g_auto(GStrv) body = NULL;
    if (img_text_matches("<<-?\\S+", step->arguments))
        body = img_text_capture("(.*\\n)?[^\\n]*\\n", step->heredocs);
    if (body && g_str_has_prefix(body[0], "#!"))
        return img_list_of("/bin/sh", "-c",
                           "f=$(mktemp) && printf %s \"$1\" >\"$f\" && chmod +x \"$f\" && \"$f\"",
                           "sh", body[0]);
    ImgList *words = img_list_copy(shell);
    if (body)
        img_list_add(words, body[0]);
    else
        img_list_addf(words, "%s%s%s", step->arguments, *step->heredocs ? "\n" : "",
                      step->heredocs);
    return words;
}
