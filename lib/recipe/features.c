#include "recipe/features.h"

#include "core/text.h"
#include "core/version.h"
#include "recipe/dockerfile.h"

#define WITH_FLAG(verbs, flag) "(?i)(?:" verbs ")(?: --\\S+)* --" flag "\\b.*"

/* Patterns for an instruction on one line, with single spaces. */
static const struct {
    const char *pattern, *what, *podman;
} PASSED_OVER[] = {
    {WITH_FLAG("ADD", "checksum"), "ADD --checksum", "4.8"},
    {WITH_FLAG("ADD", "keep-git-dir"), "ADD --keep-git-dir", NULL},
    {WITH_FLAG("ADD", "unpack"), "ADD --unpack", NULL},
    {WITH_FLAG("ADD|COPY", "exclude"), "--exclude", "5.3"},
    {WITH_FLAG("COPY", "parents"), "COPY --parents", "5.5"},
    {"(?i)ADD(?: --\\S+)* (?:git@|git://|ssh://|https?://\\S+\\.git(?:#\\S*)? ).*",
     "ADD of a git repository", "5.3"},
    {"(?i)FROM .*\\$\\{?" IMG_PLATFORM_ARGUMENT "\\b.*",
     "a platform argument, such as $TARGETARCH, in FROM", "4.0"},
};

typedef struct {
    const ImgMap *arguments;
    GArray *features;
    gboolean past_directives;
} Search;

static void add(const Search *search, guint line, const char *what, const char *podman)
{
    ImgFeature feature = {line, what, podman};
    g_array_append_val(search->features, feature);
}

/* One that has a default, or is given, is the same under every builder. */
static gboolean declares_platform(const char *instruction, const ImgMap *arguments)
{
    if (!img_text_matches("(?i)ARG .*", instruction))
        return FALSE;
    g_autoptr(ImgList) words = img_list_split(instruction, " ");
    img_list_each (words, name) {
        if (img_text_matches(IMG_PLATFORM_ARGUMENT, name) && !img_map_get(arguments, name))
            return TRUE;
    }
    return FALSE;
}

/* The instruction on one line, with single spaces. */
static char *flatten(const ImgStep *step)
{
    g_autoptr(ImgList) words = img_list_of(IMG_STEP_KEYWORDS[step->kind]);
    g_autoptr(ImgList) arguments = img_list_split(step->arguments, " \t");
    img_list_extend(words, step->flags);
    img_list_extend(words, arguments);
    return img_list_join(words, " ");
}

static void examine(Search *search, const ImgStep *step)
{
    g_auto(GStrv) syntax = img_text_capture("(?i)\\s*#\\s*syntax\\s*=\\s*(\\S+)\\s*", step->text);
    if (syntax && !search->past_directives && !img_text_matches(IMG_DOCKERS_FRONT_END, syntax[0]))
        add(search, step->line, "a front end other than Docker's, in '# syntax'", NULL);
    search->past_directives |= step->kind != IMG_STEP_COMMENT;
    if (step->kind == IMG_STEP_COMMENT || step->kind == IMG_STEP_OTHER)
        return;

    g_autofree char *flat = flatten(step);
    const char *own = img_text_matches("(?i)ONBUILD .*", flat) ? flat + strlen("ONBUILD ") : flat;
    if (*step->heredocs)
        add(search, step->line, "a heredoc", "4.8");
    if (declares_platform(own, search->arguments))
        add(search, step->line, "a platform argument, such as $TARGETARCH", "4.0");
    for (gsize i = 0; i < G_N_ELEMENTS(PASSED_OVER); i++) {
        if (img_text_matches(PASSED_OVER[i].pattern, own))
            add(search, step->line, PASSED_OVER[i].what, PASSED_OVER[i].podman);
    }
}

GArray *img_features_find(const ImgSteps *steps, const ImgMap *arguments)
{
    Search search = {arguments, g_array_new(FALSE, FALSE, sizeof(ImgFeature)), FALSE};
    img_foreach (const ImgStep *, step, steps)
        examine(&search, step);
    return search.features;
}

gboolean img_features_require(const GArray *features, const char *podman, GError **error)
{
    for (guint i = 0; features && i < features->len; i++) {
        const ImgFeature *feature = &g_array_index(features, ImgFeature, i);
        if (podman && feature->podman && img_version_compare_written(podman, feature->podman) >= 0)
            continue;
        return img_fail(
            error, IMG_ERROR_INVALID,
            "line %u: %s%s would pass over %s, and build something other than what is written. "
            "Use BuildKit: Docker with `builder: auto`, from 27.5 if it has the containerd store",
            feature->line, podman ? "Podman " : "the classic builder", img_text_or(podman, ""),
            feature->what);
    }
    return TRUE;
}
