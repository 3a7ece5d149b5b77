#include "commands/reproduce.h"

#include "core/text.h"
#include "verify/suite.h"

/* The first that ran in a container. */
static const char *find_failed_check(const ImgOutcome *outcome)
{
    img_foreach (const ImgCheckResult *, check, outcome ? outcome->checks : NULL) {
        if (check->status == IMG_CHECK_FAILED && !img_text_is(check->id, IMG_FLEET_CHECK))
            return check->id;
    }
    return NULL;
}

static void add_option(ImgList *words, const char *option, const char *value)
{
    img_list_add(words, value ? option : NULL);
    img_list_add(words, value);
}

static const ImgBuildResult *find_failed_member(const ImgBuildResult *built)
{
    img_foreach (const ImgBuildResult *, member, built->members) {
        if (member && member->error &&
            img_error_status(member->error) == img_error_status(built->error))
            return member;
    }
    return built;
}

char *img_reproduce_build(const ImgSession *session, const ImgBuildResult *whole)
{
    ImgStatus status = img_error_status(whole->error);
    if (status == IMG_STATUS_OK || status == IMG_STATUS_CANCELLED)
        return NULL;
    const ImgBuildResult *built = find_failed_member(whole);
    const ImgPlan *plan = built->plan;
    const char *check = find_failed_check(img_at(built->outcomes, built->outcomes->len - 1));
    gboolean at_step =
        status != IMG_STATUS_UNAVAILABLE && built->stages[IMG_STAGE_BUILD].ran && !built->image_id;

    g_autoptr(ImgList) words = img_list_of("imgctl", check || at_step ? "shell" : "build");
    img_list_add(words, !check && !at_step && whole->is_pushed ? "--push" : NULL);
    img_list_add(words, plan->spec->name);
    add_option(words, "--only", check);
    g_autofree char *platform =
        plan->run.is_member ? img_platform_format(plan->spec->platform) : NULL;
    add_option(words, "--platform", platform);
    /* An earlier build of its key would be taken for the one in question. */
    gboolean was_anew = session->options.rebuild || plan->decision.reason == IMG_REASON_FAILED;
    img_list_add(words, at_step && was_anew ? "--rebuild" : NULL);
    const ImgWorkspace *workspace = session->workspace;
    g_autofree char *revision = workspace->gaps ? g_strndup(workspace->commit, 12) : NULL;
    add_option(words, "--rev", revision);
    return img_list_for_shell(words);
}

char *img_reproduce_test(const ImgCommand *command, const ImgExamination *examination)
{
    const char *check = find_failed_check(examination->outcome), *source = examination->source;
    if (!check)
        return NULL;
    g_autoptr(ImgList) words = img_list_of("imgctl", "shell");
    /* Without a tag it could be taken for a name of the catalog. */
    img_list_addf(words, "%s%s", source,
                  img_text_matches("[^/:@]*-linux-[^/:@]*", source) ? ":latest" : "");
    add_option(words, "--only", check);
    add_option(words, "--as", command->as);
    add_option(words, "--platform", img_at(command->platform, 0));
    return img_list_for_shell(words);
}
