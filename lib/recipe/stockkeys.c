#include "recipe/stockkeys.h"

#include "core/text.h"
#include "recipe/compile.h"
#include "recipe/seams.h"
#include "spec/contents.h"

/* Raise it when the same files would be tidied, dated or split in another way. */
#define LAYOUT "1"

/* The variables that change what pip writes, as they are lent to its step. */
#define SHAPING                                                                                    \
    "(PREFIX|PIP_(?!\\w*(INDEX|HOST|LINKS|PROXY|CERT))\\w+|PYTHON\\w+|SOURCE_DATE_EPOCH)\\+?=.*"

/* The packages that are the installer. */
#define INSTALLER                                                                                  \
    "pip|python|python_abi|(lib)?python3[0-9.]*(-(minimal|stdlib|venv|libs|pip-wh\\w+))?"

/* What micromamba needs in the environment itself, to write bytecode. */
#define COMPILER "python|libpython.*|pip|libgcc.*|libstdcxx.*|openssl"

const char *img_package_step_setting(const ImgPackageStep *step, const char *name)
{
    img_list_each (step->run->words, word) {
        if (g_str_has_prefix(word, name) && word[strlen(name)] == '=')
            return word + strlen(name) + 1;
    }
    return NULL;
}

static char *describe_draft(const ImgRecipe *recipe, const ImgSpec *spec)
{
    g_autoptr(GString) steps = g_string_new(NULL);
    g_autoptr(ImgList) parts = img_list_new();
    img_foreach (const ImgStep *, step, recipe->steps) {
        if (img_seams_place(recipe, step_index) != IMG_IN_DRAFT ||
            (step->part && recipe->trailing_parts->len > 0))
            continue;
        g_string_append(g_string_append(steps, step->text), step->heredocs);
        img_list_add(parts, step->part ? step->part->key : NULL);
    }
    g_autoptr(ImgMap) all = img_fileset_ids(recipe->context), files = img_map_new();
    img_map_each (all, file) {
        gboolean is_later = g_str_has_prefix(file->key, IMG_PACKAGES_FOLDER IMG_ENTRY_PIP "/");
        if (!(is_later && recipe->wheels) && !img_list_has(recipe->added_files, file->key))
            img_map_set(files, file->key, file->text);
    }
    return img_recipe_key("['draft'," LAYOUT ",%s,%s,%s,%s,%m,%l,%m]", spec->platform_name,
                          img_pin_identity(recipe->origin), recipe->origin->manifest, steps->str,
                          files, parts, recipe->arguments);
}

char *img_stock_key_of_draft(const ImgRecipe *recipe, const ImgSpec *spec)
{
    if (recipe->own_dockerfile || recipe->has_own_steps || !recipe->origin->manifest ||
        recipe->additions == IMG_ADDITIONS_INLINE ||
        recipe->trailing_parts->len < recipe->parts->len)
        return NULL;
    gboolean installs = FALSE;
    img_foreach (const ImgPackageStep *, step, recipe->package_steps) {
        if (step->part || step == recipe->wheels)
            continue;
        if (!step->set)
            return NULL;
        installs = TRUE;
    }
    return installs ? describe_draft(recipe, spec) : NULL;
}

char *img_stock_key_amid(const char *key, const ImgPackageStep *step, const ImgList *variables,
                         const ImgList *settings)
{
    g_autoptr(ImgList) others = img_list_copy(settings);
    img_list_each (variables, variable) {
        if (img_text_matches(SHAPING, variable) && !img_list_has(step->run->words, variable))
            img_list_add(others, variable);
    }
    return others->len > 0 ? img_recipe_key("[%s,%l]", key, others) : g_strdup(key);
}

/* The pins of @step that are named as @pattern says. */
static void add_pins(ImgList *facts, const ImgPackageStep *step, const char *pattern)
{
    img_foreach (const ImgPackagePin *, pin, step->set ? step->set->pins : NULL) {
        if (img_text_matches(pattern, pin->name))
            img_list_add(facts, pin->digest);
    }
}

static void add_scripts(ImgList *facts, const ImgFileSet *files, const char *pattern)
{
    g_autoptr(ImgList) paths = img_fileset_paths(files, "");
    img_list_each (paths, path)
        img_list_add(facts,
                     img_text_matches(pattern, path) ? img_fileset_get(files, path)->blob : NULL);
}

/* A container of the foundation has all that the step would have in a build, but for arguments. */
static gboolean has_arguments(const ImgRecipe *recipe)
{
    img_foreach (const ImgStep *, step, recipe->steps) {
        if (step->kind == IMG_STEP_ARG && !img_text_is(step->arguments, "IMGCTL_REFRESH"))
            return TRUE;
    }
    return FALSE;
}

/* The Python and the pip that install a wheel are the lock's, unless the base or a script of the
 * user's has a hand in them. */
static ImgList *describe_pip(const ImgRecipe *recipe, const ImgSpec *spec)
{
    const ImgPackageStep *python = recipe->python;
    if (has_arguments(recipe) || (python && !python->set))
        return NULL;
    ImgList *facts = img_list_of("wheel");
    img_list_each (recipe->wheels->run->words, word)
        img_list_add(facts, img_text_matches(SHAPING, word) ? word : NULL);
    add_scripts(facts, recipe->context,
                IMG_PACKAGES_FOLDER IMG_ENTRY_PIP
                "/(wheels_apart|pip_notes)\\.py|components/" IMG_ENTRY_PIP "/.*");
    if (python) {
        img_list_add(facts, img_package_step_setting(python, "OWNER"));
        add_pins(facts, python, INSTALLER);
    }
    if (!python || !python->part) {
        img_list_add(facts, img_pin_identity(recipe->origin));
        img_list_add(facts, recipe->origin->manifest);
    }
    if (python && python->part && python->part->is_own)
        img_list_add(facts, python->part->key);
    if (recipe->has_own_steps && recipe->trailing_parts->len == 0)
        g_ptr_array_add(facts, describe_draft(recipe, spec));
    return facts;
}

/* A package's record names its channel's URL. */
static ImgList *describe_conda(const ImgRecipe *recipe, const ImgPackageStep *step)
{
    g_autofree char *asked = g_strconcat(IMG_PACKAGES_FOLDER, step->id, "/conda.txt", NULL);
    if (step->part->is_own || !img_fileset_get(step->part->context, asked))
        return NULL;
    ImgList *facts =
        img_list_of("conda", step->servers,
                    ((const ImgPin *)img_map_find(recipe->pins, "micromamba"))->manifest,
                    img_package_step_setting(step, "PREFIX"));
    img_list_add(facts, img_package_step_setting(step, "OWNER"));
    add_pins(facts, step, "python");
    add_scripts(facts, step->part->context, ".*/conda\\.sh|components/.*");
    return facts;
}

static gboolean stands_alone(const ImgPackageStep *step, const ImgPackagePin *pin)
{
    if (!pin->digest || img_package_pin_is_tool(pin))
        return FALSE;
    if (step->part)
        return !img_text_matches(COMPILER, pin->name);
    return img_package_pin_is_wheel(pin);
}

ImgMap *img_stock_keys_of_packages(const ImgRecipe *recipe, const ImgSpec *spec,
                                   const ImgPackageStep *step)
{
    ImgMap *keys = img_map_new_of(NULL);
    g_autoptr(ImgList) facts = NULL;
    if (step->set && step == recipe->wheels)
        facts = describe_pip(recipe, spec);
    else if (step->set && step->part)
        facts = describe_conda(recipe, step);
    g_autofree char *common =
        img_canonical_hash(IMG_KEY_LENGTH * 2, "[%s,%l]", spec->platform_name, facts);
    img_foreach (ImgPackagePin *, pin, facts ? step->set->pins : NULL) {
        g_autofree char *key =
            img_recipe_key("[" LAYOUT ",%s,%s,%s]", common, pin->digest, pin->file);
        if (stands_alone(step, pin))
            img_map_put(keys, key, pin);
    }
    return keys;
}

ImgList *img_stock_keys(const ImgRecipe *recipe, const ImgSpec *spec)
{
    ImgList *keys = img_list_new();
    g_autofree char *draft = img_stock_key_of_draft(recipe, spec);
    img_list_add(keys, draft);
    img_foreach (const ImgCompilation *, compilation, recipe->compilations)
        img_list_add(keys, compilation->key);
    img_foreach (const ImgPart *, part, recipe->parts)
        img_list_add(keys, part->key);
    img_foreach (const ImgPackageStep *, step, recipe->package_steps) {
        g_autoptr(ImgMap) packages = img_stock_keys_of_packages(recipe, spec, step);
        img_map_each (packages, package)
            img_list_add(keys, package->key);
    }
    return keys;
}
