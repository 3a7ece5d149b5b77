#include "files/content.h"
#include "recipe/context.h"
#include "recipe/dockerfile.h"
#include "recipe/features.h"
#include "recipe/ignore.h"
#include "recipe/stages.h"
#include "tests.h"

static const struct {
    const char *patterns, *path;
    gboolean taken;
} ignored[] = {
    {".venv/", ".venv/lib/a", FALSE}, {"./dist", "dist", FALSE},    {"dist", "src/dist", TRUE},
    {"/a/../b ", "b", FALSE},         {"*.log", "src/a.log", TRUE}, {"**/*.log", "a.log", FALSE},
    {"a/**", "a/b/c", FALSE},         {"a/**/z", "a/z", FALSE},     {"caf?", "café", FALSE},
    {"[a-c]x", "bx", FALSE},          {"\\*", "a", TRUE},           {"#a\n #b", "#b", FALSE},
    {"a\n!a/b", "a/b/c", TRUE},       {"!a/b\na", "a/b", FALSE},    {"a+b(", "a+b(", FALSE},
};

START_TEST(dockerignore_is_read_as_docker_does)
{
    g_autoptr(ImgIgnore) ignore = img_ignore_parse(ignored[_i].patterns, ".dockerignore", NULL);
    ck_assert_int_eq(img_ignore_filter(ignored[_i].path, ignore) == IMG_FILTER_TAKE,
                     ignored[_i].taken);
}
END_TEST

static const char *const rewritten[][2] = {
    {"ARG TARGETARCH\nFROM a AS b-arm64\nFROM b-$TARGETARCH\nFROM c:${TARGETARCH}",
     "FROM b-$TARGETARCH\nFROM <c:arm64>"},
    {"ARG W=12.4.1\nFROM a:${W%.*}-${W%%.*}-${W##*.}-${X:-${W}}", "<a:12.4-12-1-12.4.1>"},
    {"# escape=`\nFROM `\n# why\n a\nRUN dir c:\\\nFROM b", " <a>\nRUN dir c:\\\nFROM <b>"},
    {"FROM a\n# syntax=b\nCOPY --from=later / /\nFROM c AS later",
     "# syntax=b\nCOPY --from=later / /"},
    {"ARG V=0 W=\"2\"\nfrom --platform=$P a:${V}-$W-${X:-3} as B\nFROM b",
     "--platform=$P <a:1-2-3> as B\nFROM b\n"},
    {"FROM \\\n  a\nCOPY --chown=1 --from=c:1 /x /y\nCOPY --from=0 /x /y",
     "<a>\nCOPY --chown=1 --from=<c:1> /x /y\nCOPY --from=0 /x"},
    {"# syntax=docker/dockerfile:1\nFROM scratch", "# syntax=<docker/dockerfile:1>\nFROM scratch"},
    {"FROM a\nRUN python <<EOF\nfrom os import path\nEOF\nRUN echo \\\n from x",
     "\nfrom os import path\nEOF\nRUN echo \\\n from x"},
    {"FROM a\nRUN echo 'cout <<x;' >a.cc\nFROM b", "\nFROM <b>"},
    {"FROM a AS s\nRUN --mount=from=b,target=/b --mount=from=s \\\n --mount=type=bind,from=c x "
     "--mount=from=d",
     "from=<b>,target=/b --mount=from=s \\\n --mount=type=bind,from=<c> x --mount=from=d"},
};

START_TEST(the_images_of_a_dockerfile_are_found)
{
    g_autoptr(ImgMap) arguments = img_map_new();
    img_map_set(arguments, "V", "1");
    img_map_set(arguments, "TARGETARCH", "arm64");
    g_autoptr(ImgStages) stages = img_stages_read(rewritten[_i][0], arguments, NULL, NULL);
    img_foreach (ImgSource *, source, stages->sources)
        source->stand_in = source->is_image ? g_strconcat("<", source->name, ">", NULL) : NULL;
    g_autoptr(ImgSteps) steps = img_steps_new();
    img_foreach (const ImgStep *, step, stages->steps)
        img_stages_rewrite(stages, step, steps);
    g_autofree char *text = img_steps_text(steps, steps->len);
    assert_holds(text, rewritten[_i][1]);
}
END_TEST

#define STAGES "FROM a AS one\nRUN x\nFROM b AS two\nFROM one AS three\nCOPY --from=1 / /\nFROM d\n"

static const struct {
    const char *target, *origin, *pruned;
} targets[] = {
    {NULL, "d", "FROM scratch\n\nFROM scratch\nFROM scratch\n\nFROM d\n\n"},
    {"TWO", "b", "FROM scratch\n\nFROM b AS two\n"},
    {"three", "a", "FROM a AS one\nRUN x\nFROM b AS two\nFROM one AS three\nCOPY --from=1 / /\n"},
};

START_TEST(a_target_keeps_only_the_stages_that_it_needs)
{
    g_autoptr(ImgStages) stages = img_stages_read(STAGES, NULL, targets[_i].target, NULL);
    g_autoptr(ImgSteps) steps = img_stages_prune(stages);
    g_autofree char *pruned = img_steps_text(steps, steps->len),
                    *wanted = g_strconcat(targets[_i].pruned, "\n", NULL);
    ck_assert_str_eq(pruned, wanted);
    ck_assert_str_eq(stages->origin->name, targets[_i].origin);
}
END_TEST

START_TEST(values_are_escaped_as_the_dockerfile_says)
{
    g_autoptr(ImgRecipe) recipe = recipe_with(
        "defaults: {dockerfile: own/Dockerfile, env: {A: 'c:\\ `$'}}", "# escape=`\nFROM a");
    g_autofree char *text = img_steps_text(recipe->steps, recipe->steps->len);
    assert_holds(text, "ENV `\n    A=\"c:\\ ```$\"");
}
END_TEST

static const struct {
    const char *lines, *podman, *refusal;
} passed_over[] = {
    {"RUN <<EOF\ntrue\nEOF", NULL, "line 2: the classic builder would pass over a heredoc"},
    {"# note\nrun cat <<-'END' >f\n\tEND", NULL, "line 3: "},
    {"RUN true && \\\n  cat <<EOF >f\nEOF", NULL, "line 2: "},
    {"COPY <<A <<B /x/\nA\nB", "4.3.1", "Podman 4.3.1 would pass over a heredoc"},
    {"ADD --chown=1 \\\n --checksum=sha256:0 http://x/y /", NULL, "ADD --checksum"},
    {"COPY --exclude=secret . /", NULL, "--exclude"},
    {"ONBUILD COPY --parents a/b /", NULL, "COPY --parents"},
    {"ARG A TARGETARCH", NULL, "$TARGETARCH"},
    {"FROM a:${TARGETARCH}", NULL, "in FROM"},
    {"RUN <<EOF\ntrue\nEOF", "5.4.2", NULL},
    {"ARG TARGETARCH=amd64 TARGETOS", NULL, NULL},
    {"RUN echo 'a <<EOF' $((1<<4)) && cat <<<EOF\nRUN tar --exclude=x\n# COPY --parents", NULL,
     NULL},
};

START_TEST(a_line_that_a_builder_would_pass_over_is_refused)
{
    g_autofree char *text = g_strconcat("FROM a\n", passed_over[_i].lines, "\n", NULL);
    g_autoptr(ImgMap) arguments = img_map_new();
    img_map_set(arguments, "TARGETOS", "linux");
    g_autoptr(ImgSteps) steps = img_dockerfile_read(text);
    g_autoptr(GArray) features = img_features_find(steps, arguments);
    g_autoptr(GError) error = NULL;
    ck_assert_int_eq(img_features_require(features, passed_over[_i].podman, &error),
                     !passed_over[_i].refusal);
    if (error && passed_over[_i].refusal)
        assert_holds(error->message, passed_over[_i].refusal);
}
END_TEST

static const struct {
    const char *dockerfile;
    gboolean can_resume;
} resumed[] = {
    {"FROM base\nARG A=1\nRUN x\nARG B\n", TRUE},
    {"FROM base\nARG OLD=$PATH\nENV PATH=/x\n", FALSE},
    {"FROM base AS named\nRUN x\n", FALSE},
    {"FROM base\nRUN x\nFROM base\n", FALSE},
    {"FROM base\nONBUILD RUN x\n", FALSE},
};

START_TEST(only_plain_steps_are_gone_on_from)
{
    g_autoptr(ImgSteps) steps = img_dockerfile_read(resumed[_i].dockerfile);
    ck_assert_int_eq(img_steps_can_resume(steps, steps->len), resumed[_i].can_resume);
}
END_TEST

START_TEST(additions_are_built_apart_with_the_arguments_of_the_rest)
{
    g_autoptr(ImgRecipe) recipe = recipe_with("defaults: {run: [make]}", "");
    ck_assert_int_eq(recipe->additions, IMG_ADDITIONS_APART);
    g_autoptr(ImgContext) context = img_context_for_additions(NULL, recipe, "built");
    g_autofree char *text = img_steps_text(context->steps, context->steps->len);
    ck_assert_str_eq(text,
                     "FROM built\nARG IMGCTL_REFRESH\nUSER root\n"
                     "RUN [\"bash\", \"-eo\", \"pipefail\", \"-c\", \"make\"]\nUSER jenkins\n");
}
END_TEST

START_TEST(a_user_line_in_a_heredoc_does_not_name_the_images_user)
{
    g_autoptr(ImgRecipe) recipe =
        recipe_with_file("defaults: {run: [make]}", "Dockerfile.base",
                         "FROM base\n@COMPONENTS@\n@ENVIRONMENT@\nUSER jenkins\n"
                         "COPY <<EOF /notes\nUSER nobody\nEOF\n");
    g_autofree char *text = img_steps_text(recipe->steps, recipe->steps->len);
    assert_holds(text, "\nUSER jenkins\nCOPY <<EOF /notes\nUSER nobody\nEOF\n");
    ck_assert_msg(g_str_has_suffix(text, "\nUSER jenkins\n"), "%s", text);
}
END_TEST

#define OWN "dockerfile: own/Dockerfile"

static const struct {
    const char *fields, *dockerfile;
    ImgSecretsNeed secrets;
    gboolean mounts_cache;
} needs[] = {
    {"run: ['echo type=secret type=cache']", "", IMG_SECRETS_UNUSED, FALSE},
    {"run: [make], secrets: {a: {env: A}}", "", IMG_SECRETS_REQUIRED, FALSE},
    {OWN, "FROM a\nRUN --mount=type=secret,id=a x", IMG_SECRETS_REQUIRED, FALSE},
    {OWN, "FROM a\n# type=secret\nRUN --mount=target=/c,type=cache x", IMG_SECRETS_UNUSED, TRUE},
};

START_TEST(a_context_says_what_its_steps_need)
{
    g_autofree char *catalog = g_strdup_printf("defaults: {%s}", needs[_i].fields);
    g_autoptr(ImgWorkspace) workspace = workspace_with("");
    g_autoptr(ImgRecipe) recipe = recipe_with(catalog, needs[_i].dockerfile);
    g_autoptr(ImgContext) context = img_context_for_image(workspace, recipe, NULL);
    ck_assert_int_eq(context->secrets, needs[_i].secrets);
    ck_assert_int_eq(context->mounts_cache, needs[_i].mounts_cache);
}
END_TEST

static const char *const kinds[] = {"", "dockerfile: own/Dockerfile, "};

START_TEST(a_path_reaches_the_dockerfile_and_the_key)
{
    g_autofree char *unset = g_strdup_printf("defaults: {%s}", kinds[_i]);
    g_autofree char *set = g_strdup_printf("defaults: {%spath: [/tools]}", kinds[_i]);
    g_autoptr(ImgRecipe) before = recipe_with(unset, "FROM a"), after = recipe_with(set, "FROM a");
    g_autofree char *text = img_steps_text(after->steps, after->steps->len);
    assert_holds(text, "PATH=\"/tools");
    ck_assert_str_ne(before->key, after->key);
    g_autofree char *change = img_recipe_explain_change(before->inputs, after->inputs);
    ck_assert_str_eq(change, _i == 0 ? "path added, " IMG_LOGIN_INPUT " added" : "path added");
}
END_TEST

START_TEST(a_blob_id_is_gits)
{
    g_autofree char *id = img_content_id_of_text("hello\n");
    ck_assert_str_eq(id, "ce013625030ba8dba906f756967f9e9ca394464a");
}
END_TEST

void add_recipe_tests(TCase *tests)
{
    add_rows(tests, dockerignore_is_read_as_docker_does, ignored);
    add_rows(tests, the_images_of_a_dockerfile_are_found, rewritten);
    add_rows(tests, a_line_that_a_builder_would_pass_over_is_refused, passed_over);
    add_rows(tests, only_plain_steps_are_gone_on_from, resumed);
    add_rows(tests, a_context_says_what_its_steps_need, needs);
    tcase_add_test(tests, additions_are_built_apart_with_the_arguments_of_the_rest);
    tcase_add_test(tests, a_user_line_in_a_heredoc_does_not_name_the_images_user);
    add_rows(tests, a_path_reaches_the_dockerfile_and_the_key, kinds);
    add_rows(tests, a_target_keeps_only_the_stages_that_it_needs, targets);
    tcase_add_test(tests, values_are_escaped_as_the_dockerfile_says);
    tcase_add_test(tests, a_blob_id_is_gits);
}
