#include "files/content.h"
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

static char *bracket(const ImgSource *source, G_GNUC_UNUSED void *data,
                     G_GNUC_UNUSED GError **error)
{
    return g_strconcat("<", source->name, ">", NULL);
}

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
    g_autofree char *text = img_stages_rewrite(stages, bracket, NULL, NULL);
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
    g_autofree char *pruned = img_stages_prune(stages);
    ck_assert_str_eq(pruned, targets[_i].pruned);
    ck_assert_str_eq(stages->origin->name, targets[_i].origin);
}
END_TEST

START_TEST(values_are_escaped_as_the_dockerfile_says)
{
    g_autoptr(ImgRecipe) recipe = recipe_with(
        "defaults: {dockerfile: own/Dockerfile, env: {A: 'c:\\ `$'}}", "# escape=`\nFROM a");
    assert_holds(recipe->body, "ENV `\n    A=\"c:\\ ```$\"");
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
    g_autoptr(GArray) features = img_features_find(text, arguments);
    g_autoptr(GError) error = NULL;
    ck_assert_int_eq(img_features_require(features, passed_over[_i].podman, &error),
                     !passed_over[_i].refusal);
    if (error && passed_over[_i].refusal)
        assert_holds(error->message, passed_over[_i].refusal);
}
END_TEST

static const char *const kinds[] = {"", "dockerfile: own/Dockerfile, "};

START_TEST(a_path_reaches_the_dockerfile_and_the_key)
{
    g_autofree char *unset = g_strdup_printf("defaults: {%s}", kinds[_i]);
    g_autofree char *set = g_strdup_printf("defaults: {%spath: [/tools]}", kinds[_i]);
    g_autoptr(ImgRecipe) before = recipe_with(unset, "FROM a"), after = recipe_with(set, "FROM a");
    assert_holds(after->body, "PATH=\"/tools");
    ck_assert_str_ne(before->key, after->key);
    g_autofree char *change = img_recipe_explain_change(before->inputs, after->inputs);
    ck_assert_str_eq(change, "path added");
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
    add_rows(tests, a_path_reaches_the_dockerfile_and_the_key, kinds);
    add_rows(tests, a_target_keeps_only_the_stages_that_it_needs, targets);
    tcase_add_test(tests, values_are_escaped_as_the_dockerfile_says);
    tcase_add_test(tests, a_blob_id_is_gits);
}
