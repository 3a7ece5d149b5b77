#include "config/project.h"

#include "config/condalock.h"
#include "config/userfiles.h"
#include "core/canonical.h"
#include "core/text.h"

enum { MEANING_LENGTH = 16 };

#define LOCAL_PATH                                                                                 \
    "(?m)(?|\\b(?:path|editable|directory|virtual|registry) *= *[\"']([^\"'\\n:]+)[\"']"           \
    "|^- pypi: ([^\\s:]+)$)"
#define FROM_GIT "\\bgit *= *[\"']|\\bgit\\+\\w+://|\\bvcs\\b *[]=]"
#define NAMED "(?m)(?|^([\\w.-]+) *=|[\\[,\\n] *[\"']([\\w.-]+))"
#define BEFORE_COMMENT "((?:[^#\"']++|\"(?:\\\\.|[^\"\\\\])*+\"|'[^']*+')*+)"
/* Its tool must then build the project, or look through it, to learn what it needs. */
#define IS_DYNAMIC "(?m)^dynamic *= *\\[[^]]*dependencies"
#define HAS_MEMBERS "(?m)^\\[tool\\.uv\\.workspace]"

void img_project_free(ImgProject *project)
{
    if (!project)
        return;
    g_free(project->path);
    img_fileset_free(project->files);
    img_array_free(project->paths);
    img_array_free(project->sources);
    img_array_free(project->named);
    g_free(project->meaning);
    g_free(project);
}

typedef struct {
    const ImgWorkspace *workspace;
    ImgProject *project;
    const char *folder;
    ImgList *meaning;
} Reader;

/* The path of @written if there is something there, and it is in the workspace; else NULL. */
static char *find_beside(const Reader *reader, const char *written)
{
    g_autofree char *path = img_workspace_locate(reader->folder, written, NULL);
    g_autofree char *place = path ? img_workspace_path(reader->workspace, path, NULL) : NULL;
    return place && g_file_test(place, G_FILE_TEST_EXISTS) ? g_steal_pointer(&path) : NULL;
}

/* One that is not there may be for an extra that is not asked for. Else its tool will say so. */
static void note_sources(const Reader *reader, const char *text)
{
    g_autoptr(ImgList) written = img_text_find_all(LOCAL_PATH, text);
    img_list_each (written, each) {
        g_autofree char *path = find_beside(reader, each);
        img_list_add_once(reader->project->sources,
                          img_text_is(path, reader->folder) ? NULL : path);
    }
    reader->project->has_git |= strstr(text, "git") && img_text_has(FROM_GIT, text);
}

/* Without comments, and the settings of other tools. */
static char *keep_relevant(const char *manifest)
{
    g_autoptr(ImgList) lines = img_list_split(manifest, "\n");
    GString *kept = g_string_new(NULL);
    gboolean is_others = FALSE;
    img_list_each (lines, line) {
        if (img_text_matches("\\[\\[?[\\w.\" -]+]]?\\s*(#.*)?", line))
            is_others = img_text_matches("\\[+tool\\.(?!(uv|pixi|setuptools)\\b).*", line);
        g_auto(GStrv) commented = img_text_capture(BEFORE_COMMENT "#.*", line);
        g_autofree char *bare = g_strchomp(g_strdup(commented ? commented[0] : line));
        if (!is_others && *bare)
            g_string_append_printf(kept, "%s\n", bare);
    }
    return g_string_free(kept, FALSE);
}

static gboolean add_manifest(const Reader *reader, const char *name, GError **error)
{
    ImgProject *project = reader->project;
    g_autofree char *path = find_beside(reader, name);
    if (!path)
        return TRUE;
    g_autofree char *text = img_workspace_load_text(reader->workspace, path, error);
    if (!text)
        return FALSE;
    /* It is for the uv of the project's developers, and the one that reads it here is ours. */
    g_autofree char *for_any_uv = img_text_remove("(?m)^required-version *=[^\\n]*", text);
    img_fileset_add_text(project->files, path, for_any_uv);
    img_list_add_once(project->paths, path);
    char *relevant = keep_relevant(for_any_uv);
    g_ptr_array_add(reader->meaning, relevant);
    note_sources(reader, relevant);
    g_autoptr(ImgList) named = img_text_find_all(NAMED, relevant);
    img_list_extend(project->named, named);
    gboolean is_solved = project->format == &IMG_FORMAT_PYPROJECT;
    if (((is_solved || project->format == &IMG_FORMAT_UV) && img_text_has(IS_DYNAMIC, relevant)) ||
        (is_solved && img_text_has(HAS_MEMBERS, relevant)))
        img_list_add_once(project->sources, reader->folder);
    return TRUE;
}

static gboolean add_companions(const Reader *reader, const char *text, const char *name,
                               GError **error)
{
    ImgProject *project = reader->project;
    const ImgFormat *format = project->format;
    if (format == &IMG_FORMAT_CONDA_LOCK)
        return img_conda_lock_read(reader->workspace, project, text, name, reader->meaning, error);
    if (format == &IMG_FORMAT_PIXI)
        project->has_pip = img_text_has("(?m)^- pypi: (?!\\./?$)", text);
    /* One that is called pylock.NAME.toml may be for a group alone. */
    gboolean is_named = img_text_has("(^|/)pylock\\.[^/]+\\.toml$", project->path);
    if (format == &IMG_FORMAT_EXPLICIT || is_named)
        return TRUE;
    return add_manifest(reader, format == &IMG_FORMAT_PIXI ? "pixi.toml" : "uv.toml", error) &&
           add_manifest(reader, "pyproject.toml", error);
}

/* `groups` takes the place of those that the project installs by default. */
static char *write_choices(const ImgProject *project, const ImgPackageFile *written)
{
    g_autoptr(ImgList) lines = img_list_of(project->format->word, project->path);
    img_list_each (written->extras, extra)
        img_list_addf(lines, "--extra=%s", extra);
    if (written->groups && project->format == &IMG_FORMAT_UV)
        img_list_add(lines, "--no-default-groups");
    img_list_each (written->groups, group)
        img_list_addf(lines, "--group=%s", group);
    img_list_add(lines, written->name);
    return img_list_to_lines(lines);
}

ImgProject *img_project_read(const ImgWorkspace *workspace, const ImgFormat *format,
                             const ImgPackageFile *written, const char *path, const char *text,
                             GError **error)
{
    g_autoptr(ImgProject) project = img_new(
        ImgProject, format, g_strdup(path), img_fileset_new(), img_list_of(path), img_list_new(),
        img_list_new(), .has_pip = img_text_is(format->field, IMG_FIELD_REQUIREMENTS));
    g_autofree char *folder = g_path_get_dirname(path), *choices = write_choices(project, written);
    g_autofree char *choices_path = g_strconcat(IMG_PROJECT_CHOICES, format->field, NULL);
    img_fileset_add_text(project->files, choices_path, choices);
    g_autoptr(ImgList) meaning = img_list_of(choices);
    Reader reader = {workspace, project, folder, meaning};
    if (format != &IMG_FORMAT_PYPROJECT) {
        img_fileset_add_text(project->files, path, text);
        img_list_add(meaning, img_fileset_get(project->files, path)->blob);
        note_sources(&reader, text);
    }
    if (!add_companions(&reader, text, written->name, error))
        return NULL;
    img_list_extend(project->paths, project->sources);
    project->meaning = img_canonical_hash(MEANING_LENGTH, "%l", meaning);
    return g_steal_pointer(&project);
}
