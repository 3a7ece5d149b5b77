#include "recipe/discover.h"

#include "config/formats.h"
#include "core/pep440.h"
#include "core/text.h"
#include "core/version.h"
#include "recipe/stages.h"

#define DOCKERFILE "dockerfile"

/* The first that is there counts. */
static const struct {
    const char *path, *field;
} FILES[] = {
    {"uv.lock", IMG_FIELD_REQUIREMENTS},
    {"pixi.lock", IMG_FIELD_ENVIRONMENT},
    {"pylock.toml", IMG_FIELD_REQUIREMENTS},
    {"conda-lock.yml", IMG_FIELD_ENVIRONMENT},
    {"conda-linux-64.lock", IMG_FIELD_ENVIRONMENT},
    {"Dockerfile", DOCKERFILE},
    {"docker/Dockerfile", DOCKERFILE},
    {"environment.yml", IMG_FIELD_ENVIRONMENT},
    {"environment.yaml", IMG_FIELD_ENVIRONMENT},
    {"requirements.txt", IMG_FIELD_REQUIREMENTS},
    {"poetry.lock", IMG_FIELD_REQUIREMENTS},
    {"pdm.lock", IMG_FIELD_REQUIREMENTS},
    {"Pipfile.lock", IMG_FIELD_REQUIREMENTS},
    {"pyproject.toml", IMG_FIELD_REQUIREMENTS},
};

/* In the order in which they are chosen, where a project allows several. */
static const char *const PYTHONS[] = {"3.12", "3.13", "3.11", "3.14", "3.10", "3.15", "3.9", "3.8"};

/* Each text may be NULL. */
typedef struct {
    const ImgWorkspace *installed;
    char *system, *cuda, *python, *flavour;
    GString *fields;
} Guess;

static void guess_clear(Guess *guess)
{
    g_free(guess->system);
    g_free(guess->cuda);
    g_free(guess->python);
    g_free(guess->flavour);
    g_string_free(guess->fields, TRUE);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Guess, guess_clear)

/* The highest of the versions that @pattern finds in @text, or NULL. */
static char *find_highest(const char *pattern, const char *text)
{
    g_autoptr(ImgList) found = img_text_find_all(pattern, text);
    g_autoptr(ImgList) sorted = img_list_sorted(found, img_version_compare);
    return g_strdup(img_at(sorted, sorted->len - 1));
}

static guint count_wheels(const ImgList *minors, const char *python)
{
    guint count = 0;
    img_list_each (minors, minor)
        count += img_text_is(minor, python + strlen("3."));
    return count;
}

/* One that the project allows, and for which its lock has about as many wheels as for any. */
static char *choose_python(const char *home, const char *text)
{
    g_autoptr(ImgList) allowed = img_text_find_all("(?m)^requires-python *= *[\"']([^\"']*)", text);
    g_autoptr(ImgList) minors =
        img_text_find_all("-cp3([0-9]+)-cp3[0-9]+-[\\w.]*linux\\w*_x86_64", text);
    g_autofree char *path = g_build_filename(home, ".python-version", NULL);
    g_autofree char *written = img_text_load(path, NULL);
    char *wanted = written ? find_highest("^\\D*(3\\.[0-9]+)", written) : NULL;
    if (wanted)
        return wanted;
    const char *best = NULL;
    for (gsize i = 0; i < G_N_ELEMENTS(PYTHONS); i++) {
        g_autofree char *late = g_strconcat(PYTHONS[i], ".99", NULL);
        if (allowed->len > 0 && !img_pep440_meets(late, allowed->pdata[0]) &&
            !img_pep440_meets(PYTHONS[i], allowed->pdata[0]))
            continue;
        if (!best || 9 * count_wheels(minors, PYTHONS[i]) > 10 * count_wheels(minors, best))
            best = PYTHONS[i];
    }
    return g_strdup(img_text_or(best, PYTHONS[0]));
}

/* The highest NNN of the keys cuNNN in the project's own table that matches @table, or NULL. */
static char *find_choice(const char *table, const char *text)
{
    g_autoptr(ImgList) own = img_text_find_all(
        "(?m)^source = \\{ (?:editable|virtual) = \"\\.\" }((?:\\n(?!\\[\\[package)[^\\n]*)*+)",
        text);
    g_autofree char *pattern = g_strdup_printf("(?m)^\\[(?:%s)]((?:\\n(?!\\[)[^\\n]*)*+)", table);
    g_autoptr(ImgList) tables = img_text_find_all(pattern, img_text_or(img_at(own, 0), text));
    return find_highest("(?m)^cu([0-9]{3}) *= *\\[", img_text_or(img_at(tables, 0), ""));
}

static void look_at_requirements(Guess *guess, const char *home, const char *path, const char *text)
{
    guess->python = choose_python(home, text);
    g_autofree char *extra = find_choice("(?:package|project)\\.optional-dependencies", text);
    const char *field = extra ? "extras" : "groups";
    if (!extra)
        extra = find_choice("package\\.dev-dependencies|dependency-groups", text);
    g_autofree char *built =
        extra ? g_strdup(extra) : find_highest("(?:\\+|%2B|/whl/)cu([0-9]{3})\\b", text);
    g_autofree char *tagged = built ? g_strdup_printf("%.2s.%s", built, built + 2) : NULL;
    g_autofree char *brought = find_highest(
        "nvidia-cuda-runtime(?:-cu[0-9]+)?(?:==|\"\\nversion = \")([0-9]+\\.[0-9]+)", text);
    /* A lock may have older builds too, for groups that test those. */
    gboolean is_newer = brought && !extra && (!tagged || img_version_compare(brought, tagged) > 0);
    guess->cuda = g_strdup(is_newer ? brought : tagged);
    if (extra)
        g_string_printf(guess->fields, "    requirements: {file: %s, %s: [cu%s]}\n", path, field,
                        extra);
    else
        g_string_printf(guess->fields, "    requirements: %s\n", path);
    if (!g_str_has_suffix(path, ".txt"))
        g_string_append(
            guess->fields,
            "    # compile: [.]    # The project itself is left out unless you list it.\n");
}

static void look_at_environment(Guess *guess, const char *path, const char *text)
{
    /* A pixi.lock has each of its environments in a section. */
    g_autoptr(ImgList) sections = img_text_find_all("\\n  default:((?:\\n   [^\\n]*+)++)", text);
    const char *own = img_text_or(img_at(sections, 0), text);
    guess->python = find_highest("(?:/linux-64/python-|- python *=+ *)(3\\.[0-9]+)", own);
    guess->cuda =
        find_highest("(?:cuda-version|cudatoolkit|pytorch-cuda)(?:-| *=+ *)([0-9]+\\.[0-9]+)", own);
    g_string_printf(guess->fields, "    environment: %s\n", path);
}

static char *find_system(const Guess *guess, const char *os, const char *tag)
{
    img_foreach (const ImgSystem *, system, guess->installed->tables->systems) {
        gboolean by_number =
            img_text_is(system->os, os) && img_version_matches(system->version, tag);
        if (by_number || strstr(tag, system->codename))
            return g_strdup(system->codename);
    }
    return NULL;
}

/* The name must promise no more than the image that the Dockerfile starts from has. */
static gboolean look_at_dockerfile(Guess *guess, const char *path, const char *text, GError **error)
{
    g_autoptr(ImgMap) arguments = img_map_new();
    g_autoptr(ImgStages) stages = img_stages_read(text, arguments, NULL, error);
    if (!stages) {
        g_prefix_error(error, "%s: ", path);
        return FALSE;
    }
    const char *origin = stages->origin ? stages->origin->name : "scratch";
    g_auto(GStrv) nvidias = img_text_capture(".*\\bcuda:([0-9]+\\.[0-9]+)[0-9.]*-(?:cudnn[0-9]*-)?("
                                             "base|runtime|devel)-([a-z]+)([0-9.]+).*",
                                             origin);
    g_auto(GStrv) plain = img_text_capture("(?:.*/)?([^/:]+):([^/@]+).*", origin);
    if (nvidias) {
        guess->cuda = g_strdup(nvidias[0]);
        guess->flavour = img_text_is(nvidias[1], "devel") ? NULL : g_strdup(nvidias[1]);
        guess->system = find_system(guess, nvidias[2], nvidias[3]);
    } else if (plain) {
        guess->system = find_system(guess, plain[0], plain[1]);
    }
    g_string_printf(guess->fields, "    dockerfile: %s\n    context: .\n", path);
    if (!guess->system)
        g_string_append(guess->fields, "    waive: {os: the name's system is a guess}\n");
    return TRUE;
}

/* The newest Ubuntu for which NVIDIA has images of @cuda, which may be NULL. */
static const char *usual_system(const char *cuda)
{
    if (!cuda || img_version_compare(cuda, "12.6") >= 0)
        return "noble";
    return img_version_compare(cuda, "11.7") >= 0 ? "jammy" : "focal";
}

static char *write_entry(const Guess *guess, const char *home, const char *system)
{
    g_autofree char *folder = g_path_get_basename(home), *lower = g_ascii_strdown(folder, -1);
    g_autoptr(ImgList) words =
        img_text_find_all("\\b(?!linux\\b)([a-z][a-z0-9]*)", g_strdelimit(lower, "_", '-'));
    g_ptr_array_set_size(words, (gint)MIN(words->len, 3));
    g_autofree char *project = img_list_join(words, "-");
    GString *entry = g_string_new(NULL);
    g_string_printf(entry, "name: %.40s-linux-%s", img_text_or(project, "project"),
                    img_text_or(system, img_text_or(guess->system, usual_system(guess->cuda))));
    if (guess->cuda)
        g_string_append_printf(entry, "-cuda%s", guess->cuda);
    if (guess->python)
        g_string_append_printf(entry, "-py%s", guess->python);
    if (guess->flavour)
        g_string_append_printf(entry, "-%s", guess->flavour);
    g_string_append_printf(entry, "\n%s", guess->fields->str);
    return g_strchomp(g_string_free(entry, FALSE));
}

static gboolean look_at(Guess *guess, const char *home, gsize row, const char *text, GError **error)
{
    const char *path = FILES[row].path, *field = FILES[row].field;
    if (img_text_is(field, DOCKERFILE))
        return look_at_dockerfile(guess, path, text, error);
    const ImgFormat *format = NULL;
    if (!img_format_find(field, path, text, &format, error))
        return FALSE;
    if (img_text_is(field, IMG_FIELD_ENVIRONMENT))
        look_at_environment(guess, path, text);
    else
        look_at_requirements(guess, home, path, text);
    return TRUE;
}

gboolean img_discover(const char *home, const char *system, char **entry, GError **error)
{
    for (gsize row = 0; row < G_N_ELEMENTS(FILES); row++) {
        g_autofree char *path = g_build_filename(home, FILES[row].path, NULL);
        if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
            continue;
        g_autofree char *text = img_text_load(path, error);
        /* One that has only other tools' settings describes no project. */
        if (text && g_str_has_suffix(path, "/pyproject.toml") &&
            !img_text_has("(?m)^\\[(project|tool\\.poetry)]", text))
            continue;
        g_autoptr(ImgWorkspace) installed = text ? img_workspace_open(NULL, NULL, error) : NULL;
        g_auto(Guess) guess = {installed, .fields = g_string_new(NULL)};
        if (!installed || !look_at(&guess, home, row, text, error))
            return FALSE;
        *entry = write_entry(&guess, home, system);
        break;
    }
    return TRUE;
}
