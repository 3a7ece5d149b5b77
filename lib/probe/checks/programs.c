/* The programs of the packages that someone asked for can load, and the principal ones start. So
 * can those that were put on PATH by hand. */
#include "probe/checks/checks.h"
#include "probe/import.h"
#include "probe/start.h"

#define OF_SYSTEM "(/usr)?/s?bin"

typedef struct {
    const ImgImage *image;
    GHashTable *seen;
    guint loaded, started;
} Tester;

static void report(ImgObstacle obstacle, gboolean is_fault)
{
    if (obstacle.found)
        (is_fault && !obstacle.is_doubtful ? img_say_failed : img_say_warned)(
            obstacle.found, obstacle.path, obstacle.later, obstacle.fix);
}

static ImgObstacle load(Tester *tester, const char *path)
{
    g_hash_table_add(tester->seen, (void *)img_path_real(path));
    const char *why_not = img_path_why_not_runnable(path);
    ImgObstacle obstacle = {
        path, img_format("%s %s", img_path_name(path), img_text_or(why_not, "")),
        "Permission denied, or command not found", "let the image's user run it", FALSE};
    if (!why_not)
        obstacle = img_program_load(tester->image, path, FALSE);
    img_say_use(img_format("load %s", img_path_name(path)), obstacle.found);
    tester->loaded += !obstacle.found;
    return obstacle;
}

/* One whose module does not load is a finding of `imports`, or needs an extra. */
static gboolean has_module(const ImgImage *image, const char *name)
{
    img_foreach (ImgPython *, python, image->pythons) {
        img_foreach (const ImgDistribution *, each,
                     python->version ? python->distributions : NULL) {
            img_foreach (const ImgScript *, command, each->is_asked ? each->commands : NULL) {
                if (command->name == name)
                    return img_import(image, python, command->target)->result == IMG_IMPORT_WORKS;
            }
        }
    }
    return FALSE;
}

/* Packages come with side scripts for interpreters that they do not require. */
static void try_promised(Tester *tester, const ImgPromised *program)
{
    const char *path = program->path, *name = img_path_name(path);
    gboolean is_principal = program->is_principal || img_start_is_listed(path);
    ImgObstacle obstacle = load(tester, path);
    if (is_principal || program->is_command ||
        (!img_path_is_script(path) && !img_path_why_not_runnable(path)))
        report(obstacle, is_principal || program->is_command);
    if (obstacle.found || !is_principal ||
        (program->is_command && !has_module(tester->image, name)))
        return;
    obstacle = img_start_program(tester->image, path);
    img_say_use(img_format("start %s", name), obstacle.found);
    tester->started += !obstacle.found;
    report(obstacle, TRUE);
}

/* Whether the entry has put it there, or has put its folder on PATH. */
static gboolean is_entrys(const char *path)
{
    g_autoptr(GPtrArray) places = img_split(img_variable("IMGCTL_ASKED_PLACES"), "\n");
    img_foreach (const char *, place, places) {
        if (place == path || img_path_is_under(path, place))
            return TRUE;
    }
    return FALSE;
}

/* An environment's programs belong to its packages, and a toolkit has tools for desktops. */
static gboolean is_put_by_hand(const ImgImage *image, const char *path)
{
    const char *real = img_path_real(path);
    return !img_path_first(img_path_folder(real), "/../{conda-meta,pyvenv.cfg}") &&
           !img_path_first(img_path_folder(path), "/../{conda-meta,pyvenv.cfg}") &&
           !img_image_is_nvidias(image, real) && !img_path_is_script(path);
}

/* The system's programs were made for its libraries. Only others that come first can break them. */
static gboolean hides_system_library(const ImgImage *image)
{
    g_autoptr(GPtrArray) folders = img_split(img_variable("LD_LIBRARY_PATH"), ":");
    img_foreach (const char *, folder, folders) {
        g_autoptr(GPtrArray) libraries = img_path_glob(folder, "/lib*.so.*");
        img_foreach (const char *, path, libraries) {
            const char *system =
                img_path_first("/usr/lib", img_format("{64,/*-linux-gnu}/%s", img_path_name(path)));
            if (system && img_path_real(system) != img_path_real(path) &&
                img_roles_find(image->roles, path) == IMG_ROLE_NONE)
                return TRUE;
        }
    }
    return FALSE;
}

static void try_folder(Tester *tester, const char *folder, GPtrArray *of_system)
{
    gboolean is_systems = img_text_matches(OF_SYSTEM, folder);
    gboolean is_suspect = !is_systems || hides_system_library(tester->image);
    g_autoptr(GPtrArray) paths = img_path_glob(folder, "/*");
    img_foreach (const char *, path, paths) {
        if ((!is_suspect && !is_entrys(path)) || !g_file_test(path, G_FILE_TEST_IS_REGULAR) ||
            g_hash_table_contains(tester->seen, img_path_real(path)))
            continue;
        ImgObstacle obstacle = load(tester, path);
        if (img_path_why_not_runnable(path))
            continue; /* It may be data. */
        if (is_entrys(path))
            report(obstacle, TRUE);
        else if (is_systems && img_text_has("version|symbol", obstacle.later))
            img_add_once(of_system, obstacle.found);
        else if (!is_systems && obstacle.found && is_put_by_hand(tester->image, path))
            report(obstacle, FALSE);
    }
}

void img_check_promised_programs(ImgImage *image)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    Tester tester = {image, .seen = seen};
    img_foreach (const ImgPromised *, program, image->promised)
        try_promised(&tester, program);
    g_autoptr(GPtrArray) folders = img_split(img_variable("PATH"), ":");
    g_autoptr(GPtrArray) of_system = g_ptr_array_new();
    img_foreach (const char *, folder, folders) {
        if (*folder == '/')
            try_folder(&tester, folder, of_system);
    }
    if (of_system->len > 0)
        img_say_failed(img_format("libraries on LD_LIBRARY_PATH break the system's programs: %s",
                                  img_list_words(of_system, 2)),
                       "the variable LD_LIBRARY_PATH", "those programs do not start",
                       "take the folder with those libraries off LD_LIBRARY_PATH");
    if (tester.loaded > 0)
        img_say_passed("%u programs can load, and %u of them were started", tester.loaded,
                       tester.started);
    else
        img_say_skipped("no program was asked for");
}
