#include "recipe/cafile.h"

#include "core/text.h"
#include "files/authorities.h"

#define FOLDER ".imgctl-trust"

/* What earlier steps leave in force. A stage takes it over from the one that it starts from. */
typedef struct {
    const ImgList *shell; /* NULL or empty for the usual one. */
    const char *user;     /* NULL for root. */
    gboolean has_shell;   /* For certain. */
} Stage;

/* Adds the stage that @from starts to @stages, which has each under its name in lower case. */
static Stage *start_stage(ImgMap *stages, const char *from, const ImgMap *shells)
{
    g_auto(GStrv) words = img_text_capture("(?i)(\\S*)(?:\\s+as\\s+(\\S+))?.*", from);
    g_autofree char *source = g_ascii_strdown(words[0], -1), *name = g_ascii_strdown(words[1], -1);
    const ImgList *shell = img_map_find(shells, words[0]);
    const Stage *parent = img_map_find(stages, source);
    Stage *stage = g_new(Stage, 1);
    *stage = parent ? *parent : (Stage){shell, NULL, !shells || shell};
    img_map_put(stages, name, stage);
    return stage;
}

/* A command that was written for a shell becomes that shell's argument. A copy of the folder is
 * removed by trust.sh. */
static void wrap_run(ImgSteps *wrapped, const ImgStep *step, const Stage *stage,
                     gboolean has_mounts)
{
    g_autoptr(ImgList) flags = img_list_copy(step->flags);
    if (has_mounts)
        img_list_add(flags, "--mount=type=bind,source=" FOLDER ",target=" IMG_TRUST_MOUNT);
    else
        img_steps_add_copy(wrapped, NULL, FOLDER, IMG_TRUST_COPY, stage->user);

    g_autoptr(ImgList) usual = img_list_of("/bin/sh", "-c");
    g_autoptr(ImgList) command =
        img_step_command(step, img_count(stage->shell) > 0 ? stage->shell : usual);
    g_autoptr(ImgList) words = img_list_of("/bin/sh");
    img_list_addf(words, "%s/trust.sh", has_mounts ? IMG_TRUST_MOUNT : IMG_TRUST_COPY);
    img_list_extend(words, command);
    img_steps_add_words(wrapped, IMG_STEP_RUN, flags, words);
    img_steps_pad(wrapped, step);
}

/* Adds @steps to @wrapped, and returns whether it has changed any. */
static gboolean wrap_runs(ImgSteps *wrapped, const ImgSteps *steps, gboolean has_mounts,
                          const ImgMap *shells)
{
    g_autoptr(ImgMap) stages = img_map_new_of(g_free);
    Stage *stage = start_stage(stages, "", shells);
    gboolean has_changed = FALSE;
    img_foreach (const ImgStep *, step, steps) {
        if (step->kind == IMG_STEP_FROM)
            stage = start_stage(stages, step->arguments, shells);
        else if (step->kind == IMG_STEP_SHELL && step->words)
            stage->shell = step->words;
        else if (step->kind == IMG_STEP_USER)
            stage->user = img_text_is(step->arguments, "root") ? NULL : step->arguments;
        else if (step->kind == IMG_STEP_RUN && !img_text_matches("\\[\\s*\".*", step->arguments))
            stage->has_shell = TRUE;

        if (step->kind == IMG_STEP_RUN && stage->has_shell && !step->stands_alone) {
            wrap_run(wrapped, step, stage, has_mounts);
            has_changed = TRUE;
        } else {
            img_steps_share(wrapped, step);
        }
    }
    return has_changed;
}

static char *load_own(const ImgWorkspace *workspace, GError **error)
{
    const char *file = workspace->settings->build.ca_file;
    char *own = file ? img_text_load(file, error) : g_strdup("");
    if (!own)
        g_prefix_error(error, "build.ca_file: ");
    return own;
}

char *img_cafile_authorities(const ImgWorkspace *workspace, GError **error)
{
    g_autofree char *own = load_own(workspace, error);
    return own ? img_authorities_text(own) : NULL;
}

ImgSteps *img_cafile_supply(const ImgWorkspace *workspace, const ImgSteps *steps,
                            gboolean has_mounts, const ImgMap *shells, ImgFileSet *files,
                            GError **error)
{
    g_autoptr(ImgSteps) wrapped = img_steps_new();
    if (!workspace->settings->build.ca_file || !wrap_runs(wrapped, steps, has_mounts, shells))
        return g_ptr_array_ref((ImgSteps *)steps);
    g_autofree char *own = load_own(workspace, error), *machines = img_authorities_text(NULL);
    if (!own)
        return NULL;
    img_fileset_add(files, FOLDER "/trust.sh",
                    img_fileset_get(workspace->files, "images/runtime/trust.sh"));
    img_fileset_add_text(files, FOLDER "/ca.crt", own);
    img_fileset_add_text(files, FOLDER "/machine.crt", machines);
    return g_steal_pointer(&wrapped);
}
