#include "probe/installed.h"

#include "core/json.h"
#include "probe/process.h"

enum { RPM_LIMIT_S = 60 };

static ImgInstalled *add_package(GPtrArray *packages, const char *name)
{
    ImgInstalled *package = img_new(ImgInstalled, g_intern_string(name), g_ptr_array_new(),
                                    .distributions = g_ptr_array_new());
    g_ptr_array_add(packages, package);
    return package;
}

/* @file starts at @prefix, which is "" for the root. */
static void add_file(ImgInstalled *package, const char *prefix, const char *file)
{
    if (strstr(file, "bin/") && img_text_matches("(usr/(local/)?)?s?bin/[^/]+", file))
        img_add_once(package->programs, img_format("%s/%s", prefix, file));
    const char *record =
        strstr(file, "-info") ? img_group("(.*-packages/[^/]+-info)(?:/.*)?", file, 0) : NULL;
    if (record)
        img_add_once(package->distributions, img_path_real(img_format("%s/%s", prefix, record)));
}

/* The history has a line such as: # update specs: ['numpy', 'conda-forge::openmpi=4.1'] */
static gboolean is_in_history(const char *history, const char *name)
{
    g_autofree char *quoted = g_regex_escape_string(name, -1);
    g_autofree char *pattern =
        g_strdup_printf("^# (update|install|create) specs:.*(['\"]|::)%s[^\\w.-]", quoted);
    return history && g_regex_match_simple(pattern, history, G_REGEX_MULTILINE | G_REGEX_RAW, 0);
}

GPtrArray *img_installed_by_conda(const char *prefix)
{
    GPtrArray *packages = g_ptr_array_new();
    g_autoptr(GPtrArray) records = img_path_glob(prefix, "/conda-meta/*.json");
    g_autoptr(GPtrArray) required = g_ptr_array_new();
    img_foreach (const char *, path, records) {
        g_autoptr(json_t) record = json_load_file(path, 0, NULL);
        ImgInstalled *package =
            add_package(packages, img_text_or(img_json_text(record, "name"), "?"));
        img_json_each (json_object_get(record, "depends"), spec)
            img_add_once(required, img_group("([\\w.-]+).*", json_string_value(spec), 0));
        img_json_each (json_object_get(record, "files"), file)
            add_file(package, prefix, img_text_or(json_string_value(file), ""));
    }
    g_autofree char *history = img_path_read(img_format("%s/conda-meta/history", prefix));
    img_foreach (ImgInstalled *, package, packages) {
        package->is_dependency = g_ptr_array_find(required, package->name, NULL);
        package->is_chosen = is_in_history(history, package->name);
    }
    return packages;
}

static void add_listed(ImgInstalled *package, const char *listing)
{
    g_auto(GStrv) files = g_strsplit(listing ? listing : "", "\n", -1);
    for (char **file = files; *file; file++)
        add_file(package, "", *file + (**file == '/'));
}

static void add_debs(GPtrArray *packages, const GPtrArray *names)
{
    g_autofree char *automatic = img_path_read("/var/lib/apt/extended_states");
    g_autoptr(GPtrArray) lists = img_path_glob("/var/lib/dpkg/info", "/*.list");
    img_foreach (const char *, list, lists) {
        const char *name = img_group(".*/([^/:]+)(?::\\w+)?\\.list", list, 0);
        if (!name || (!g_ptr_array_find((GPtrArray *)names, name, NULL) && !strstr(name, "python")))
            continue;
        ImgInstalled *package = add_package(packages, name);
        package->is_dependency =
            automatic && strstr(automatic, img_format("Package: %s\n", name)) != NULL;
        g_autofree char *listing = img_path_read(list);
        add_listed(package, listing);
    }
}

static void add_rpms(GPtrArray *packages, const GPtrArray *names)
{
    img_foreach (const char *, name, img_path_program("rpm") ? names : NULL) {
        g_autoptr(ImgProcess) process =
            img_process_new(RPM_LIMIT_S, "/bin/sh", "-c",
                            "rpm -ql -- \"$0\" | grep -e bin/ -e '-info$'", name, NULL);
        if (img_process_finish(process))
            add_listed(add_package(packages, name), process->output->str);
    }
}

GPtrArray *img_installed_by_system(const GPtrArray *names)
{
    GPtrArray *packages = g_ptr_array_new();
    add_debs(packages, names);
    add_rpms(packages, names);
    return packages;
}
