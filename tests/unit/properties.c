/* Seeded: the row's number is the seed, so a failure can be run again. */
#include "recipe/recipe.h"
#include "resolve/basetags.h"
#include "tests.h"

enum { SEEDS = 25 };

static ImgList *some_tokens(GRand *chance)
{
    static const char *const choices[][3] = {
        {"cuda11.8", "cuda12.4.1", "cuda12"},
        {"py3", "py3.10", "py3.14t"},
        {"gcc9", "gcc11.4", "clang14"},
        {"db", "cmake3.22", "ninja"},
        {"android-ndk-r19c", "protobuf", "katex"},
    };
    ImgList *tokens = img_list_new();
    for (gsize i = 0; i < G_N_ELEMENTS(choices); i++) {
        if (g_rand_int_range(chance, 0, 4) > 0)
            img_list_add(tokens, choices[i][g_rand_int_range(chance, 0, 3)]);
    }
    img_list_add(tokens, "vision");
    shuffle(chance, tokens);
    return tokens;
}

START_TEST(a_name_survives_parsing_and_printing)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(_i);
    g_autoptr(ImgWorkspace) workspace = workspace_with("");
    g_autoptr(ImgList) tokens = some_tokens(chance);
    g_autofree char *joined = img_list_join(tokens, "-"),
                    *name = g_strconcat("my-app-linux-jammy-", joined, NULL);
    g_autoptr(ImgSpec) spec = img_spec_new(workspace, name);
    g_autoptr(GString) printed = g_string_new(NULL);
    g_string_printf(printed, "%s-linux-%s%s-%s", spec->project, spec->system->os,
                    spec->system->version, spec->arch);
    img_map_each (spec->versions, version) {
        const ImgComponent *component = img_map_find(workspace->components, version->key);
        if (!component || !component->internal)
            g_string_append_printf(printed, "-%s%s", version->key, version->text);
    }
    g_autoptr(ImgSpec) again = img_spec_new(workspace, printed->str);
    ck_assert_str_eq(spec->name, name);
    ck_assert_msg(img_spec_accept(again, NULL) && img_map_equal(again->versions, spec->versions) &&
                      again->system == spec->system,
                  "%s", printed->str);
}
END_TEST

static char *key_of(const ImgList *tokens, const char *place, const char *env)
{
    g_autofree char *with = img_list_join(tokens, ", ");
    g_autofree char *catalog =
        g_strdup_printf("{registry: %s/ci, defaults: {with: [%s], env: {%s}}}", place, with, env);
    g_autoptr(ImgRecipe) recipe = recipe_with(catalog, "");
    return g_strdup(recipe->key);
}

START_TEST(a_key_ignores_order_and_location)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(_i);
    g_autoptr(ImgList) tokens = some_tokens(chance);
    g_autofree char *key = key_of(tokens, "a.example", "A: 1, B: 2");
    shuffle(chance, tokens);
    g_autofree char *elsewhere = key_of(tokens, "b.example", "B: 2, A: 1");
    g_ptr_array_remove_index(tokens, 0);
    g_autofree char *lesser = key_of(tokens, "a.example", "A: 1, B: 2");
    ck_assert_str_eq(key, elsewhere);
    ck_assert_str_ne(key, lesser);
}
END_TEST

START_TEST(resolving_ignores_the_order_of_the_tags)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(_i);
    g_autoptr(ImgWorkspace) workspace = workspace_with("");
    g_autoptr(ImgSpec) spec = img_spec_new(workspace, "a-linux-focal-cuda11.1");
    g_autoptr(ImgList) tags =
        img_list_split("11.1-devel-ubuntu20.04 11.1.0-devel-ubuntu20.04 11.1.10-devel-ubuntu20.04 "
                       "11.1.9-devel-ubuntu20.04 "
                       "11.1.9-cudnn8-devel-ubuntu20.04 11.10.0-devel-ubuntu20.04 "
                       "11.1.11-devel-ubuntu20.04-rc 11.1.11-base-ubuntu20.04",
                       " ");
    shuffle(chance, tags);
    g_autoptr(GPtrArray) candidates = img_basetags_candidates(tags, spec);
    g_autoptr(GString) order = g_string_new(NULL);
    img_foreach (const ImgBaseTag *, candidate, candidates)
        g_string_append_printf(order, "%s/%s ", candidate->cuda, img_text_or(candidate->cudnn, ""));
    ck_assert_str_eq(order->str, "11.1.10/ 11.1.9/ 11.1.9/8 11.1.0/ 11.1/ ");
}
END_TEST

void add_property_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_name_survives_parsing_and_printing, 0, SEEDS);
    tcase_add_loop_test(tests, a_key_ignores_order_and_location, 0, SEEDS);
    tcase_add_loop_test(tests, resolving_ignores_the_order_of_the_tags, 0, SEEDS);
}
