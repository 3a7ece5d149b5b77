#include "layer/leaks.h"
#include "tests.h"
#include "trees.h"

#define NETRC "machine pypi.example.com\nlogin __token__\npassword s3cr/et+word\n"
#define FIRST "b3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQAAAAAAAAABAAAA"
#define SECOND "QyNTUxOQAAACBtYWRlIHVwIGZvciBhIHRlc3QgYW5kIG5vIGtleSBhdA"
#define KEY "-----BEGIN PRIVATE KEY-----\n" FIRST "\n" SECOND "\n-----END PRIVATE KEY-----\n"

static const struct {
    const char *secret, *path, *text;
    gboolean leaks;
} files[] = {
    {"a1b2c3d4e5\n", "usr/lib/tool.so", "xa1b2c3d4e5x", TRUE},
    {"a1b2c3d4e5", "opt/a1b2c3d4e5/file", "", TRUE},
    {"a1b2c3d4e5f6", "root/.docker/config.json", "YTFiMmMzZDRlNWY2Cg==", TRUE},
    {NETRC, "etc/pip.conf", "https://__token__:s3cr%2Fet%2Bword@pypi.example.com", TRUE},
    {NETRC, "var/log/curl", "Authorization: Basic X190b2tlbl9fOnMzY3IvZXQrd29yZA==", TRUE},
    {NETRC, "etc/pip.conf", "machine pypi.example.com\nlogin __token__\n", FALSE},
    {"[global]\nindex-url = https://me:w0rd-w0rd@host/simple\n", "a", "w0rd-w0rd", TRUE},
    {"[global]\nindex-url = https://me:w0rd-w0rd@host/simple\n", "a", "[global]\n", FALSE},
    {"{\"auths\": {\"host\": {\"auth\": \"bWU6dzByZA00\"}}}", "a", "bWU6dzByZA00", TRUE},
    {KEY, "root/.ssh/id", FIRST "\r\n" SECOND "\r\n", TRUE},
    {KEY, "usr/lib/ssh.py", "-----BEGIN PRIVATE KEY-----\n" FIRST, FALSE},
    {"sesame", "etc/app.conf", "token=sesame\n", TRUE},
    {"sesame", "etc/app.conf", "sesameseed\n", FALSE},
    {"__token__", "opt/venv/site-packages/twine/auth.py", "user = '__token__'", FALSE},
    {"1", "a", "1", FALSE},
};

static GError *search(const char *secret, const char *path, const char *text)
{
    g_autoptr(ImgFileTree) tree = img_filetree_new(NULL);
    add_file(tree, path, text, 0);
    g_autoptr(ImgTask) task = img_task_new(NULL, NULL);
    g_autoptr(ImgAssembly) image =
        img_assembly_new(task, &(ImgAssemblyRequest){tree, .settings = "{}", .created = ""}, NULL);
    g_autoptr(ImgLeaks) leaks = img_leaks_new();
    g_autoptr(GBytes) value = g_bytes_new_static(secret, strlen(secret));
    img_leaks_add(leaks, "the secret 's'", value);
    GError *error = NULL;
    img_leaks_check(leaks, task, image, &error);
    return error;
}

START_TEST(a_secret_is_found_in_the_forms_that_programs_write)
{
    g_autoptr(GError) error = search(files[_i].secret, files[_i].path, files[_i].text);
    ck_assert_int_eq(img_error_is(error, IMG_ERROR_FAILED), files[_i].leaks);
    ck_assert(!error || !strstr(error->message, "a1b2c3d4e5"));
}
END_TEST

START_TEST(a_secret_is_found_wherever_a_read_ends)
{
    g_autofree char *padding = g_strnfill((1 << 18) - 1024 + _i * 512 - 5, ' ');
    g_autofree char *text = g_strconcat(padding, "a1b2c3d4e5", NULL);
    g_autoptr(GError) error = search("a1b2c3d4e5", "opt/large", text);
    ck_assert_ptr_nonnull(error);
    assert_holds(error->message, "the secret 's' is in /opt/large,");
}
END_TEST

void add_leak_tests(TCase *tests)
{
    add_rows(tests, a_secret_is_found_in_the_forms_that_programs_write, files);
    tcase_add_loop_test(tests, a_secret_is_found_wherever_a_read_ends, 0, 3);
}
