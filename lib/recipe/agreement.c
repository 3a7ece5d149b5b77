#include "recipe/agreement.h"

#include "core/pep440.h"
#include "core/text.h"
#include "core/version.h"

#define RULE "lock-for-cuda"

/* conda's packages that are there to say which CUDA an environment is for. */
#define NAMES_CUDA "cuda-version|cudatoolkit|cuda-toolkit|pytorch-cuda"

typedef struct {
    const ImgComposer *composer;
    GPtrArray *problems;
    const char *python, *cuda; /* Of the name; the second may be NULL. */
} Judge;

static void refuse_python(const Judge *judge, const char *path, const char *found)
{
    img_problems_add(judge->problems, judge->composer->spec->entry, IMG_PROBLEM_ERROR, "entry",
                     "%s has python %s, but the name says %s; change one of them", path, found,
                     judge->python);
}

static void refuse_cuda(const Judge *judge, const char *path, const char *name, const char *version)
{
    img_problems_add(judge->problems, judge->composer->spec->entry, IMG_PROBLEM_ERROR, RULE,
                     "%s has %s %s, but the name says CUDA %s (rule " RULE "); change one of them",
                     path, name, version, judge->cuda);
}

/* One that says `=`, or nothing, before its version. */
static gboolean is_other(const char *constraint, const char *named)
{
    g_auto(GStrv) exact = img_text_capture("=* *([0-9.]*[0-9])[^|,]*", constraint);
    return exact && img_version_compare_written(exact[0], named) != 0;
}

/* A range of Pythons is for the solver, which knows their patches. */
static void check_environment(const Judge *judge, const ImgList *specs, const char *path)
{
    g_autofree char *minor = judge->cuda ? img_version_cut(judge->cuda, 2) : NULL;
    img_list_each (specs, spec) {
        g_auto(GStrv) parts = img_text_capture("(?:\\S*::)?([\\w.-]+) *(.*)", spec);
        if (!parts)
            continue;
        if (img_text_is(parts[0], "python") && is_other(parts[1], judge->python))
            refuse_python(judge, path, parts[1] + strspn(parts[1], "= "));
        if (!minor || !img_text_matches(NAMES_CUDA, parts[0]))
            continue;
        gboolean is_range = img_text_matches("([<>]=? *[0-9]+(\\.[0-9]+)?,? *)+", parts[1]);
        if (is_range ? !img_pep440_meets(minor, parts[1]) : is_other(parts[1], minor))
            refuse_cuda(judge, path, parts[0], parts[1] + strspn(parts[1], "= "));
    }
}

/* The CUDA that @pin is for, as far as that was chosen with it; "0" for none; NULL if it does not
 * tell. NVIDIA's wheels of one major release work with any toolkit of it. */
static char *cuda_of(const ImgPackagePin *pin)
{
    if (img_text_is(img_package_pin_kind(pin), "conda"))
        return img_text_matches(NAMES_CUDA, pin->name) ? img_version_cut(pin->version, 2) : NULL;
    g_auto(GStrv) built = img_text_capture("[^+]*\\+cu([0-9]{2})([0-9])\\b.*", pin->version);
    if (built)
        return g_strjoin(".", built[0], built[1], NULL);
    if (img_text_is(pin->name, "torch") && img_text_has("\\+(cpu|rocm|xpu)", pin->version))
        return g_strdup("0");
    if (img_text_matches("nvidia-cuda-runtime(-cu[0-9]+)?", pin->name))
        return img_version_cut(pin->version, 1);
    g_auto(GStrv) named = img_text_capture("(?:cupy|jax)-cuda([0-9]{2})(?:x|-plugin)", pin->name);
    return named ? g_strdup(named[0]) : NULL;
}

static gboolean is_projects(const ImgPackagePin *pin)
{
    return img_text_matches("conda|" IMG_CALL_PROJECT "|" IMG_CALL_DIRECT, pin->call);
}

/* A lock may have the libraries of two major releases, and then one of them must be the name's. */
static void check_cuda(const Judge *judge, const ImgPackageSet *set, const char *path)
{
    const ImgPackagePin *of_other_major = NULL;
    gboolean has_ours = FALSE;
    img_foreach (const ImgPackagePin *, pin, set->pins) {
        g_autofree char *cuda = is_projects(pin) ? cuda_of(pin) : NULL;
        if (!cuda)
            continue;
        if (img_version_compare_written(cuda, judge->cuda) == 0) {
            has_ours = TRUE;
        } else if (img_version_length(cuda) == 1 && !img_text_is(cuda, "0")) {
            of_other_major = pin;
        } else {
            refuse_cuda(judge, path, pin->name, pin->version);
            return;
        }
    }
    if (of_other_major && !has_ours)
        refuse_cuda(judge, path, of_other_major->name, of_other_major->version);
}

static void check_python(const Judge *judge, const ImgPackageSet *set, const char *path)
{
    img_foreach (const ImgPackagePin *, pin, set->pins) {
        if (img_text_is(pin->name, "python") &&
            img_version_compare_written(pin->version, judge->python) != 0)
            refuse_python(judge, path, pin->version);
    }
}

gboolean img_agreement_check(const ImgComposer *composer, const ImgRequested *requested,
                             GError **error)
{
    const ImgSpec *spec = composer->spec;
    const ImgRecipe *recipe = composer->recipe;
    const ImgPackageFile *environment = spec->entry->environment;
    Judge judge = {composer, recipe->problems, img_spec_version(spec, "python"),
                   img_spec_version(spec, "cuda")};
    if (environment)
        check_environment(&judge, requested->of_environment, environment->file);
    const ImgPackageSet *of_conda = recipe->python ? recipe->python->set : NULL,
                        *of_pip = recipe->pip ? recipe->pip->set : NULL;
    if (environment && of_conda)
        check_python(&judge, of_conda, environment->file);
    if (judge.cuda && of_conda && requested->for_conda)
        check_cuda(&judge, of_conda, requested->for_conda->path);
    const ImgProject *project = img_requested_pip_project(requested);
    if (judge.cuda && of_pip && project)
        check_cuda(&judge, of_pip, project->path);
    return img_problems_accept(recipe->problems, error);
}
