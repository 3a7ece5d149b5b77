#include "commands/reproduce.h"

#include "core/secrets.h"
#include "core/text.h"
#include "verify/suite.h"

/* The first that ran in a container. */
static const char *find_failed_check(const ImgOutcome *outcome)
{
    img_foreach (const ImgCheckResult *, check, outcome ? outcome->checks : NULL) {
        if (check->status == IMG_CHECK_FAILED && !img_suite_is_derived(check->id))
            return check->id;
    }
    return NULL;
}

static void add_option(ImgList *words, const char *option, const char *value)
{
    img_list_add(words, value ? option : NULL);
    img_list_add(words, value);
}

/* @built is NULL where no target has failed, but the build that `latest` named has. */
static ImgList *start_shell(const ImgCommandCall *call, const ImgBuildResult *whole,
                            const ImgRecord *built, const char *check)
{
    ImgList *words = img_list_of("imgctl", "shell", whole->plan->spec->name);
    add_option(words, "--only", check);
    if (!built) {
        const ImgArtifact *artifact = whole->promotion->artifact;
        add_option(words, "--build", artifact ? artifact->build : NULL);
        return words;
    }
    /* Else another build of its key could be taken for the one in question. */
    gboolean is_first =
        built->target->decision.reason == IMG_REASON_NEW_KEY && !call->inputs.rebuild;
    if (!check && !is_first)
        img_list_add(words, "--rebuild");
    const ImgProof *last = img_at(built->proofs, built->proofs->len - 1);
    if (check && (!built->image_id || last->machines) && built->artifact)
        add_option(words, "--build", built->artifact->build);
    return words;
}

static ImgList *start_build(const ImgCommandCall *call, const ImgPlan *plan)
{
    const ImgCommand *command = call->command;
    ImgList *words = img_list_of("imgctl", "build");
    img_list_add(words, command->push || command->verb == IMG_VERB_NIGHTLY ? "--push" : NULL);
    img_list_add(words, command->no_promote ? "--no-promote" : NULL);
    img_list_add(words, command->no_build ? "--no-build" : NULL);
    img_list_add(words, call->inputs.rebuild ? "--rebuild" : NULL);
    add_option(words, "--gpu", command->gpu);
    add_option(words, "--gpu-pod", command->gpu_pod);
    img_list_each (command->machine, name)
        add_option(words, "--machine", name);
    img_list_add(words, plan->spec->name);
    return words;
}

char *img_reproduce_build(const ImgCommandCall *call, const ImgBuildResult *whole)
{
    ImgStatus status = img_error_status(whole->promotion->error);
    if (status == IMG_STATUS_OK || status == IMG_STATUS_CANCELLED)
        return NULL;
    const ImgRecord *built = img_build_result_culprit(whole);
    const ImgProof *proof = whole->promotion->proof;
    if (built)
        proof = img_at(built->proofs, built->proofs->len - 1);
    const char *check = find_failed_check(proof ? proof->outcome : NULL);
    img_foreach (const ImgMachineProof *, machine, proof ? proof->machines : NULL)
        check = img_text_or(check, find_failed_check(machine->outcome));
    gboolean at_step = built && status != IMG_STATUS_UNAVAILABLE &&
                       built->figures.timings.ran[IMG_STAGE_BUILD] && !built->image_id;
    g_autoptr(ImgList) words =
        check || at_step ? start_shell(call, whole, built, check) : start_build(call, whole->plan);
    const ImgTarget *target = built ? built->target : NULL;
    if (target && target->run.in_index)
        add_option(words, "--platform", target->spec->platform_name);

    const ImgWorkspace *workspace = call->inputs.workspace;
    g_autofree char *revision = workspace->gaps ? g_strndup(workspace->commit, 12) : NULL;
    add_option(words, "--rev", revision);
    /* A revision that nobody asked for is the nightly's, which only its checkout may have. */
    add_option(words, "-C", revision && !call->command->rev ? workspace->home : NULL);
    return img_list_for_shell(words);
}

char *img_reproduce_test(const ImgCommand *command, const ImgExamination *examination)
{
    const char *check = find_failed_check(examination->outcome), *source = examination->source;
    if (!check)
        return NULL;
    g_autoptr(ImgList) words = img_list_of("imgctl", "shell");
    /* Without a tag it could be taken for a name of the catalog. */
    img_list_addf(words, "%s%s", source, img_catalog_is_bare_name(source) ? ":latest" : "");
    add_option(words, "--only", check);
    add_option(words, "--as", command->as);
    add_option(words, "--platform", img_at(command->platform, 0));
    return img_list_for_shell(words);
}

static void add_given(ImgList *words, const ImgCommand *command, const ImgOptionRow *option)
{
    g_autofree char *name = g_strdelimit(g_strconcat("--", option->member, NULL), "_", '-');
    if (option->kind == IMG_OPTION_FLAG) {
        img_list_add(words, img_option_value(gboolean, command, option) ? name : NULL);
    } else if (option->kind == IMG_OPTION_TEXT) {
        add_option(words, name, img_option_value(char *, command, option));
    } else if (option->kind == IMG_OPTION_LIST) {
        img_list_each (img_option_value(ImgList *, command, option), value)
            add_option(words, name, value);
    }
}

char *img_reproduce_command(const ImgCommand *command)
{
    g_autoptr(ImgList) words = img_list_of("imgctl", IMG_VERBS[command->verb].name);
    img_list_extend(words, command->arguments);
    for (const ImgOptionRow *option = IMG_OPTIONS; option->member; option++) {
        if (option->reach == IMG_ON_BOTH && img_option_applies(option, command->verb, IMG_ON_CLI))
            add_given(words, command, option);
    }
    g_autofree char *line = img_list_for_shell(words);
    return img_secrets_hide(line);
}
