/* The cheap checks again, in the ways that clusters start an image. These only record what works:
 * imgctl holds that against what the usual start gives. See lib/verify/uses.h. */
#include "probe/capability.h"
#include "probe/checks/checks.h"
#include "probe/import.h"
#include "probe/start.h"
#include "probe/startup.h"

#include <stdlib.h>

/* What an image offers, as one way of starting it shows. */
typedef struct {
    GPtrArray *programs;  /* The paths that their names lead to. */
    GPtrArray *libraries; /* The names of CUDA's that the loader finds. */
    ImgPython *python;    /* The one on PATH, or NULL. */
} Offer;

static void offer_clear(Offer *offer)
{
    g_ptr_array_unref(offer->programs);
    g_ptr_array_unref(offer->libraries);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Offer, offer_clear)

static Offer find_offer(const ImgImage *image)
{
    static const char *const usual[] = {"python", "python3", "nvcc", "hipcc", "gcc", "clang"};
    ImgPython *first = img_at(image->pythons, 0);
    Offer offer = {g_ptr_array_new(), g_ptr_array_new(),
                   first && first->on_path && first->version ? first : NULL};
    for (gsize i = 0; i < G_N_ELEMENTS(usual); i++)
        img_add_once(offer.programs, img_path_program(usual[i]));
    img_foreach (const ImgPromised *, program, image->promised) {
        if (program->is_principal && !program->is_command &&
            img_path_program(img_path_name(program->path)) == program->path)
            img_add_once(offer.programs, program->path);
    }
    img_foreach (const char *, path, image->has_cuda ? image->tree->libraries : NULL) {
        if (!img_roles_is_core(img_roles_find(image->roles, path)))
            continue;
        const ImgBinary *binary = img_loader_open(image->loader, path);
        if (binary && binary->soname && img_loader_find(image->loader, binary->soname, NULL))
            img_add_once(offer.libraries, binary->soname);
    }
    return offer;
}

/* Why the name of @meant leads elsewhere now; NULL if it does not. A virtual environment's Python
 * is a link to one that has other packages. */
static const char *why_lost(const char *meant)
{
    const char *name = img_path_name(meant), *found = img_path_program(name);
    if (!found)
        return img_format("%s: command not found", name);
    gboolean is_same = img_path_real(found) == img_path_real(meant) &&
                       img_path_real(img_path_first(img_path_folder(found), "/../pyvenv.cfg")) ==
                           img_path_real(img_path_first(img_path_folder(meant), "/../pyvenv.cfg"));
    return is_same ? NULL : img_format("%s is %s there", name, found);
}

static void import_asked(const ImgImage *image, ImgPython *python)
{
    g_autoptr(GPtrArray) modules = img_import_asked(python);
    img_import_together(image, python, modules);
    img_foreach (const char *, module, modules) {
        const ImgImport *import = img_import(image, python, module);
        img_say_use(img_format("import %s", module),
                    img_import_is_sound(import) ? NULL : import->error);
    }
}

static void take_up(const ImgImage *image, const Offer *offer)
{
    img_foreach (const char *, path, offer->programs) {
        const char *error = why_lost(path);
        img_say_use(img_format("run %s", path),
                    error ? error : img_start_program(image, path).found);
    }
    img_foreach (const char *, name, offer->libraries) {
        gboolean is_found = img_loader_find(image->loader, name, NULL) != NULL;
        img_say_use(img_format("open %s", name), is_found ? NULL : "the loader does not find it");
    }
    if (offer->python && !why_lost(offer->python->program))
        import_asked(image, offer->python);
}

void img_check_usual_start(ImgImage *image)
{
    g_auto(Offer) offer = find_offer(image);
    take_up(image, &offer);
    img_say_passed("the usual start is recorded");
}

static void replace_environment(char **variables)
{
    clearenv();
    for (char **variable = variables; *variable; variable++) {
        g_auto(GStrv) parts = g_strsplit(*variable, "=", 2);
        if (parts[0] && *parts[0] && parts[1])
            g_setenv(parts[0], parts[1], TRUE);
    }
}

/* The container's runtime has read the capabilities before anyone logs in. */
static void take_up_under(const ImgImage *image, Offer offer, char **variables)
{
    g_auto(GStrv) usual = g_get_environ();
    replace_environment(variables);
    g_unsetenv("IMGCTL_REPORT"); /* That was the shell's. */
    g_setenv(IMG_CAPABILITIES, img_text_or(g_environ_getenv(usual, IMG_CAPABILITIES), ""), TRUE);
    g_autoptr(ImgLoader) loader = img_loader_new(image->arch);
    g_autoptr(GHashTable) imports = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) bound = g_hash_table_new(NULL, NULL);
    ImgImage logged_in = *image;
    logged_in.loader = loader;
    ImgPython python = {0};
    if (offer.python) {
        python = *offer.python;
        python.imports = imports;
        python.bound = bound;
        offer.python = &python;
    }
    take_up(&logged_in, &offer);
    replace_environment(usual);
}

void img_check_login_shell(ImgImage *image)
{
    g_auto(Offer) offer = find_offer(image);
    if (offer.programs->len + offer.libraries->len == 0 || img_path_why_not_runnable("/bin/sh")) {
        img_say_skipped("the image has no shell, or nothing that one could lose");
        return;
    }
    const char *server = img_path_first("/usr", "/{,local/}sbin/{sshd,dropbear,slurmd}");
    if (server)
        img_say("fact", "meant", img_format("it has %s", img_path_name(server)), NULL);
    const char *why_not = NULL;
    g_auto(GStrv) variables = img_startup_log_in(server != NULL, &why_not);
    if (variables)
        take_up_under(image, offer, variables);
    img_foreach (const char *, path, variables ? NULL : offer.programs)
        img_say_use(img_format("run %s", path), img_format("the shell ends: %s", why_not));
    img_say_passed("a login shell has what the image's own start has");
}

void img_check_bare_uid(ImgImage *image)
{
    if (img_path_exists("/.singularity.d")) {
        img_say("fact", "meant", "it was made for Apptainer", NULL);
    } else if (img_text_matches("(?!(0|root):).+:(0|root)", img_variable("IMGCTL_USER"))) {
        img_say("fact", "meant", "its user is in group 0, as for any uid", NULL);
        img_say("fact", "may-write", "yes", NULL);
    }
    g_auto(Offer) offer = find_offer(image);
    take_up(image, &offer);
    img_start_image(image);
    img_say_passed("a uid without an account, on a read-only root, has what the image's user has");
}
