#include "spec/contents.h"

#include "core/secrets.h"
#include "core/text.h"

gboolean img_entry_needs_python(const ImgEntry *entry)
{
    if (entry->dockerfile)
        return FALSE;
    return entry->environment || img_count(entry->conda) + img_count(entry->pip) +
                                         img_count(entry->requirements) +
                                         img_count(entry->compile) >
                                     0;
}

/* A Dockerfile of one's own says these for itself. Defaults may be meant for the other images. */
static void check_own_dockerfile(ImgSpec *spec)
{
    const ImgEntry *entry = spec->entry;
    const struct {
        const char *field;
        gboolean is_set;
    } fields[] = {
        {"apt", img_count(entry->apt) > 0},
        {"dnf", img_count(entry->dnf) > 0},
        {"conda", img_count(entry->conda) > 0},
        {"pip", img_count(entry->pip) > 0},
        {"environment", entry->environment != NULL},
        {"requirements", img_count(entry->requirements) > 0},
        {"compile", img_count(entry->compile) > 0},
        {"files", img_map_size(entry->files) > 0},
        {"copy", img_map_size(entry->copy) > 0},
        {"run", img_count(entry->run) > 0},
        {"user", entry->user.name || entry->user.asks_for_sudo || entry->user.refuses_sudo},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(fields); i++) {
        if (!fields[i].is_set)
            continue;
        gboolean is_own = img_list_has(entry->own_fields, fields[i].field);
        img_spec_add_problem(
            spec, is_own ? IMG_PROBLEM_ERROR : IMG_PROBLEM_WARNING,
            is_own ? "entry" : "own-dockerfile",
            "%s`%s` does not apply to an image with its own Dockerfile; say it in %s",
            is_own ? "" : "the default ", fields[i].field, entry->dockerfile);
    }
}

static void check_user(ImgSpec *spec)
{
    const ImgUser *user = &spec->entry->user;
    if (!img_text_matches("[a-z_][a-z0-9_-]{0,31}", user->name) ||
        !img_text_matches("0|[1-9][0-9]{0,8}", user->uid))
        img_spec_add_problem(
            spec, IMG_PROBLEM_ERROR, "entry",
            "user: '%s' with the uid '%s' is not a name in lower case with a number", user->name,
            user->uid);
    else if (img_text_is(user->name, "root") != img_text_is(user->uid, "0"))
        img_spec_add_problem(spec, IMG_PROBLEM_ERROR, "entry",
                             "user: root, and only root, has the uid 0");
}

/* Each list is used only where it applies, so one alone is likely to be a slip. */
static void check_system_packages(ImgSpec *spec)
{
    const ImgEntry *entry = spec->entry;
    const char *used = spec->system->rpm ? "dnf" : "apt",
               *other = spec->system->rpm ? "apt" : "dnf";
    if (img_list_has(entry->own_fields, other) && !(spec->system->rpm ? entry->dnf : entry->apt))
        img_spec_add_problem(spec, IMG_PROBLEM_WARNING, "other-system",
                             "`%s` does not apply to %s, whose packages go under `%s`", other,
                             spec->system->codename, used);
}

void img_secrets_warn(GPtrArray *problems, const ImgEntry *entry, const char *field,
                      const ImgMap *values)
{
    img_map_each (values, value) {
        if (img_secrets_looks_like(value->key, value->text))
            img_problems_add(problems, entry, IMG_PROBLEM_WARNING, "secret",
                             "%s: %s looks like a secret, and whoever pulls the image can read "
                             "it; give it under `secrets`",
                             field, value->key);
    }
}

static void check_secrets(ImgSpec *spec)
{
    img_secrets_warn(spec->problems, spec->entry, "args", spec->entry->args);
    img_secrets_warn(spec->problems, spec->entry, "env", spec->entry->env);
    img_map_each (spec->entry->secrets, pair) {
        const ImgSecret *secret = pair->item;
        if (!secret->file == !secret->env)
            img_spec_add_problem(spec, IMG_PROBLEM_ERROR, "entry",
                                 "secrets: '%s' needs either `file` or `env`", pair->key);
    }
}

void img_spec_check_contents(ImgSpec *spec, const ImgSettings *settings)
{
    const ImgEntry *entry = spec->entry;
    check_secrets(spec);
    if (entry->dockerfile) {
        check_own_dockerfile(spec);
        return;
    }
    if (img_list_has(entry->own_fields, "target"))
        img_spec_add_problem(spec, IMG_PROBLEM_ERROR, "entry",
                             "`target` is a stage of a `dockerfile`, and there is none");
    if (entry->user.name)
        check_user(spec);
    else if (entry->user.uid)
        img_spec_add_problem(spec, IMG_PROBLEM_ERROR, "entry", "user: a uid needs a name");
    check_system_packages(spec);
    img_list_each (settings->pin_packages ? entry->run : NULL, command) {
        if (img_text_has(
                "\\b(apt|apt-get|dnf|yum|conda|mamba|micromamba|pip3?)( +-\\S+)* +install\\b",
                command))
            img_spec_add_problem(spec, IMG_PROBLEM_WARNING, "unlocked",
                                 "run: what command %zu installs is not locked; list it under "
                                 "`%s`, `conda` or `pip`",
                                 command_index + 1, spec->system->rpm ? "dnf" : "apt");
    }
}
