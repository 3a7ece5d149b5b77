#include "recipe/stages.h"

#include "core/text.h"
#include "recipe/dockerfile.h"

#include <fnmatch.h>

#define GAP "(?:\\s|[\\\\`][ \\t]*\\n|#[^\\n]*\\n)++"
#define FLAGS "(?:--\\S+" GAP ")"
#define SOURCE "([^\\s,\\\\`]+)"

enum { EXPANSION_LIMIT = 4096 };

typedef struct {
    char *name;         /* In lower case; "" if it has none. */
    guint first_source; /* That of its FROM. The rest of its sources follow. */
    gboolean needed;
} Stage;

typedef struct {
    ImgStages *stages;
    const ImgMap *arguments;
    ImgMap *known; /* The ARGs before the first FROM. */
    gboolean past_directives;
} Reader;

/* What ${NAME#pattern}, ##, % and %% leave of @value. */
static char *trim(const char *value, const char *operator, const char * pattern)
{
    gsize length = strlen(value);
    gboolean front = *operator== '#';
    for (gsize step = 0; step <= length; step++) {
        gsize cut = operator[1] ? length - step : step;
        g_autofree char *piece = g_strndup(front ? value : value + length - cut, cut);
        if (fnmatch(pattern, piece, 0) == 0)
            return g_strndup(front ? value + cut : value, length - cut);
    }
    return g_strdup(value);
}

/* Knows $NAME, ${NAME}, ${NAME:-other}, ${NAME:+other} and the trimming forms, and drops quotes. */
static char *expand(const char *word, const ImgMap *known)
{
    GString *text = g_string_new(NULL);
    while (*word && text->len < EXPANSION_LIMIT) {
        g_auto(GStrv) parts = *word == '$'
                                  ? img_text_capture("(\\$(?:(\\w+)|\\{(\\w+)(?::?([-+]|##?|%%?)((?"
                                                     ":\\$\\{\\w+\\}|[^}])*))?\\})).*",
                                                     word)
                                  : NULL;
        if (!parts) {
            if (*word != '"' && *word != '\'')
                g_string_append_c(text, *word);
            word++;
            continue;
        }
        const char *value = img_text_or(img_map_get(known, img_text_or(parts[1], parts[2])), "");
        g_autofree char *expanded = NULL;
        if (*parts[3] == '#' || *parts[3] == '%')
            expanded = trim(value, parts[3], parts[4]);
        else if (*parts[3] == (*value ? '+' : '-'))
            expanded = expand(parts[4], known);
        g_string_append(text, expanded ? expanded : value);
        word += strlen(parts[0]);
    }
    return g_string_free(text, FALSE);
}

static void declare(const Reader *reader, const char *declarations)
{
    g_autoptr(ImgList) words = img_list_split(declarations, " \t\n\\`");
    img_list_each (words, word) {
        g_auto(GStrv) parts = img_text_capture("(\\w+)(=(.*))?", word);
        if (!parts)
            continue;
        g_autofree char *preset = *parts[1] ? expand(parts[2], reader->known) : NULL;
        const char *given = img_map_get(reader->arguments, parts[0]);
        img_map_set(reader->known, parts[0], given ? given : preset);
    }
}

/* @written stands at @offset in the text of @step. */
static ImgSource *add_source(const Reader *reader, const ImgStep *step, gsize offset,
                             const char *written)
{
    ImgSource *source =
        img_new(ImgSource, step, offset, g_strdup(written), .name = expand(written, reader->known));
    g_ptr_array_add(reader->stages->sources, source);
    return source;
}

static void read_from(const Reader *reader, const ImgStep *step)
{
    g_auto(GStrv) from = img_text_capture(
        "(?i)(\\s*FROM" GAP FLAGS "*+)([^\\s\\\\`]+)(?:" GAP "AS" GAP "(\\S+))?.*", step->text);
    Stage *stage = img_new(Stage, g_ascii_strdown(from ? from[2] : "", -1),
                           reader->stages->sources->len, FALSE);
    g_ptr_array_add(reader->stages->stages, stage);
    /* The builder says what is wrong with one that cannot be read. */
    add_source(reader, step, from ? strlen(from[0]) : 0, from ? from[1] : "scratch");
}

/* A RUN may have several mounts. */
static void read_copies(const Reader *reader, const ImgStep *step)
{
    const char *pattern =
        "(?i)(\\s*(?:COPY|RUN)" GAP FLAGS "*?--(?:mount=\\S*?)?from=)" SOURCE ".*";
    for (gsize offset = 0;; pattern = "(\\S*+" GAP FLAGS "*?--mount=\\S*?from=)" SOURCE ".*") {
        g_auto(GStrv) found = img_text_capture(pattern, step->text + offset);
        if (!found)
            return;
        add_source(reader, step, offset + strlen(found[0]), found[1]);
        offset += strlen(found[0]) + strlen(found[1]);
    }
}

static void read_step(Reader *reader, const ImgStep *step)
{
    reader->past_directives |= !img_text_matches("\\s*#\\s*\\w+\\s*=.*", step->text);
    g_auto(GStrv) syntax =
        img_text_capture("(?i)(\\s*#\\s*syntax\\s*=\\s*)" SOURCE ".*", step->text);
    if (syntax && !reader->past_directives)
        reader->stages->syntax = add_source(reader, step, strlen(syntax[0]), syntax[1]);
    if (step->kind == IMG_STEP_ARG && step->stage < 0)
        declare(reader, step->arguments);
    else if (step->kind == IMG_STEP_FROM)
        read_from(reader, step);
    else
        read_copies(reader, step);
}

/* The index of the stage called @name among the first @count, or -1. */
static int find_stage(const ImgStages *stages, const char *name, guint count)
{
    for (guint i = count; *name && i-- > 0;) {
        if (g_ascii_strcasecmp(((const Stage *)stages->stages->pdata[i])->name, name) == 0)
            return (int)i;
    }
    guint64 number = 0;
    if (count > 0 && g_ascii_string_to_unsigned(name, 10, 0, count - 1, &number, NULL))
        return (int)number;
    return -1;
}

/* Tells the images among a stage's sources from the stages, and passes on that it is @needed. */
static void visit(const ImgStages *stages, guint index, gboolean needed)
{
    Stage *stage = stages->stages->pdata[index];
    const Stage *next = img_at(stages->stages, index + 1);
    if (stage->needed)
        return;
    stage->needed = needed;
    for (guint i = stage->first_source; i < (next ? next->first_source : stages->sources->len);
         i++) {
        ImgSource *source = stages->sources->pdata[i];
        /* FROM sees only the stages before it. */
        int other = find_stage(stages, source->name,
                               i == stage->first_source ? index : stages->stages->len);
        source->is_image = other < 0 && !img_text_matches("scratch|[0-9]+", source->name);
        source->needed = needed;
        if (needed && other >= 0)
            visit(stages, other, TRUE);
    }
}

static const ImgSource *find_origin(const ImgStages *stages, int index)
{
    const ImgSource *from = NULL;
    for (; index >= 0; index = find_stage(stages, from->name, index))
        from = stages->sources->pdata[((const Stage *)stages->stages->pdata[index])->first_source];
    return from && from->is_image ? from : NULL;
}

static gboolean choose_target(ImgStages *stages, const char *target, GError **error)
{
    guint count = stages->stages->len;
    int last = target ? find_stage(stages, target, count) : (int)count - 1;
    g_autoptr(ImgList) names = img_list_new();
    img_foreach (const Stage *, stage, stages->stages) {
        img_list_add(names, img_text_or(stage->name, NULL));
        visit(stages, stage_index, FALSE);
    }
    g_autofree char *listed = img_list_join(names, ", ");
    if (last < 0 && target)
        return img_fail(error, IMG_ERROR_INVALID, "target: it has no stage '%s'; it has %s", target,
                        img_text_or(listed, "none with a name"));
    if (last < 0)
        return TRUE;

    visit(stages, last, TRUE);
    stages->origin = find_origin(stages, last);
    for (guint i = last + 1; i < count; i++) {
        const Stage *later = stages->stages->pdata[i];
        if (later->needed)
            return img_fail(error, IMG_ERROR_INVALID,
                            "target: '%s' copies from the later stage '%s'; move that above it",
                            target, later->name);
    }
    return TRUE;
}

static void source_free(ImgSource *source)
{
    g_free(source->written);
    g_free(source->name);
    g_free(source->stand_in);
    g_free(source);
}

static void stage_free(Stage *stage)
{
    g_free(stage->name);
    g_free(stage);
}

ImgStages *img_stages_read(const char *dockerfile, const ImgMap *arguments, const char *target,
                           GError **error)
{
    g_autoptr(ImgStages) stages =
        img_new(ImgStages, img_dockerfile_read(dockerfile), .sources = img_array_new(source_free),
                .stages = img_array_new(stage_free));
    /* These are known without an ARG. */
    g_autoptr(ImgMap) known = img_map_new();
    img_map_each (arguments, argument) {
        if (img_text_matches(IMG_PLATFORM_ARGUMENT, argument->key))
            img_map_set(known, argument->key, argument->text);
    }
    Reader reader = {stages, arguments, known, FALSE};
    img_foreach (const ImgStep *, step, stages->steps)
        read_step(&reader, step);

    ImgSource *syntax = stages->syntax ? stages->sources->pdata[0] : NULL;
    if (syntax)
        syntax->is_image = syntax->needed = TRUE;
    if (!choose_target(stages, target, error))
        return NULL;
    return g_steal_pointer(&stages);
}

void img_stages_free(ImgStages *stages)
{
    img_array_free(stages->steps);
    img_array_free(stages->sources);
    img_array_free(stages->stages);
    g_free(stages);
}

ImgSteps *img_stages_prune(const ImgStages *stages)
{
    ImgSteps *kept = img_steps_new();
    guint end_of_target = 0;
    gboolean needs_all = TRUE;
    img_foreach (const ImgStep *, step, stages->steps) {
        const Stage *stage = step->stage < 0 ? NULL : img_at(stages->stages, step->stage);
        if (!stage || stage->needed) {
            img_steps_share(kept, step);
            end_of_target = kept->len;
            continue;
        }
        needs_all = FALSE;
        if (step->kind == IMG_STEP_FROM)
            img_steps_add(kept, IMG_STEP_FROM, NULL, "scratch");
        else
            img_steps_add_text(kept, IMG_STEP_COMMENT, "\n");
        img_steps_pad(kept, step);
    }
    g_ptr_array_set_size(kept, (gint)end_of_target);
    if (!needs_all)
        img_steps_add_text(kept, IMG_STEP_COMMENT, "\n");
    return kept;
}

void img_stages_rewrite(const ImgStages *stages, const ImgStep *step, ImgSteps *steps)
{
    g_autoptr(GString) text = g_string_new(NULL);
    gsize done = 0;
    img_foreach (const ImgSource *, source, stages->sources) {
        if (source->step != step || !source->stand_in)
            continue;
        g_string_append_len(text, step->text + done, (gssize)(source->start - done));
        g_string_append(text, source->stand_in);
        done = source->start + strlen(source->written);
    }
    g_string_append(text, step->text + done);
    if (done > 0)
        img_dockerfile_read_step(steps, text->str, step->heredocs);
    else
        img_steps_share(steps, step);
}
