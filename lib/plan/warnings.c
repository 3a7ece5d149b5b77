#include "plan/warnings.h"

#include "core/text.h"
#include "spec/problem.h"

enum { NAMES_LIMIT = 8 };

typedef struct {
    char *message; /* The first. */
    gsize count;
    ImgList *names;
} Kind;

static void kind_free(Kind *kind)
{
    g_free(kind->message);
    img_array_free(kind->names);
    g_free(kind);
}

ImgWarnings *img_warnings_new(void)
{
    return img_map_new_of(kind_free);
}

void img_warnings_add(ImgWarnings *warnings, const char *name, const GPtrArray *problems)
{
    img_foreach (const ImgProblem *, problem, problems) {
        if (problem->severity != IMG_PROBLEM_WARNING)
            continue;
        Kind *kind = img_map_find(warnings, problem->rule);
        if (!kind) {
            kind = g_new(Kind, 1);
            *kind = (Kind){g_strdup(problem->message), .names = img_list_of(name)};
            img_map_put(warnings, problem->rule, kind);
        }
        kind->count++;
        if (!img_text_is(img_at(kind->names, kind->names->len - 1), name))
            img_list_add(kind->names, name);
    }
}

static char *describe_rest(const char *rule, const Kind *kind)
{
    if (kind->count == 1)
        return g_strdup("");
    GString *text = g_string_new(NULL);
    g_string_printf(text, "\n  and %zu more of the kind '%s'", kind->count - 1, rule);
    for (guint i = 1; i < MIN(kind->names->len, NAMES_LIMIT); i++)
        g_string_append_printf(text, "%s%s", i == 1 ? ", also for " : ", ",
                               (const char *)kind->names->pdata[i]);
    if (kind->names->len > NAMES_LIMIT)
        g_string_append_printf(text, " and %u others", kind->names->len - NAMES_LIMIT);
    g_string_append(text, "; --json has each");
    return g_string_free(text, FALSE);
}

void img_warnings_say(const ImgWarnings *warnings, ImgTask *task)
{
    img_map_each (warnings, pair) {
        const Kind *kind = pair->item;
        g_autofree char *rest = describe_rest(pair->key, kind);
        img_task_say(task, IMG_EVENT_NOTE, "warning: %s: %s%s", (const char *)kind->names->pdata[0],
                     kind->message, rest);
    }
}

void img_warnings_say_each(ImgTask *task, const char *name, const GPtrArray *problems)
{
    img_foreach (const ImgProblem *, problem, problems) {
        if (problem->severity == IMG_PROBLEM_WARNING)
            img_task_say(task, IMG_EVENT_NOTE, "warning: %s: %s", name, problem->message);
    }
}
