#include "spec/name.h"

#include "core/text.h"
#include "core/version.h"
#include "spec/platforms.h"

#define VERSION_PATTERN "[0-9]{1,5}(\\.[0-9]{1,5}){0,3}"

/* A token may hold dashes, so each kind of token says how much of the text it would take. */
typedef struct {
    gsize length;
    const char *alias, *label, *component;
    gsize version_start;
    const char *flavour;
} Match;

/* The length of @word if @text starts with it as a whole token, else 0. */
static gsize leading(const char *text, const char *word)
{
    gsize length = strlen(word);
    return g_ascii_strncasecmp(text, word, length) == 0 && (!text[length] || text[length] == '-')
               ? length
               : 0;
}

static gboolean starts_with_label(const ImgWorkspace *workspace, const char *text)
{
    img_list_each (workspace->settings->labels, label) {
        if (leading(text, label))
            return TRUE;
    }
    return FALSE;
}

static Match match_component(const ImgWorkspace *workspace, const char *text, const char *spelling,
                             const ImgComponent *component)
{
    if (!spelling || *text != *spelling || !g_str_has_prefix(text, spelling) || component->internal)
        return (Match){0};
    gsize bare = strlen(spelling), start = bare + (text[bare] == '-');
    g_autofree char *version = g_strndup(text + start, strcspn(text + start, "-"));
    gboolean is_label =
        component->labels_first && start > bare && starts_with_label(workspace, text + start);
    if (component->version != IMG_VERSION_NONE && !is_label &&
        img_text_matches(img_text_or(component->version_pattern, VERSION_PATTERN), version))
        return (Match){start + strlen(version), .component = component->name,
                       .version_start = start};
    if (component->version == IMG_VERSION_REQUIRED)
        return (Match){0};
    return (Match){leading(text, spelling), .component = component->name, .version_start = bare};
}

static void keep_longer(Match *best, Match other)
{
    if (other.length > best->length)
        *best = other;
}

/* A catalog may have had a label before there was a component of that name. */
static gboolean yields_to_label(const ImgWorkspace *workspace, Match match, const char *label)
{
    const ImgComponent *component = img_map_find(workspace->components, match.component);
    return component && component->labels_first && img_text_matches(component->labels_first, label);
}

/* The longest reading wins; at equal length an alias, then a component, a label and a flavour. */
static Match match_token(const ImgWorkspace *workspace, const char *text, gboolean aliases)
{
    Match best = {0};
    img_map_each (aliases ? workspace->settings->aliases : NULL, alias)
        keep_longer(&best, (Match){leading(text, alias->key), .alias = alias->text});
    img_map_each (workspace->components, pair) {
        const ImgComponent *component = pair->item;
        keep_longer(&best, match_component(workspace, text, component->name, component));
        keep_longer(&best, match_component(workspace, text, component->token, component));
    }
    img_list_each (workspace->settings->labels, label) {
        Match match = {leading(text, label), .label = label};
        if (match.length > best.length ||
            (match.length == best.length && yields_to_label(workspace, best, label)))
            best = match;
    }
    for (const char *const *flavour = IMG_FLAVOURS; *flavour; flavour++)
        keep_longer(&best, (Match){leading(text, *flavour), .flavour = *flavour});
    return best;
}

/* The component that @token names with a version, although it takes none; else NULL. */
static const char *find_unversioned(const ImgWorkspace *workspace, const char *token)
{
    img_map_each (workspace->components, pair) {
        const ImgComponent *component = pair->item;
        if (component->version != IMG_VERSION_NONE || component->internal)
            continue;
        const char *spellings[] = {component->name, img_text_or(component->token, component->name)};
        for (gsize i = 0; i < G_N_ELEMENTS(spellings); i++) {
            if (g_str_has_prefix(token, spellings[i]) &&
                img_text_matches(VERSION_PATTERN "(-.*)?", token + strlen(spellings[i])))
                return spellings[i];
        }
    }
    return NULL;
}

static void refuse_unknown(ImgSpec *spec, const ImgWorkspace *workspace, GString *unknown)
{
    if (unknown->len == 0)
        return;
    const char *token = unknown->str;
    const char *component = find_unversioned(workspace, token);
    if (component)
        img_spec_add_problem(spec, IMG_PROBLEM_ERROR, "unknown-token",
                             "'%s': %s takes no version; write '%s' alone", token, component,
                             component);
    else
        img_spec_add_problem(
            spec, IMG_PROBLEM_ERROR, "unknown-token",
            "unknown token '%s'. Declare it in " IMG_CATALOG_PATH
            ": `aliases: {%s: <tokens>}` if it stands for others "
            "(such as rocm6.4 or py3.12), or `labels: [%s]` if it installs nothing; "
            "or add a component in images/components/%s/",
            token, token, token, token);
    g_string_truncate(unknown, 0);
}

static void set_version(ImgSpec *spec, ImgMap *versions, const char *component, const char *version)
{
    const char *earlier = img_map_get(versions, component);
    if (earlier && !img_text_is(earlier, version))
        img_spec_add_problem(spec, IMG_PROBLEM_ERROR, "name", "%s is given twice, as '%s' and '%s'",
                             component, earlier, version);
    img_map_set(versions, component, version);
}

static void set_flavour(ImgSpec *spec, const char *word)
{
    ImgFlavour flavour = img_text_choice(IMG_FLAVOURS, word);
    if (spec->names_flavour && spec->flavour != flavour)
        img_spec_add_problem(spec, IMG_PROBLEM_ERROR, "name", "an image is %s or %s, not both",
                             IMG_FLAVOURS[spec->flavour], word);
    spec->flavour = flavour;
    spec->names_flavour = TRUE;
}

static void read_tokens(ImgSpec *spec, const ImgWorkspace *workspace, const char *text,
                        ImgMap *versions, gboolean aliases)
{
    g_autoptr(GString) unknown = g_string_new(NULL);
    while (*text) {
        Match match = match_token(workspace, text, aliases);
        gsize length = match.length ? match.length : strcspn(text, "-");
        if (match.length == 0) {
            g_string_append_printf(unknown, "%s%.*s", unknown->len ? "-" : "", (int)length, text);
        } else {
            refuse_unknown(spec, workspace, unknown);
            g_autofree char *version =
                g_strndup(text + match.version_start, length - match.version_start);
            if (match.alias)
                read_tokens(spec, workspace, match.alias, versions, FALSE);
            else if (match.label)
                img_list_add(spec->labels, match.label);
            else if (match.flavour)
                set_flavour(spec, match.flavour);
            else
                set_version(spec, versions, match.component, version);
        }
        text += length + (text[length] == '-');
    }
    refuse_unknown(spec, workspace, unknown);
}

void img_name_read_tokens(ImgSpec *spec, const ImgWorkspace *workspace, const char *tokens,
                          ImgMap *versions)
{
    read_tokens(spec, workspace, tokens, versions, TRUE);
}

static const ImgSystem *guess_system(ImgSpec *spec, const ImgSystem *like, const char *token,
                                     const char *version)
{
    img_spec_add_problem(spec, IMG_PROBLEM_WARNING, "unknown-os",
                         "%s is newer than images/os.tsv; taking it to be like %s", token,
                         like->codename);
    spec->guessed_system = g_memdup2(like, sizeof *like);
    spec->guessed_system->codename = g_strdup(token);
    spec->guessed_system->version = g_strdup(version);
    spec->guessed_system->base = NULL;
    return spec->guessed_system;
}

static void refuse_system(ImgSpec *spec, const GPtrArray *systems, const char *token)
{
    g_autoptr(ImgList) codenames = img_list_new();
    img_foreach (const ImgSystem *, system, systems)
        img_list_add(codenames, system->codename);
    img_spec_add_problem(
        spec, IMG_PROBLEM_ERROR, "unknown-os",
        "unknown system '%s'; the nearest known one is '%s'. Give an Ubuntu or "
        "Debian codename, or a release such as "
        "ubuntu22.04, rockylinux8 or ubi9; declare another in the workspace's images/os.tsv",
        token, img_list_nearest(codenames, token));
}

/* A numbered release that is newer than the table is taken to be like the newest in it. */
static const ImgSystem *find_system(ImgSpec *spec, const GPtrArray *systems, const char *token)
{
    g_auto(GStrv) numbered = img_text_capture("([a-z]+)([0-9]+(?:\\.[0-9]+)?)", token);
    const ImgSystem *newest = NULL;
    img_foreach (const ImgSystem *, system, systems) {
        gboolean same_os = numbered && img_text_is(system->os, numbered[0]);
        if (img_text_is(system->codename, token) ||
            (same_os && img_text_is(system->version, numbered[1])))
            return system;
        if (same_os && (!newest || img_version_compare(system->version, newest->version) > 0))
            newest = system;
    }
    if (newest && img_version_compare(numbered[1], newest->version) >= 0)
        return guess_system(spec, newest, token, numbered[1]);
    refuse_system(spec, systems, token);
    return NULL;
}

gboolean img_name_read(ImgSpec *spec, const ImgWorkspace *workspace)
{
    if (strlen(spec->name) > IMG_NAME_LIMIT) {
        img_spec_add_problem(spec, IMG_PROBLEM_ERROR, "name",
                             "the name is past the limit of %d characters", IMG_NAME_LIMIT);
        return FALSE;
    }
    g_auto(GStrv) parts = img_text_capture("(.+?)-linux-([^-]+)-?(.*)", spec->name);
    if (!parts || !img_text_matches("[a-z0-9]++([._-][a-z0-9]++)*+", spec->name)) {
        img_spec_add_problem(
            spec, IMG_PROBLEM_ERROR, "name",
            "'%s' is not a name: expected <project>-linux-<os> and then tokens, in letters and "
            "digits parted by "
            "'-', '.' or '_', such as pytorch-linux-jammy-cuda12.4-cudnn9-py3.11-gcc11",
            spec->name);
        return FALSE;
    }
    spec->project = g_strdup(parts[0]);
    spec->system = find_system(spec, workspace->tables->systems, parts[1]);
    const char *tokens = parts[2];
    g_autofree char *first = g_strndup(tokens, strcspn(tokens, "-"));
    spec->platform = img_platforms_find(first);
    if (spec->platform)
        tokens += strlen(first) + (tokens[strlen(first)] == '-');
    img_name_read_tokens(spec, workspace, tokens, spec->versions);
    return spec->system != NULL;
}
