/* tests.h: what the unit tests share. */
#pragma once

#include "core/text.h"
#include "recipe/recipe.h"
#include "spec/spec.h"

#include <check.h>

#define add_rows(tests, test, rows) tcase_add_loop_test(tests, test, 0, G_N_ELEMENTS(rows))

#define assert_holds(text, part)                                                                   \
    ck_assert_msg((text) && strstr(text, part), "'%s' does not hold '%s'",                         \
                  img_text_or(text, "(nothing)"), part)

/* The shipped recipes and tables under the catalog @text. */
ImgWorkspace *workspace_with(const char *text);

/* That of a-linux-jammy under the @catalog, in a workspace that also has this @dockerfile as
 * own/Dockerfile. Every image is pinned to the same digest. */
ImgRecipe *recipe_with(const char *catalog, const char *dockerfile);

/* The recipe of a-linux-jammy, in a workspace of @catalog whose file @name holds @text. */
ImgRecipe *recipe_with_file(const char *catalog, const char *name, const char *text);

void shuffle(GRand *chance, GPtrArray *array);

void add_bisect_tests(TCase *tests);
void add_contents_tests(TCase *tests);
void add_claim_tests(TCase *tests);
void add_comment_tests(TCase *tests);
void add_client_tests(TCase *tests);
void add_command_tests(TCase *tests);
void add_cron_tests(TCase *tests);
void add_needs_tests(TCase *tests);
void add_cut_tests(TCase *tests);
void add_date_tests(TCase *tests);
void add_leak_tests(TCase *tests);
void add_evidence_tests(TCase *tests);
void add_format_tests(TCase *tests);
void add_layer_tests(TCase *tests);
void add_rejoin_tests(TCase *tests);
void add_probe_tests(TCase *tests);
void add_promotion_tests(TCase *tests);
void add_property_tests(TCase *tests);
void add_python_tests(TCase *tests);
void add_recipe_tests(TCase *tests);
void add_retention_tests(TCase *tests);
void add_rollback_tests(TCase *tests);
void add_spec_tests(TCase *tests);
void add_value_tests(TCase *tests);
