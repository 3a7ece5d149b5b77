#include "spec/spec.h"

#include "core/text.h"
#include "core/version.h"
#include "spec/compat.h"
#include "spec/name.h"

static const char *const VERSION_FIELDS[] = {"cuda", "cudnn", "rocm", "python", "gcc", "clang"};

const char *img_spec_version(const ImgSpec *spec, const char *component)
{
    return img_json_text(spec->versions, component);
}

gboolean img_spec_has_gpu_code(const ImgSpec *spec)
{
    return img_spec_version(spec, "cuda") || img_spec_version(spec, "rocm");
}

gboolean img_spec_needs_gpu(const ImgSpec *spec)
{
    img_json_each (json_object_get(spec->entry, "checks"), check) {
        if (img_json_flag(check, "gpu"))
            return TRUE;
    }
    return img_spec_has_gpu_code(spec);
}

void img_spec_add_problem(ImgSpec *spec, const char *severity, const char *rule, const char *format,
                          ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args);
    va_end(args);
    if (img_json_has(json_object_get(spec->entry, "allow"), rule))
        severity = "warning";
    json_array_append_new(spec->problems, json_pack("{ss ss so}", "severity", severity, "rule",
                                                    rule, "message", img_json_string(message)));
}

/* Lists and mappings add to the defaults; anything else replaces them. */
static json_t *merge_entry(const json_t *defaults, const json_t *own)
{
    json_t *entry = defaults ? json_deep_copy(defaults) : json_object();
    img_json_each_member (own, key, value) {
        json_t *inherited = img_text_is(key, "fleet") ? NULL : json_object_get(entry, key);
        if (json_array_extend(inherited, value) != 0 && json_object_update(inherited, value) != 0)
            json_object_set(entry, key, value);
    }
    return entry;
}

static void choose_fleet(ImgSpec *spec, const json_t *fleet)
{
    const json_t *wanted = json_object_get(spec->entry, "fleet");
    img_json_each (fleet, machine) {
        if (!wanted || img_json_has(wanted, img_json_text(machine, "name")))
            json_array_append(spec->fleet, machine);
    }
    img_json_each (wanted, name) {
        if (!img_json_find(fleet, "name", json_string_value(name)))
            img_spec_add_problem(spec, "error", "entry",
                                 "fleet: the catalog's fleet has no machine named '%s'",
                                 json_string_value(name));
    }
}

static ImgSpec *start_spec(const ImgWorkspace *workspace, const json_t *own)
{
    ImgSpec *spec = g_new0(ImgSpec, 1);
    spec->versions = json_object();
    spec->nvcc_host = json_object();
    spec->labels = json_array();
    spec->problems = json_array();
    spec->fleet = json_array();
    spec->entry = merge_entry(json_object_get(workspace->settings, "defaults"), own);
    choose_fleet(spec, json_object_get(workspace->settings, "fleet"));
    return spec;
}

ImgSpec *img_spec_new_blank(const ImgWorkspace *workspace)
{
    return start_spec(workspace, NULL);
}

/* An entry's own field replaces the name's version. A default only fills a gap or narrows it. */
static void apply_field(ImgSpec *spec, const ImgWorkspace *workspace, const char *field,
                        gboolean own)
{
    const char *version = img_json_text(spec->entry, field), *named = img_spec_version(spec, field);
    gboolean accelerator = img_text_matches("cuda|cudnn|rocm", field);
    if (!version || (!own && (named ? !img_version_matches(named, version) : accelerator)))
        return;
    if (named && img_version_compare_written(named, version) != 0)
        img_spec_add_problem(spec, "warning", "misleading-name",
                             "the name says %s %s, but its entry gives %s", field, named, version);
    json_object_del(spec->versions, field);
    g_autofree char *token = g_strconcat(field, version, NULL);
    img_name_read_tokens(spec, workspace, token, spec->versions);
}

static void apply_with(ImgSpec *spec, const ImgWorkspace *workspace)
{
    img_json_each (json_object_get(spec->entry, "with"), written) {
        g_autofree char *token = img_catalog_fold(json_string_value(written));
        if (img_text_is(token, "cuda")) {
            spec->own_cuda = TRUE;
            continue;
        }
        g_autoptr(json_t) added = json_object();
        img_name_read_tokens(spec, workspace, token, added);
        img_json_each_member (added, component, version) {
            const char *named = img_spec_version(spec, component);
            if (named && img_version_compare_written(named, json_string_value(version)) != 0)
                img_spec_add_problem(spec, "error", "entry", "with: '%s' contradicts %s %s", token,
                                     component, named);
            else if (!named || strlen(named) < json_string_length(version))
                json_object_set(spec->versions, component, version);
        }
    }
}

static void add_component(ImgSpec *spec, const ImgWorkspace *workspace, const char *name)
{
    const json_t *manifest = json_object_get(workspace->components, name);
    if (!img_text_or(img_spec_version(spec, name), NULL))
        img_json_set(spec->versions, name,
                     img_text_or(img_json_text(manifest, "default_version"), ""));
    img_json_each (json_object_get(manifest, "needs"), each) {
        const char *needed = json_string_value(each);
        const json_t *other = json_object_get(workspace->components, needed);
        if (img_spec_version(spec, needed))
            continue;
        if (!other || img_json_is(other, "version", "required"))
            img_spec_add_problem(spec, "error", "needs",
                                 "%s needs %s, which the name does not have", name, needed);
        else
            add_component(spec, workspace, needed);
    }
}

/* A value is text, so one that means to extend its variable would replace it with nonsense. */
static void check_environment(ImgSpec *spec)
{
    img_json_each_member (json_object_get(spec->entry, "env"), name, value) {
        g_autofree char *braced = g_strconcat("${", name, NULL),
                        *plain = g_strconcat("$", name, NULL);
        g_autoptr(json_t) words = img_text_words(json_string_value(value), " :;,}");
        if (!img_json_has(words, plain) && !img_json_has(words, braced))
            continue;
        img_spec_add_problem(
            spec, "error", "entry",
            "env: %s holds $%s, which would stay as that text, since values are not expanded. %s",
            name, name,
            img_text_is(name, "PATH")
                ? "To put folders in front of PATH, list them in the entry: `path: "
                  "[/workspace/bin]`"
                : "Write its whole value, or extend it under `paths:` in a component");
    }
    if (img_json_get(spec->entry, "env", "PATH") &&
        json_array_size(json_object_get(spec->entry, "path")) > 0)
        img_spec_add_problem(spec, "error", "entry",
                             "env: PATH replaces the whole PATH, so `path` cannot add to it");
}

static void complete(ImgSpec *spec, const ImgWorkspace *workspace, const json_t *own)
{
    for (gsize i = 0; i < G_N_ELEMENTS(VERSION_FIELDS); i++)
        apply_field(spec, workspace, VERSION_FIELDS[i],
                    json_object_get(own, VERSION_FIELDS[i]) != NULL);
    apply_with(spec, workspace);
    img_json_each_member (workspace->components, name, manifest) {
        if (img_spec_version(spec, name) || img_json_flag(manifest, "always"))
            add_component(spec, workspace, name);
    }
    const char *cuda = img_spec_version(spec, "cuda");
    spec->own_cuda = spec->own_cuda && cuda;
    if (cuda && img_version_length(cuda) == 1)
        img_json_setf(spec->versions, "cuda", "%s.0", cuda);
    if (cuda && img_spec_version(spec, "rocm"))
        img_spec_add_problem(spec, "error", "name", "an image has CUDA or ROCm, not both");
    if (cuda && img_json_text(spec->entry, "nvcc_host"))
        img_name_read_tokens(spec, workspace, img_json_text(spec->entry, "nvcc_host"),
                             spec->nvcc_host);
}

ImgSpec *img_spec_new(const ImgWorkspace *workspace, const char *name)
{
    g_autofree char *folded = img_catalog_fold(name);
    const json_t *own = json_object_get(workspace->catalog->entries, folded);
    ImgSpec *spec = start_spec(workspace, own);
    spec->name = g_steal_pointer(&folded);
    if (img_name_read(spec, workspace)) {
        complete(spec, workspace, own);
        check_environment(spec);
        img_compat_check(spec, workspace);
    }
    return spec;
}

void img_spec_free(ImgSpec *spec)
{
    if (!spec)
        return;
    json_t *owned[] = {spec->system, spec->versions,  spec->labels,  spec->entry,
                       spec->fleet,  spec->nvcc_host, spec->problems};
    for (gsize i = 0; i < G_N_ELEMENTS(owned); i++)
        json_decref(owned[i]);
    g_free(spec->name);
    g_free(spec->project);
    g_free(spec);
}

gboolean img_spec_accept(const ImgSpec *spec, GError **error)
{
    g_autoptr(json_t) messages = json_array();
    img_json_each (spec->problems, problem) {
        if (img_json_is(problem, "severity", "error"))
            json_array_append(messages, json_object_get(problem, "message"));
    }
    g_autofree char *text = img_json_join(messages, "\n");
    return !*text || img_fail(error, IMG_ERROR_INVALID, "%s", text);
}

json_t *img_spec_describe(const ImgSpec *spec)
{
    json_t *result = json_object();
    img_json_set(result, "name", spec->name);
    img_json_set(result, "project", spec->project);
    img_json_set(result, "os", img_json_text(spec->system, "os"));
    img_json_set(result, "os_version", img_json_text(spec->system, "version"));
    img_json_set(result, "arch", spec->arch);
    img_json_set(result, "nvcc_host",
                 json_object_size(spec->nvcc_host) ? img_json_text(spec->entry, "nvcc_host")
                                                   : NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(VERSION_FIELDS); i++)
        img_json_set(result, VERSION_FIELDS[i], img_spec_version(spec, VERSION_FIELDS[i]));
    g_autoptr(json_t) components = img_json_keys(spec->versions);
    json_object_set_new(result, "components", img_json_sorted(components, strcmp));
    json_object_set(result, "versions", spec->versions);
    json_object_set(result, "labels", spec->labels);
    json_object_set(result, "problems", spec->problems);
    return result;
}
