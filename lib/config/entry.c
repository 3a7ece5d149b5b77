#include "config/entry.h"

#include "config/catalog.h"
#include "config/shape.h"
#include "core/json.h"
#include "core/text.h"

const char *const IMG_VERSION_FIELDS[] = {"cuda", "cudnn", "rocm", "python", "gcc", "clang", NULL};

static const ImgField OWN_CHECK_FIELDS[] = {
    {IMG_FIELD(ImgOwnCheck, id, TEXT)},
    {IMG_FIELD(ImgOwnCheck, run, TEXT)},
    {IMG_FIELD(ImgOwnCheck, script, TEXT)},
    {IMG_FIELD(ImgOwnCheck, files, TEXT)},
    {IMG_FIELD(ImgOwnCheck, timeout, SECONDS), "10m"},
    {IMG_FIELD(ImgOwnCheck, gpu, FLAG)},
    {IMG_FIELD_AT("", ImgOwnCheck, as_written, AS_WRITTEN)},
    {0},
};
static const ImgShape OWN_CHECK = {sizeof(ImgOwnCheck), OWN_CHECK_FIELDS};

static const ImgField SECRET_FIELDS[] = {
    {IMG_FIELD(ImgSecret, file, TEXT)},
    {IMG_FIELD(ImgSecret, env, TEXT)},
    {0},
};
static const ImgShape SECRET = {sizeof(ImgSecret), SECRET_FIELDS};

static const ImgField PACKAGE_FILE_FIELDS[] = {
    {IMG_FIELD(ImgPackageFile, file, TEXT)},
    {IMG_FIELD(ImgPackageFile, extras, LIST)},
    {IMG_FIELD(ImgPackageFile, groups, LIST)},
    {IMG_FIELD(ImgPackageFile, name, TEXT)},
    {0},
};
static const ImgShape PACKAGE_FILE = {sizeof(ImgPackageFile), PACKAGE_FILE_FIELDS};

static const ImgField COPY_FIELDS[] = {
    {IMG_FIELD(ImgCopy, from, TEXT)},
    {IMG_FIELD(ImgCopy, path, TEXT)},
    {0},
};
static const ImgShape COPY = {sizeof(ImgCopy), COPY_FIELDS};

static const ImgField HEALTHCHECK_FIELDS[] = {
    {IMG_FIELD(ImgHealthcheck, interval, SECONDS)},
    {IMG_FIELD(ImgHealthcheck, timeout, SECONDS)},
    {IMG_FIELD(ImgHealthcheck, start_period, SECONDS)},
    {IMG_FIELD(ImgHealthcheck, retries, NUMBER)},
    {0},
};
static const ImgShape HEALTHCHECK = {sizeof(ImgHealthcheck), HEALTHCHECK_FIELDS};

/* An image's lists and mappings add to those of the defaults. All else replaces them. */
static const ImgField ENTRY_FIELDS[] = {
    {IMG_FIELD(ImgEntry, platforms, WHOLE_LIST)},
    {IMG_FIELD(ImgEntry, toolkit, WHOLE_LIST)},
    {IMG_FIELD(ImgEntry, python_from, TEXT)},
    {IMG_FIELD(ImgEntry, nvcc_host, TEXT)},
    {IMG_FIELD(ImgEntry, with, LIST)},
    {IMG_FIELD(ImgEntry, arch_list, TEXT)},
    {IMG_FIELD(ImgEntry, path, LIST)},
    {IMG_FIELD(ImgEntry, env, MAP)},
    {IMG_FIELD(ImgEntry, args, MAP)},
    {IMG_FIELD(ImgEntry, secrets, MAP_OF_STRUCTS), .shape = &SECRET},
    {IMG_FIELD(ImgEntry, apt, LIST)},
    {IMG_FIELD(ImgEntry, dnf, LIST)},
    {IMG_FIELD(ImgEntry, conda, LIST)},
    {IMG_FIELD(ImgEntry, pip, LIST)},
    {IMG_FIELD(ImgEntry, compile, LIST)},
    {IMG_FIELD(ImgEntry, conda_channels, LIST)},
    {IMG_FIELD(ImgEntry, pip_index, TEXT)},
    {IMG_FIELD(ImgEntry, files, MAP)},
    {IMG_FIELD(ImgEntry, copy, MAP_OF_STRUCTS), .shape = &COPY},
    {IMG_FIELD(ImgEntry, run, LIST)},
    {IMG_FIELD(ImgEntry, entrypoint, WHOLE_LIST)},
    {IMG_FIELD(ImgEntry, expose, LIST)},
    {IMG_FIELD(ImgEntry, image_labels, MAP)},
    {IMG_FIELD(ImgEntry, workdir, TEXT)},
    {IMG_FIELD(ImgEntry, dockerfile, TEXT)},
    {IMG_FIELD(ImgEntry, context, TEXT)},
    {IMG_FIELD(ImgEntry, target, TEXT)},
    {IMG_FIELD(ImgEntry, fleet, WHOLE_LIST)},
    {IMG_FIELD(ImgEntry, cupti, FLAG)},
    {IMG_FIELD(ImgEntry, upgrade_base, FLAG), "true"},
    {IMG_FIELD(ImgEntry, allow, LIST)},
    {IMG_FIELD(ImgEntry, waive, MAP)},
    {IMG_FIELD(ImgEntry, checks, STRUCTS), .shape = &OWN_CHECK},
    {0},
};
static const ImgShape ENTRY = {sizeof(ImgEntry), ENTRY_FIELDS};

static ImgMap *read_versions(const json_t *written)
{
    ImgMap *versions = img_map_new();
    for (const char *const *field = IMG_VERSION_FIELDS; *field; field++)
        img_map_set(versions, *field, img_json_text(written, *field));
    return versions;
}

/* It is a name alone, or a mapping. */
static ImgUser read_user(const json_t *written)
{
    const char *name =
        json_is_object(written) ? img_json_text(written, "name") : json_string_value(written);
    const char *sudo = img_text_or(img_json_text(written, "sudo"), "");
    ImgUser user = {.name = g_strdup(name),
                    .asks_for_sudo = g_ascii_strcasecmp(sudo, "true") == 0,
                    .refuses_sudo = g_ascii_strcasecmp(sudo, "false") == 0};
    const char *usual = img_text_is(name, "root") ? "0" : "1000";
    user.uid = g_strdup(img_text_or(img_json_text(written, "uid"), name ? usual : NULL));
    return user;
}

/* It is a path alone, or a mapping. NULL for anything else. */
static ImgPackageFile *read_package_file(const json_t *written)
{
    const char *path = img_text_or(json_string_value(written), img_json_text(written, "file"));
    if (!path)
        return NULL;
    ImgPackageFile *file = img_shape_new(&PACKAGE_FILE, NULL, written);
    img_text_assign(&file->file, path);
    return file;
}

static void package_file_free(ImgPackageFile *file)
{
    if (file)
        img_shape_clear(&PACKAGE_FILE, file);
    g_free(file);
}

/* It is one file, or a list of them. */
static void add_package_files(GPtrArray *files, const json_t *written)
{
    ImgPackageFile *file = read_package_file(written);
    if (file)
        g_ptr_array_add(files, file);
    img_json_each (written, item)
        add_package_files(files, item);
}

/* A list is a command's words, and a text is for the shell. NULL for anything else. */
static ImgList *read_command(const json_t *written)
{
    if (json_is_string(written))
        return img_list_of("/bin/sh", "-c", json_string_value(written));
    return json_is_array(written) ? img_json_to_list(written) : NULL;
}

static ImgHealthcheck read_healthcheck(const json_t *written)
{
    const json_t *run = json_is_object(written) ? json_object_get(written, "run") : written;
    ImgHealthcheck check = {.run = read_command(run)};
    if (img_text_matches("(?i)none|false", json_string_value(run)))
        g_ptr_array_set_size(check.run, 0);
    img_shape_read(&HEALTHCHECK, NULL, written, &check);
    return check;
}

/* What @own has under @key, or else what @defaults have. */
static const json_t *choose(const json_t *own, const json_t *defaults, const char *key)
{
    return json_object_get(json_object_get(own, key) ? own : defaults, key);
};

static gboolean lies_on_components(const ImgCatalog *catalog, const char *name, int depth)
{
    g_autofree char *parent = depth < IMG_LINEAGE_LIMIT ? img_catalog_parent(catalog, name) : NULL;
    if (!parent)
        return FALSE;
    return !img_catalog_field(catalog, parent, "dockerfile") ||
           lies_on_components(catalog, parent, depth + 1);
}

/* Doing these again on top of an image that has them would be of no use, or fail. */
static const char *const CONTENTS[] = {
    "apt",   "dnf", "conda", "conda_channels", "pip",     "environment", "requirements",
    "files", "run", "path",  "copy",           "compile", NULL};

/* A default is not meant for the image that it copies from. */
static void settle_copies(const ImgEntry *entry, const json_t *own, const char *name)
{
    g_autoptr(ImgList) targets = img_map_keys(entry->copy);
    img_list_each (targets, target) {
        ImgCopy *copy = img_map_find(entry->copy, target);
        g_autofree char *written = copy->from;
        copy->from = img_catalog_fold(written);
        if (!img_text_is(copy->from, name) || img_json_get(own, "copy", target))
            continue;
        img_shape_clear(&COPY, copy);
        img_map_remove(entry->copy, target);
    }
}

ImgEntry *img_entry_new(const ImgCatalog *catalog, const char *name)
{
    const json_t *defaults = json_object_get(img_yaml_root(catalog->yaml), "defaults");
    const json_t *own = img_map_find(catalog->entries, name);
    gboolean inherits = lies_on_components(catalog, name, 0);
    g_autoptr(json_t) rest = inherits ? img_catalog_without(defaults, CONTENTS) : NULL;
    ImgEntry *entry = img_shape_new(&ENTRY, NULL, inherits ? rest : defaults);
    img_shape_read(&ENTRY, NULL, own, entry);
    settle_copies(entry, own, name);
    entry->requirements = img_array_new(package_file_free);
    add_package_files(entry->requirements,
                      json_object_get(inherits ? rest : defaults, "requirements"));
    add_package_files(entry->requirements, json_object_get(own, "requirements"));
    entry->environment = read_package_file(choose(own, inherits ? rest : defaults, "environment"));
    entry->from = img_catalog_parent(catalog, name);
    entry->inherits = inherits;
    entry->default_versions = read_versions(defaults);
    entry->own_versions = read_versions(own);
    entry->user = read_user(choose(own, defaults, "user"));
    entry->cmd = read_command(choose(own, defaults, "cmd"));
    entry->healthcheck = read_healthcheck(choose(own, defaults, "healthcheck"));
    entry->own_fields = img_list_new();
    img_json_each_member (own, key, value)
        img_list_add(entry->own_fields, key);
    return entry;
}

void img_entry_free(ImgEntry *entry)
{
    if (!entry)
        return;
    img_shape_clear(&ENTRY, entry);
    img_map_free(entry->default_versions);
    img_map_free(entry->own_versions);
    img_array_free(entry->own_fields);
    img_array_free(entry->requirements);
    package_file_free(entry->environment);
    img_array_free(entry->cmd);
    img_array_free(entry->healthcheck.run);
    g_free(entry->from);
    g_free(entry->user.name);
    g_free(entry->user.uid);
    g_free(entry);
}

void img_entry_keep_system(ImgEntry *entry)
{
    ImgList **lists[] = {&entry->conda, &entry->pip,  &entry->compile, &entry->requirements,
                         &entry->run,   &entry->path, &entry->cmd,     &entry->entrypoint};
    for (gsize i = 0; i < G_N_ELEMENTS(lists); i++)
        g_clear_pointer(lists[i], img_array_free);
    img_map_each (entry->copy, copy)
        img_shape_clear(&COPY, copy->item);
    g_clear_pointer(&entry->copy, img_map_free);
    g_clear_pointer(&entry->environment, package_file_free);
    g_clear_pointer(&entry->workdir, g_free);
    g_autoptr(ImgList) targets = img_map_keys(entry->files);
    img_list_each (targets, target) {
        if (!img_text_matches(IMG_FOR_APT "|" IMG_FOR_DNF, target))
            img_map_remove(entry->files, target);
    }
}

char *img_entry_context(const ImgEntry *entry)
{
    if (img_text_or(entry->context, NULL))
        return g_strdup(entry->context);
    return g_path_get_dirname(entry->dockerfile);
}
