#include "config/requested.h"
#include "core/secrets.h"
#include "files/disk.h"
#include "recipe/recipe.h"
#include "tests.h"

/* The packages requested by the defaults @fields, in a workspace that has @text as the file @path.
 */
static gboolean read_requested(const char *fields, const char *path, const char *text,
                               ImgRequested *requested, GError **error)
{
    g_autoptr(ImgScratch) home = img_scratch_new(NULL);
    g_autofree char *file = g_build_filename(home->path, path, NULL),
                    *other = g_build_filename(home->path, "ci/b c.txt", NULL);
    img_disk_write(file, text, -1, NULL);
    img_disk_write(other, "b==1", -1, NULL);
    g_autofree char *catalog = g_strdup_printf("defaults: {%s}", fields);
    g_autoptr(ImgWorkspace) workspace = img_workspace_open_edited(home->path, catalog, error);
    ck_assert_ptr_nonnull(workspace);
    g_autoptr(ImgEntry) entry = img_entry_new(workspace->catalog, NULL);
    return img_requested_read(workspace, entry, requested, error);
}

static const struct {
    const char *text, *requests, *refusal;
} requirements[] = {
    {"\xef\xbb\xbf# one\r\n  a[x] >=1 ; os_name == 'posix'  # two\r\n\r\n",
     "a[x] >=1 ; os_name == 'posix'", NULL},
    {"a==1 \\\n  --hash=sha256:0 \\\n  --hash=sha256:1\n# c \\\nd", "a==1|d", NULL},
    {"-r 'b c.txt'\n--requirement=\"../ci/b c.txt\"", "b==1|b==1", NULL},
    {"-c 'b c.txt'\n--pre\n-i https://${TOKEN}@a.example/simple", "", NULL},
    {"a @ https://a.example/a.zip#x ; python_version > "
     "'3'\ngit+https://a.example/b@v#egg=b\nhttps://a.example/c.whl",
     "a ; python_version > '3'|b", NULL},
    {"--pre -r 'b c.txt'", "b==1", NULL},
    {"--no-index --find-links=absent", NULL, "cannot read ci/absent"},
    {"a @ file:wheels/a.whl", NULL, "cannot read wheels/a.whl"},
    {"a @ https://me:se$ame@a.example/a.whl", NULL, "a URL has a password in it"},
    {"-r a.txt", NULL, "ci/a.txt includes itself"},
    {"-r ../../x", NULL, "ci/a.txt: '../../x' leads out of the workspace"},
    {"-r absent.txt", NULL, "absent.txt"},
    {"-e .", NULL, "leave out the -e"},
    {"--extra-index-url https://me:sesame@a.example", NULL, "a URL has a password in it"},
};

START_TEST(a_requirements_file_is_followed_as_pip_would)
{
    g_auto(ImgRequested) requested = {0};
    g_autoptr(GError) error = NULL;
    read_requested("requirements: ci/a.txt", "ci/a.txt", requirements[_i].text, &requested, &error);
    ck_assert_msg(!error == !requirements[_i].refusal, "%s", error ? error->message : "accepted");
    g_autofree char *requests = img_list_join(requested.pip.requests, "|");
    if (error && requirements[_i].refusal) {
        assert_holds(error->message, requirements[_i].refusal);
        ck_assert_ptr_null(strstr(error->message, "sesame"));
    } else {
        ck_assert_str_eq(requests, requirements[_i].requests);
    }
}
END_TEST

static const char *const untidy[] = {"a==1 --hash=x\nb", "a==1 --hash=x  \n \nb\n\n\n",
                                     "# why\r\na==1 \\ \r\n--hash=x\r\n  b # too\r\n"};

START_TEST(pip_is_given_the_same_file_however_it_was_saved)
{
    g_auto(ImgRequested) requested = {0};
    ck_assert(read_requested("requirements: a.txt", "a.txt", untidy[_i], &requested, NULL));
    ck_assert_str_eq(img_fileset_get(requested.pip.files, "a.txt")->text, "a==1 --hash=x\nb\n");
}
END_TEST

static const char *const yeses[] = {"true", "True", "TRUE"};

START_TEST(a_flag_may_be_written_in_any_of_yamls_cases)
{
    g_autoptr(ImgScratch) home = img_scratch_new(NULL);
    g_autofree char *catalog = g_strconcat("pin_packages: ", yeses[_i], NULL);
    g_autoptr(ImgWorkspace) workspace = img_workspace_open_edited(home->path, catalog, NULL);
    ck_assert(workspace && workspace->settings->pin_packages);
}
END_TEST

static const struct {
    const char *text, *requested;
} environments[] = {
    {"dependencies: [a=1, sel(win): w, sel(linux): l]", "a=1 l | conda-forge | "},
    {"channels: [x, nodefaults]\ndependencies: [a, pip: [-r 'b c.txt']]",
     "a | x | -r 'ci/b c.txt'"},
    {"channels: [https://a.example/conda-forge/, x]\ndependencies: [a]",
     "a | https://a.example/conda-forge/ x | "},
    {"dependencies: [pip: [b]]", " |  | b"},
    {"dependencies: []\nvariables: {A: 'x:$A'}",
     "ci/e.yml:2: variables: A would lose what the image has in it, since values are not expanded; "
     "for PATH, use the entry's `path`"},
    {"name: x", "ci/e.yml:1: expected a list under `dependencies`"},
    {"dependencies:\n- npm: [a]", "ci/e.yml:2: dependencies: 'npm' is no installer; only `pip` is"},
    {"dependencies: [--force]", "ci/e.yml: '--force' is not a package such as numpy or numpy=2.1"},
};

START_TEST(an_environment_file_is_read_as_conda_would)
{
    g_auto(ImgRequested) requested = {0};
    g_autoptr(GError) error = NULL;
    read_requested("environment: ci/e.yml", "ci/e.yml", environments[_i].text, &requested, &error);
    g_autofree char *conda = img_list_join(requested.conda, " "),
                    *channels = img_list_join(requested.channels, " ");
    g_autofree char *pip = img_list_join(requested.pip.plain, " "),
                    *all = g_strjoin(" | ", conda, channels, pip, NULL);
    ck_assert_str_eq(error ? error->message : all, environments[_i].requested);
}
END_TEST

static const struct {
    const char *field, *line, *change;
} fields[] = {
    {"apt: [jq, g++]", "\"PACKAGES=g++ jq\"", "component entry-apt added"},
    {"user: {name: dev, uid: 2000}", "\nUSER dev\n",
     "component entry-user added, component user removed"},
    {"workdir: /a $b", "\nWORKDIR \"/a \\$b\"\nUSER jenkins\n", "workdir added"},
    {"entrypoint: /start", "\nENTRYPOINT [\"/start\"]\n", "entrypoint added"},
    {"cmd: serve \"$A\"", "\nCMD [\"/bin/sh\", \"-c\", \"serve \\\"$A\\\"\"]\n", "cmd added"},
    {"expose: [80, 53/udp]", "\nEXPOSE 80 53/udp\n", "expose added"},
    {"image_labels: {a.b: $c}", "a.b=\"\\$c\"\n", "image_labels added"},
    {"healthcheck: none", "\nHEALTHCHECK NONE\n", "healthcheck added"},
    {"healthcheck: {run: [ask], interval: 2m, retries: 4}",
     "\nHEALTHCHECK --interval=120s --retries=4 CMD [\"ask\"]\n", "healthcheck added"},
    {"user: {sudo: false}", "\"SUDO=no\"", "component user changed"},
    {"run: [\"a\\nFROM b\"]", "\"-c\", \"a\\nFROM b\"]\n", "run added"},
    {"files: {/a$: own/Dockerfile}", "/own/Dockerfile\\\"\", \"\\\"/a\\\\$\\\"\"]\n",
     "files added"},
};

START_TEST(a_field_reaches_the_dockerfile_as_text_and_explains_the_key)
{
    g_autofree char *catalog = g_strdup_printf("defaults: {%s}", fields[_i].field);
    g_autoptr(ImgRecipe) before = recipe_with("", ""), after = recipe_with(catalog, "");
    g_autofree char *text = img_steps_text(after->steps, after->steps->len);
    assert_holds(text, fields[_i].line);
    ck_assert_str_ne(before->key, after->key);
    g_autofree char *change = img_recipe_explain_change(before->inputs, after->inputs);
    ck_assert_str_eq(change, fields[_i].change);
}
END_TEST

static const char *const problems[][2] = {
    {"images: [{name: a-linux-jammy, dockerfile: D, apt: [jq]}]", "entry"},
    {"defaults: {apt: [jq]}\nimages: [{name: a-linux-jammy, dockerfile: D}]", "own-dockerfile"},
    {"images: [{name: a-linux-jammy, target: x}]", "entry"},
    {"defaults: {user: {name: dev, uid: 0}}", "entry"},
    {"defaults: {user: 'dev; id'}", "entry"},
    {"defaults: {secrets: {a: {file: a, env: A}}}", "entry"},
    {"defaults: {args: {NPM_TOKEN: sesame}}", "secret"},
    {"defaults: {env: {INDEX: 'https://me:sesame@a.example'}}", "secret"},
    {"defaults: {env: {TOKENIZERS_PARALLELISM: x, TOKEN: /run/token, USE_SECRET: 'true'}}", NULL},
    {"pin_packages: true\ndefaults: {run: [pip -q install x]}", "unlocked"},
};

START_TEST(an_entry_that_cannot_mean_what_it_says_has_a_problem)
{
    g_autoptr(ImgWorkspace) workspace = workspace_with(problems[_i][0]);
    g_autoptr(ImgSpec) spec = img_spec_new(workspace, "a-linux-jammy");
    const ImgProblem *problem = img_at(spec->problems, 0);
    ck_assert_pstr_eq(problem ? problem->rule : NULL, problems[_i][1]);
    ck_assert(!problem || !strstr(problem->message, "sesame"));
}
END_TEST

static const char *const printed[][3] = {
    {"se/same\n", "a se/same b se%2Fsame", "a *** b ***"},
    {"machine a.example login ci password sesame\r\n", "sesame, Basic Y2k6c2VzYW1l for ci",
     "***, Basic *** for ci"},
    {"first line\nsecond line", "second line", "***"},
};

START_TEST(a_secret_is_hidden_in_each_form)
{
    g_autoptr(GBytes) value = g_bytes_new_static(printed[_i][0], strlen(printed[_i][0]));
    g_autoptr(ImgList) words = img_list_new();
    img_secrets_add_words(words, value);
    g_autofree char *hidden = img_secrets_hide_words(printed[_i][1], words);
    ck_assert_str_eq(hidden, printed[_i][2]);
}
END_TEST

void add_contents_tests(TCase *tests)
{
    add_rows(tests, a_requirements_file_is_followed_as_pip_would, requirements);
    add_rows(tests, pip_is_given_the_same_file_however_it_was_saved, untidy);
    add_rows(tests, a_flag_may_be_written_in_any_of_yamls_cases, yeses);
    add_rows(tests, an_environment_file_is_read_as_conda_would, environments);
    add_rows(tests, a_field_reaches_the_dockerfile_as_text_and_explains_the_key, fields);
    add_rows(tests, an_entry_that_cannot_mean_what_it_says_has_a_problem, problems);
    add_rows(tests, a_secret_is_hidden_in_each_form, printed);
}
