#include "spec/problem.h"

static void problem_free(ImgProblem *problem)
{
    g_free(problem->message);
    g_free(problem);
}

GPtrArray *img_problems_new(void)
{
    return img_array_new(problem_free);
}

GPtrArray *img_problems_copy(const GPtrArray *problems)
{
    GPtrArray *copies = img_problems_new();
    img_foreach (const ImgProblem *, problem, problems) {
        ImgProblem *copy =
            img_new(ImgProblem, problem->severity, problem->rule, g_strdup(problem->message));
        g_ptr_array_add(copies, copy);
    }
    return copies;
}

void img_problems_add(GPtrArray *problems, const ImgEntry *entry, ImgSeverity severity,
                      const char *rule, const char *format, ...)
{
    ImgProblem *problem = g_new(ImgProblem, 1);
    problem->severity = img_list_has(entry->allow, rule) ? IMG_PROBLEM_WARNING : severity;
    problem->rule = rule;
    va_list args;
    va_start(args, format);
    problem->message = g_strdup_vprintf(format, args);
    va_end(args);
    g_ptr_array_add(problems, problem);
}

gboolean img_problems_accept(const GPtrArray *problems, GError **error)
{
    g_autoptr(ImgList) messages = img_list_new();
    img_foreach (const ImgProblem *, problem, problems) {
        if (problem->severity == IMG_PROBLEM_ERROR)
            img_list_add(messages, problem->message);
    }
    if (messages->len == 0)
        return TRUE;
    g_autofree char *text = img_list_join(messages, "\n");
    return img_fail(error, IMG_ERROR_INVALID, "%s", text);
}
