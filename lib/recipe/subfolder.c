#include "recipe/subfolder.h"

#include "core/text.h"

#define FOLDER ".imgctl-context"

typedef struct {
    ImgSteps *steps;
    gboolean takes_all; /* A source may match any file at the top of the context. */
    gboolean needs_top; /* ADD has a variable, which may hold a URL and so stays as it is. */
} Rewriter;

/* With `--parents`, only what follows the first /./ of a source is kept. */
static char *redirect(Rewriter *rewriter, const char *source, gboolean keeps_parents)
{
    g_auto(GStrv) parts = img_text_capture("([\"']?)(?:\\.{0,2}/|\\.\\.(?=[\"']?$))*(.*)", source);
    rewriter->takes_all |= img_text_matches("\\.?[\"']?|[^/]*[*?\\[$].*", parts[1]);
    gboolean needs_pivot = keeps_parents && !strstr(parts[1], "/./");
    return g_strconcat(parts[0], FOLDER, needs_pivot ? "/./" : "/", parts[1], NULL);
}

static gboolean is_in_context(Rewriter *rewriter, ImgStepKind kind, const char *source)
{
    if (g_str_has_prefix(source, "<<"))
        return FALSE;
    if (kind == IMG_STEP_COPY)
        return TRUE;
    gboolean is_variable = img_text_matches("\"?\\$.*", source);
    rewriter->needs_top |= is_variable;
    return !is_variable && !img_text_matches("[\"']?(\\w+://|[\\w.-]+@[\\w.-]+:).*", source);
}

/* Adds the COPY or ADD @step, pointed at the folder. Returns NULL for a copy from an image. */
static ImgStep *rewrite_copy(Rewriter *rewriter, const ImgStep *step)
{
    gboolean keeps_parents = FALSE;
    img_list_each (step->flags, flag) {
        if (img_text_matches("(?i)--from=.*", flag))
            return NULL;
        keeps_parents |= img_text_matches("--parents(=true)?", flag);
    }
    g_autoptr(ImgList) paths =
        step->words ? img_list_copy(step->words) : img_list_split(step->arguments, " \t");
    for (guint i = 0; i + 1 < paths->len; i++) {
        if (!is_in_context(rewriter, step->kind, paths->pdata[i]))
            continue;
        g_autofree char *source = paths->pdata[i];
        paths->pdata[i] = redirect(rewriter, source, keeps_parents);
    }
    if (step->words)
        return img_steps_add_words(rewriter->steps, step->kind, step->flags, paths);
    g_autofree char *joined = img_list_join(paths, " ");
    return img_steps_add(rewriter->steps, step->kind, step->flags, joined);
}

static gboolean mounts_context(const char *flag)
{
    return g_str_has_prefix(flag, "--mount=") &&
           !img_text_has("(?i)[=,]\"?(from=|type=\"?(?!\"?bind))", flag);
}

/* Adds the RUN @step, pointed at the folder. Returns NULL if it mounts nothing of the context. */
static ImgStep *rewrite_run(Rewriter *rewriter, const ImgStep *step)
{
    g_autoptr(ImgList) written = img_list_new();
    gboolean has_changed = FALSE;
    img_list_each (step->flags, flag) {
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
    ImgStep *run = img_steps_add(rewriter->steps, IMG_STEP_RUN, written, step->arguments);
    run->words = step->words ? img_list_copy(step->words) : NULL;
    return run;
}

static void add_step(Rewriter *rewriter, const ImgStep *step)
{
    ImgStep *rewritten = NULL;
    if (step->kind == IMG_STEP_COPY || step->kind == IMG_STEP_ADD)
        rewritten = rewrite_copy(rewriter, step);
    else if (step->kind == IMG_STEP_RUN)
        rewritten = rewrite_run(rewriter, step);
    if (!rewritten) {
        img_steps_share(rewriter->steps, step);
        return;
    }
    img_text_assign(&rewritten->heredocs, step->heredocs);
    img_steps_pad(rewriter->steps, step);
}

gboolean img_subfolder_is_barred(const ImgSteps *steps)
{
    img_foreach (const ImgStep *, step, steps) {
        if (step->kind == IMG_STEP_ONBUILD &&
            img_text_matches("(?i)(COPY|ADD|RUN\\s+--mount).*", step->arguments))
            return TRUE;
    }
    return FALSE;
}

ImgSteps *img_subfolder_move(const ImgSteps *steps, const ImgFileSet *own, ImgFileSet *files)
{
    g_autoptr(ImgSteps) rewritten = img_steps_new();
    Rewriter rewriter = {.steps = rewritten};
    img_foreach (const ImgStep *, step, steps)
        add_step(&rewriter, step);
    if (!rewriter.takes_all)
        return g_ptr_array_ref((ImgSteps *)steps);

    g_autoptr(ImgList) paths = img_fileset_paths(own, "");
    img_list_each (rewriter.needs_top ? NULL : paths, path)
        img_fileset_remove(files, path);
    /* It has been obeyed, and a builder that read it might leave out the whole folder. */
    img_fileset_remove(files, ".dockerignore");
    img_fileset_add_dated(files, FOLDER, &(ImgFile){.mode = IMG_MODE_FOLDER, .text = ""}, 0);
    img_fileset_add_under(files, FOLDER, own);
    return g_steal_pointer(&rewritten);
}
