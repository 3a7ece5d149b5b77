#include "recipe/resume.h"

#include "core/text.h"
#include "recipe/dockerfile.h"

typedef struct {
    GString *text;
    gboolean has_started, is_plain;
} Resume;

static gboolean take_instruction(const ImgInstruction *instruction, void *data,
                                 G_GNUC_UNUSED GError **error)
{
    Resume *resume = data;
    const char *text = instruction->text;
    if (!resume->has_started)
        resume->is_plain = img_text_matches("FROM base\\s*", text);
    else if (img_text_matches("(?i)\\s*((FROM|ONBUILD|SHELL)\\s|ARG\\s.*\\$).*", text))
        resume->is_plain = FALSE;
    else if (img_text_matches("(?i)\\s*ARG\\s.*", text))
        g_string_append_printf(resume->text, "%s%s", text,
                               g_str_has_suffix(text, "\n") ? "" : "\n");
    resume->has_started = TRUE;
    return TRUE;
}

char *img_resume_from(const char *steps, const char *image)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "FROM %s\n", image);
    Resume resume = {.text = text};
    if (!img_dockerfile_each(steps, take_instruction, &resume, NULL) || !resume.is_plain)
        return NULL;
    return g_strdup(text->str);
}
