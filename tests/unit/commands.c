#include "commands/request.h"
#include "tests.h"

static json_t *parse(const char *text)
{
    g_autofree char *quoted = g_strdelimit(g_strdup(text), "'", '"');
    return json_loads(quoted, 0, NULL);
}

static const char *const requests[][2] = {
    {"{'verb': 'build', 'arguments': [], 'all': true, 'no_cache': true, 'jobs': 4}", NULL},
    {"{'verb': 'sync', 'arguments': ['a', 'b'], 'tag': ['1*'], 'check': true, 'cwd': '/'}", NULL},
    {"{'verb': 'nightly', 'arguments': [], 'gpu': 'off', 'jobs': 1000}", NULL},
    {"{'verb': 'gc'}", "'verb' must be build, test, sync or nightly"},
    {"{'verb': 'build'}", "build cannot take 0 arguments"},
    {"{'verb': 'test', 'arguments': ['a', 'b']}", "test cannot take 2 arguments"},
    {"{'verb': 'nightly', 'gpu': 'on'}", "'gpu' must be auto, required or off"},
    {"{'verb': 'nightly', 'jobs': 1001}", "takes no 'jobs'"},
    {"{'verb': 'nightly', 'push': true}", "takes no 'push'"},
    {"{'verb': 'sync', 'tag': '1*'}", "takes no 'tag'"},
    {"{'verb': 'test', 'arguments': ['a'], 'junit': 'file'}", "takes no 'junit'"},
    {"{'verb': 'nightly', 'directory': '/'}", "takes no 'directory'"},
    {"{'verb': 'nightly', 'stale': {'why': 'x'}}", "takes no 'stale'"},
};

START_TEST(a_request_is_refused_or_survives_reading_and_writing)
{
    g_autoptr(json_t) request = parse(requests[_i][0]);
    g_autoptr(GError) error = NULL;
    ck_assert_int_eq(img_request_check(request, &error), !requests[_i][1]);
    if (error && requests[_i][1]) {
        assert_holds(error->message, requests[_i][1]);
        return;
    }
    g_autoptr(ImgCommand) command = img_request_read(request);
    g_autoptr(json_t) written = img_request_write(command);
    ck_assert(json_equal(written, request));
}
END_TEST

START_TEST(no_two_options_are_at_odds)
{
    for (const ImgOptionRow *one = IMG_OPTIONS; one->member; one++) {
        ck_assert_msg(one->help || one->reach == IMG_ON_API, "%s", one->member);
        ck_assert_msg(one->placeholder || one->kind == IMG_OPTION_FLAG, "%s", one->member);
        for (const ImgOptionRow *other = one + 1; other->member; other++) {
            gboolean same_member = one->offset == other->offset;
            ck_assert_msg(!same_member ||
                              (one->kind == other->kind && !(one->verbs & other->verbs)),
                          "%s", one->member);
            ck_assert_msg(!one->letter || one->letter != other->letter, "%s", one->member);
        }
    }
}
END_TEST

void add_command_tests(TCase *tests)
{
    add_rows(tests, a_request_is_refused_or_survives_reading_and_writing, requests);
    tcase_add_test(tests, no_two_options_are_at_odds);
}
