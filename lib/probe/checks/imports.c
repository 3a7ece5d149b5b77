/* Python's packages can be imported: those that someone asked for, with their commands, and all
 * that have compiled code. */
#include "probe/checks/checks.h"
#include "probe/conflicts.h"
#include "probe/optional.h"
#include "probe/tester.h"

typedef struct {
    const ImgImage *image;
    ImgPython *python;
    gboolean has_gpu;
    guint working;
    GPtrArray *waiting;  /* Those that import only with what a check is not given. */
    GPtrArray *doubtful; /* Those that are broken, and that users may never meet. */
} Importer;

static void importer_clear(Importer *importer)
{
    g_ptr_array_unref(importer->waiting);
    g_ptr_array_unref(importer->doubtful);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Importer, importer_clear)

/* Tells one environment from another, whatever the version of its Python. */
static const char *name_use(const ImgPython *python, const char *kind, const char *name)
{
    if (python->on_path)
        return img_format("%s %s", kind, name);
    return img_format("%s %s in %s", kind, name, img_path_folder(python->program));
}

/* Counts and records an import, and returns whether it has failed. With a GPU, the want of one is
 * no excuse. */
static gboolean take(Importer *importer, const char *kind, const char *name, ImgImport *import)
{
    if (importer->has_gpu && import->result == IMG_IMPORT_NEEDS_GPU)
        import->result = IMG_IMPORT_BROKEN;
    if (import->result == IMG_IMPORT_WORKS) {
        img_say_use(name_use(importer->python, kind, name), NULL);
        importer->working++;
        return FALSE;
    }
    img_say("output", img_format("%s %s: %s", kind, name, import->error), NULL);
    if (importer->has_gpu && img_text_has("(?i)out.of.memory", import->error)) {
        img_say_host("importing %s: %s", name, import->error);
        return FALSE;
    }
    if (img_import_is_sound(import)) {
        img_add_once(importer->waiting, name);
        return FALSE;
    }
    img_say_use(name_use(importer->python, kind, name), import->error);
    return TRUE;
}

static void report_import(const ImgPython *python, const ImgImport *import)
{
    img_say_failed(
        img_format("%s cannot be imported: %s", import->name, import->error), python->program,
        img_format("import %s fails", import->name),
        img_conflicts_advise(python, img_python_owner(python, import->name), import->error));
}

static void try_roots(Importer *importer, const GPtrArray *roots)
{
    img_foreach (const char *, root, roots) {
        ImgImport import = *img_import(importer->image, importer->python, root);
        if (!take(importer, "import", root, &import))
            continue;
        if (img_optional_is_fault(importer->image, importer->python, &import))
            report_import(importer->python, &import);
        else if (import.result == IMG_IMPORT_BROKEN && !strstr(import.error, "cannot open shared"))
            img_add_once(importer->doubtful, root);
    }
}

/* The public compiled modules in the package @name, if it loads none of its own code. Users then
 * import one of those, as they do mpi4py.MPI. */
static GPtrArray *find_inner_modules(const Importer *importer, const char *name)
{
    GPtrArray *modules = g_ptr_array_new();
    const ImgImport *outer = img_import(importer->image, importer->python, name);
    g_autofree char *folder = g_strdelimit(g_strdup_printf("/%s/", name), ".", '/');
    img_foreach (const char *, path, outer->mapped ? importer->python->libraries : NULL) {
        const char *site = img_python_site_of(importer->python, path);
        if (!g_str_has_prefix(path + strlen(site), folder))
            continue;
        if (img_import_has_loaded(outer, path)) {
            g_ptr_array_set_size(modules, 0);
            break;
        }
        const char *inner =
            img_group("([A-Za-z][A-Za-z0-9_]*)(?:\\.[\\w-]+)?\\.(?:cpython|abi3)[^/]*",
                      path + strlen(site) + strlen(folder), 0);
        img_add_once(modules, inner ? img_format("%s.%s", name, inner) : NULL);
    }
    return modules;
}

static void try_inner_modules(Importer *importer, const char *name)
{
    g_autoptr(GPtrArray) modules = find_inner_modules(importer, name);
    img_import_all(importer->image, importer->python, modules);
    guint failures = 0;
    img_foreach (const char *, module, modules) {
        ImgImport import = *img_import(importer->image, importer->python, module);
        if (take(importer, "import", module, &import) && ++failures == modules->len)
            report_import(importer->python, &import);
    }
}

static gboolean wants_extra(const ImgDistribution *distribution, const char *error)
{
    const char *module = img_group(".*No module named '?(\\w+).*", error, 0);
    img_foreach (const ImgRequirement *, each, module ? distribution->requirements : NULL) {
        if (each->of_extra && strstr(each->name, img_requirement_normalise(module)))
            return TRUE;
    }
    return img_text_has("install .*\\w\\[[\\w,-]+\\]", error);
}

/* Distributions ship side commands that need more than they declare. */
static void try_command(Importer *importer, const ImgDistribution *owner, const ImgScript *command)
{
    ImgImport import = *img_import(importer->image, importer->python, command->target);
    if (!take(importer, "command", command->name, &import) || wants_extra(owner, import.error))
        return;
    if (img_asked_is_named_after(command->name, owner->name))
        img_say_failed(img_format("the command %s does not start: %s", command->name, import.error),
                       importer->python->program,
                       img_format("%s ends with that error", command->name),
                       img_conflicts_advise(importer->python, owner, import.error));
    else if (import.result == IMG_IMPORT_BROKEN)
        img_add_once(importer->doubtful, img_format("the command %s", command->name));
}

static void try_lazy_names(const Importer *importer, const ImgDistribution *owner,
                           const char *module)
{
    const ImgImport *import =
        img_import(importer->image, importer->python, img_import_lazy_names(module));
    if (!img_import_is_sound(import) && !wants_extra(owner, import->error))
        img_say_failed(img_format("%s imports, but most of what it offers does not: %s", module,
                                  import->error),
                       importer->python->program, img_format("from %s import ... fails", module),
                       img_conflicts_advise(importer->python, owner, import->error));
}

static void try_distribution(Importer *importer, const ImgDistribution *distribution)
{
    const char *first = img_at(distribution->modules, 0);
    if (first && img_import(importer->image, importer->python, first)->result != IMG_IMPORT_WORKS)
        return;
    if (first)
        try_lazy_names(importer, distribution, first);
    if (distribution->modules->len == 1)
        try_inner_modules(importer, first);
    g_autoptr(GPtrArray) targets = g_ptr_array_new();
    img_foreach (const ImgScript *, command, distribution->commands)
        img_add_once(targets, command->target);
    img_import_all(importer->image, importer->python, targets);
    img_foreach (const ImgScript *, command, distribution->commands)
        try_command(importer, distribution, command);
}

/* What the build before imported is tried again, though another package may now require it. */
static void add_earlier(const ImgPython *python, GPtrArray *roots)
{
    g_autoptr(GPtrArray) earlier = img_split(img_variable("IMGCTL_IMPORTED_BEFORE"), " ");
    img_foreach (const ImgDistribution *, distribution, python->distributions) {
        img_foreach (const char *, module, distribution->modules) {
            if (g_ptr_array_find(earlier, module, NULL))
                img_add_once(roots, module);
        }
    }
}

static void try_everything(Importer *importer)
{
    img_foreach (ImgPython *, python, importer->image->pythons) {
        if (!python->version)
            continue;
        importer->python = python;
        g_autoptr(GPtrArray) roots = img_import_asked(python);
        g_autoptr(GPtrArray) compiled = img_import_roots(importer->image, python);
        img_foreach (const char *, root, compiled)
            img_add_once(roots, root);
        add_earlier(python, roots);
        img_import_all(importer->image, python, roots);
        try_roots(importer, roots);
        img_foreach (const ImgDistribution *, distribution, python->distributions) {
            if (distribution->is_asked)
                try_distribution(importer, distribution);
        }
    }
}

void img_check_imports(ImgImage *image)
{
    g_auto(Importer) importer = {image, .waiting = g_ptr_array_new(),
                                 .doubtful = g_ptr_array_new()};
    try_everything(&importer);
    if (importer.doubtful->len > 0)
        img_say_warned(img_format("optional parts cannot be imported: %s",
                                  img_list_words(importer.doubtful, 5)),
                       NULL, NULL, NULL);
    if (importer.waiting->len > 0)
        img_say_passed("%u packages and commands import; %s only with a GPU, a network or settings",
                       importer.working, img_list_words(importer.waiting, 5));
    else if (importer.working > 0)
        img_say_passed("%u packages and commands import", importer.working);
    else
        img_say_skipped("no Python has a package to import");
}

void img_check_gpu_imports(ImgImage *image)
{
    if (!img_tester_find_gpu(image->loader))
        return;
    g_auto(Importer) importer = {image, .has_gpu = TRUE, .waiting = g_ptr_array_new(),
                                 .doubtful = g_ptr_array_new()};
    try_everything(&importer);
    if (importer.working > 0)
        img_say_passed("%u packages and commands import with the driver", importer.working);
    else
        img_say_skipped("no Python has a package to import");
}
