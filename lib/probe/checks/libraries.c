/* CUDA's libraries, all that Python's packages ship, and plug-ins that compute on a GPU can load.
 * What cannot is a failure only where there is evidence that a user needs it: see docs/checks.md.
 */
#include "probe/checks/checks.h"
#include "probe/choice.h"
#include "probe/optional.h"

typedef struct {
    const char *path;
    ImgPython *python; /* NULL outside Python's packages. */
    ImgLink *link;
    gboolean altered; /* It is not as its distribution installed it. */
} Suspect;

static ImgRole role_of(const ImgImage *image, const char *path)
{
    return img_roles_find(image->roles, path);
}

/* Outside Python, linking the run-time or the driver shows little: transports do that to move
 * memory, and are shipped to machines that have no GPU. */
static gboolean is_gpu_code(const ImgImage *image, const char *path, gboolean in_python)
{
    const ImgBinary *binary = img_loader_open(image->loader, path);
    img_foreach (const char *, name, binary ? binary->needed : NULL) {
        ImgRole role = role_of(image, name);
        if (in_python ? role != IMG_ROLE_NONE : img_roles_is_core(role) && !strstr(name, "cudart"))
            return TRUE;
    }
    return binary && binary->fatbin.size > 0;
}

/* Whether programs get it without having to know its folder. */
static gboolean is_on_offer(const ImgImage *image, const char *path)
{
    const ImgBinary *binary = img_loader_open(image->loader, path);
    const char *name =
        binary->soname ? binary->soname : img_group(".*/(.*\\.so(?:\\.[0-9]+)?).*", path, 0);
    if (img_path_real(img_loader_find(image->loader, name, NULL)) == binary->path)
        return TRUE;
    g_auto(GStrv) variables = g_get_environ();
    g_autoptr(GPtrArray) homes = img_split("/usr/local/cuda", ":");
    for (char **variable = variables; *variable; variable++)
        img_add_once(homes, img_group("\\w+_(?:HOME|ROOT|PATH|DIR)=(/.*)", *variable, 0));
    img_foreach (const char *, home, homes) {
        g_autoptr(GPtrArray) folders = img_path_glob(home, "{,/lib,/lib64}");
        img_foreach (const char *, folder, folders) {
            if (img_path_real(folder) == img_path_folder(path))
                return TRUE;
        }
    }
    return FALSE;
}

/* A library that is not on offer is loaded by a program that knows where the others are. */
static ImgLink *try_loading(const ImgImage *image, const ImgPython *python, const char *path)
{
    ImgScope scope = img_image_scope(image, python);
    if (!python && (role_of(image, path) == IMG_ROLE_NONE || !is_on_offer(image, path)))
        scope.neighbours = image->tree->libraries;
    return img_link_try(&scope, path);
}

/* A build of the same thing for another version, as _ffmpeg6 is beside _ffmpeg4. */
static gboolean has_alternative(const ImgImage *image, const Suspect *suspect)
{
    const char *pattern = img_path_without_numbers(suspect->path);
    gboolean gpu_code = is_gpu_code(image, suspect->path, TRUE);
    img_foreach (const char *, other,
                 suspect->python ? suspect->python->libraries : image->tree->libraries) {
        if (other == suspect->path || img_path_without_numbers(other) != pattern ||
            (gpu_code && !is_gpu_code(image, other, TRUE)))
            continue;
        g_autoptr(ImgLink) link = try_loading(image, suspect->python, other);
        if (!link->trouble)
            return TRUE;
    }
    return FALSE;
}

static gboolean was_installed(const ImgPython *python, const char *name)
{
    img_foreach (const ImgDistribution *, distribution, python ? python->distributions : NULL) {
        img_foreach (const ImgRecorded *, recorded, distribution->libraries) {
            if (img_path_name(recorded->path) == name)
                return TRUE;
        }
    }
    return FALSE;
}

/* A file that also wants something which was never installed is a bridge to that, as a provider for
 * TensorRT is. So is a binding that is named for the add-on that it lacks. */
static gboolean lacks_only_cuda(const ImgImage *image, const Suspect *suspect)
{
    gboolean nvidias = role_of(image, suspect->path) != IMG_ROLE_NONE;
    img_foreach (const char *, name, suspect->link->missing) {
        ImgRole role = role_of(image, name);
        gboolean binding =
            role == IMG_ROLE_ADDON && strstr(img_path_name(suspect->path), img_library_stem(name));
        if (!(img_roles_is_core(role) && !binding) && !(nvidias && role != IMG_ROLE_NONE) &&
            !was_installed(suspect->python, name))
            return FALSE;
    }
    return TRUE;
}

static gboolean is_itself_damaged(const ImgImage *image, const Suspect *suspect)
{
    return img_link_damage(img_loader_open(image->loader, suspect->path)) != NULL;
}

/* Whether it has kernels, and no other GPU code of a package that is wanted can load either. */
static gboolean is_only_back_end(const ImgImage *image, const Suspect *suspect)
{
    ImgPython *python = suspect->python;
    const char *package = python ? img_python_outer_package(python, suspect->path) : NULL;
    if (!package || img_loader_open(image->loader, suspect->path)->fatbin.size == 0)
        return FALSE;
    img_foreach (const char *, other, python->libraries) {
        if (!is_gpu_code(image, other, TRUE) || img_python_outer_package(python, other) != package)
            continue;
        g_autoptr(ImgLink) link = try_loading(image, python, other);
        if (!link->trouble)
            return FALSE;
    }
    return !img_optional_file(image, suspect->path);
}

static gboolean is_cuda_back_end(const ImgImage *image, const Suspect *suspect)
{
    ImgPython *python = suspect->python;
    if (!image->has_cuda)
        return FALSE;
    if (is_itself_damaged(image, suspect)) {
        const char *within =
            python ? suspect->path + strlen(img_python_site_of(python, suspect->path)) : "";
        return role_of(image, suspect->path) == IMG_ROLE_NONE &&
               !g_str_has_prefix(within, "/nvidia/") && img_text_has("(?i)cuda", within);
    }
    if (!is_gpu_code(image, suspect->path, python != NULL))
        return FALSE;
    if (suspect->link->missing->len > 0)
        return lacks_only_cuda(image, suspect) || is_only_back_end(image, suspect);
    if (!python || role_of(image, suspect->path) != IMG_ROLE_NONE)
        return suspect->link->trouble == IMG_TROUBLE_DAMAGED;
    const ImgImport *module =
        img_import(image, python, img_python_module_name(python, suspect->path));
    return !module || module->result != IMG_IMPORT_WORKS;
}

/* An import that fails for another reason says nothing about this file. */
static gboolean breaks(const Suspect *suspect, const ImgImport *import)
{
    const char *stem = img_group("([^.]*).*", img_path_name(suspect->path), 0);
    const ImgLink *link = suspect->link;
    if (!import || import->result != IMG_IMPORT_BROKEN)
        return FALSE;
    return import->crashed || strstr(import->error, stem) ||
           (link->trouble && strstr(import->error, link->subject));
}

/* Damage may show only in the innermost package, since large ones import their parts late. */
static const ImgImport *find_broken_import(const ImgImage *image, const Suspect *suspect)
{
    ImgPython *python = suspect->python;
    if (!python)
        return NULL;
    const ImgImport *import =
        img_import(image, python, img_import_root(image, python, suspect->path));
    if (breaks(suspect, import) && img_optional_is_fault(image, python, import))
        return import;
    const ImgLink *link = suspect->link;
    if (!suspect->altered && link->trouble != IMG_TROUBLE_DAMAGED &&
        !was_installed(python, link->subject))
        return NULL;
    import = img_import(image, python, img_python_inner_package(python, suspect->path));
    return breaks(suspect, import) ? import : NULL;
}

static gboolean is_needed(const ImgImage *image, const Suspect *suspect)
{
    ImgTrouble trouble = suspect->link->trouble;
    ImgRole role = role_of(image, suspect->path);
    if (trouble == IMG_TROUBLE_STUB)
        return suspect->python || role != IMG_ROLE_NONE;
    gboolean in_use = suspect->python || role == IMG_ROLE_NONE || is_on_offer(image, suspect->path);
    if (img_roles_is_core(role) ||
        (role == IMG_ROLE_EXTRA && !suspect->python && trouble == IMG_TROUBLE_DAMAGED))
        return in_use;
    if (find_broken_import(image, suspect) ||
        img_choice_find(image, suspect->path).chosen == suspect->path)
        return TRUE;
    if ((trouble == IMG_TROUBLE_MISSING || !img_path_exists(suspect->path)) &&
        has_alternative(image, suspect))
        return FALSE;
    return in_use && is_cuda_back_end(image, suspect);
}

static void say_use(const ImgImage *image, const char *path, const char *error)
{
    img_say_use(img_format("load %s", img_image_name_file(image, path)), error);
}

/* Healthy images are full of bridges to what was never installed, and of builds for other versions.
 * A plug-in may take symbols from a program that is not known here. */
static void judge_optional(const ImgImage *image, const Suspect *suspect, GPtrArray *doubtful)
{
    const ImgLink *link = suspect->link;
    const char *name = img_path_name(suspect->path);
    img_say("output", img_format("optional: %s %s", suspect->path, link->found), NULL);
    if (has_alternative(image, suspect))
        return;
    say_use(image, suspect->path, img_format("it %s", link->found));
    if (link->trouble == IMG_TROUBLE_MISSING && !was_installed(suspect->python, link->subject))
        return;
    if (link->trouble != IMG_TROUBLE_SYMBOL ||
        (strstr(name, ".cpython-") && img_text_matches("(_Z|_?Py).*", link->subject)))
        img_add_once(doubtful, img_path_name(img_image_name_file(image, suspect->path)));
}

static void judge(const ImgImage *image, const Suspect *suspect, GPtrArray *doubtful)
{
    const ImgLink *link = suspect->link;
    const char *name = img_path_name(suspect->path);
    if (!link->trouble) {
        const ImgImport *import = find_broken_import(image, suspect);
        if (import)
            img_say_failed(
                img_format("%s is not the file that was installed, and importing %s fails: %s",
                           name, import->name, import->error),
                suspect->path, img_format("import %s fails", import->name),
                "reinstall its package");
    } else if (is_needed(image, suspect)) {
        img_say_failed(img_format("%s %s", name, link->found), suspect->path, link->later,
                       is_itself_damaged(image, suspect)
                           ? "reinstall its package"
                           : "install what it needs, or a build of it that suits this image");
    } else {
        judge_optional(image, suspect, doubtful);
    }
}

static void consider(const ImgImage *image, Suspect suspect, GArray *suspects)
{
    const ImgBinary *binary = img_loader_open(image->loader, suspect.path);
    ImgRole role = role_of(image, suspect.path);
    if (img_image_is_stand_in(suspect.path) || role == IMG_ROLE_DRIVER ||
        img_choice_passes_over(image, suspect.path))
        return;
    /* Linker scripts and other machines' libraries have such names too. */
    gboolean data = binary && (binary->state == IMG_BINARY_FOREIGN ||
                               (binary->state == IMG_BINARY_NOT_ELF &&
                                (role == IMG_ROLE_NONE || g_str_has_suffix(suspect.path, ".so"))));
    if (data && !suspect.altered)
        return;
    suspect.link = try_loading(image, suspect.python, suspect.path);
    if (!suspect.link->trouble)
        say_use(image, suspect.path, NULL);
    if (suspect.link->trouble || suspect.altered)
        g_array_append_val(suspects, suspect);
    else
        img_link_free(suspect.link);
}

static guint consider_python(const ImgImage *image, ImgPython *python, GArray *suspects)
{
    g_autoptr(GPtrArray) altered = g_ptr_array_new(), roots = g_ptr_array_new();
    img_foreach (const ImgDistribution *, distribution, python->distributions) {
        img_foreach (const ImgRecorded *, recorded, distribution->libraries) {
            if (img_python_site_of(python, recorded->path) &&
                img_recorded_state(recorded) != IMG_RECORDED_WHOLE)
                img_add_once(altered, recorded->path);
        }
    }
    guint first = suspects->len;
    img_foreach (const char *, path, altered)
        consider(image, (Suspect){path, python, NULL, TRUE}, suspects);
    img_foreach (const char *, path, python->libraries) {
        if (!g_ptr_array_find(altered, path, NULL))
            consider(image, (Suspect){path, python, NULL, FALSE}, suspects);
    }
    for (guint i = first; i < suspects->len; i++)
        img_add_once(roots,
                     img_import_root(image, python, g_array_index(suspects, Suspect, i).path));
    img_import_all(image, python, roots);
    return python->libraries->len;
}

/* Causes come before their effects, since a report keeps only its first findings. */
static int damaged_first(gconstpointer a, gconstpointer b)
{
    const Suspect *one = a, *other = b;
    return other->altered - one->altered;
}

void img_check_libraries(ImgImage *image)
{
    g_autoptr(GArray) suspects = g_array_new(FALSE, FALSE, sizeof(Suspect));
    guint count = 0;
    img_foreach (const char *, path, image->tree->libraries) {
        if (img_image_python_of(image, path) ||
            (role_of(image, path) == IMG_ROLE_NONE &&
             !(image->has_cuda && is_gpu_code(image, path, FALSE))))
            continue;
        consider(image, (Suspect){.path = path}, suspects);
        count++;
    }
    img_foreach (ImgPython *, python, image->pythons)
        count += consider_python(image, python, suspects);
    g_array_sort(suspects, damaged_first);
    g_autoptr(GPtrArray) optional = g_ptr_array_new();
    for (guint i = 0; i < suspects->len; i++) {
        judge(image, &g_array_index(suspects, Suspect, i), optional);
        img_link_free(g_array_index(suspects, Suspect, i).link);
    }
    if (optional->len > 0)
        img_say_warned(img_format("optional parts cannot load: %s", img_list_words(optional, 3)),
                       NULL, NULL, NULL);
    if (count > 0)
        img_say_passed("%u libraries and modules can load", count);
    else
        img_say_passed("none of the image's %u libraries is CUDA's or a Python package's",
                       image->tree->libraries->len);
}
