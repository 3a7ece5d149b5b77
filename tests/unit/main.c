#include "tests.h"

#include "files/disk.h"

ImgWorkspace *workspace_with(const char *text)
{
    g_autoptr(GError) error = NULL;
    ImgWorkspace *workspace = img_workspace_open_edited(NULL, text, &error);
    ck_assert_msg(workspace, "%s", error ? error->message : "");
    return workspace;
}

static const ImgPin *same_pin(G_GNUC_UNUSED const char *reference, G_GNUC_UNUSED gboolean optional,
                              void *pin, G_GNUC_UNUSED GError **error)
{
    return pin;
}

ImgRecipe *recipe_with_file(const char *catalog, const char *name, const char *text)
{
    g_autoptr(ImgScratch) home = img_scratch_new(NULL);
    g_autofree char *path = g_build_filename(home->path, name, NULL);
    img_disk_write(path, text, -1, NULL);
    g_autoptr(GError) error = NULL;
    g_autoptr(ImgWorkspace) workspace = img_workspace_open_edited(home->path, catalog, &error);
    ck_assert_msg(workspace, "%s", error ? error->message : "");
    g_autoptr(ImgSpec) spec = img_spec_new(workspace, "a-linux-jammy");
    g_autoptr(ImgPin) pin = img_pin_new();
    pin->ref =
        g_strconcat(img_text_or(workspace->settings->registry, "a.example"), "/base:1", NULL);
    pin->digest = g_strdup(pin->ref);
    pin->manifest = g_strdup("sha256:1");
    ImgRecipe *recipe = img_recipe_new(
        workspace, spec, &(ImgRecipeSources){.base = pin, .pin = same_pin, .data = pin}, &error);
    ck_assert_msg(recipe, "%s", error ? error->message : "");
    return recipe;
}

ImgRecipe *recipe_with(const char *catalog, const char *dockerfile)
{
    return recipe_with_file(catalog, "own/Dockerfile", dockerfile);
}

void shuffle(GRand *chance, GPtrArray *array)
{
    for (guint left = array->len; left > 0; left--)
        g_ptr_array_add(array,
                        g_ptr_array_steal_index(array, g_rand_int_range(chance, 0, (gint32)left)));
}

int main(void)
{
    static const struct {
        const char *name;
        void (*add)(TCase *tests);
    } groups[] = {
        {"clients", add_client_tests},
        {"cron", add_cron_tests},
        {"needs", add_needs_tests},
        {"formats", add_format_tests},
        {"properties", add_property_tests},
        {"recipes", add_recipe_tests},
        {"specs", add_spec_tests},
        {"probe", add_probe_tests},
        {"values", add_value_tests},
        {"commands", add_command_tests},
        {"promotion", add_promotion_tests},
        {"rollback", add_rollback_tests},
        {"retention", add_retention_tests},
        {"bisect", add_bisect_tests},
        {"contents", add_contents_tests},
        {"evidence", add_evidence_tests},
        {"cut", add_cut_tests},
        {"dates", add_date_tests},
        {"leaks", add_leak_tests},
        {"layers", add_layer_tests},
        {"rejoin", add_rejoin_tests},
        {"python", add_python_tests},
        {"claims", add_claim_tests},
        {"comments", add_comment_tests},
    };
    Suite *suite = suite_create("imgctl");
    for (gsize i = 0; i < G_N_ELEMENTS(groups); i++) {
        TCase *tests = tcase_create(groups[i].name);
        tcase_set_timeout(tests, 300);
        groups[i].add(tests);
        suite_add_tcase(suite, tests);
    }
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed > 0;
}
