#include "core/secrets.h"
#include "engine/fault.h"
#include "engine/frames.h"
#include "http/url.h"
#include "oci/ref.h"
#include "registry/auth.h"
#include "task/parallel.h"
#include "tests.h"

static const struct {
    const char *text, *repository, *tag;
} references[] = {
    {"ubuntu", "docker.io/library/ubuntu", NULL},
    {" index.docker.io/nvidia/cuda:12.4.1 ", "docker.io/nvidia/cuda", "12.4.1"},
    {"localhost/a__b/c--d", "localhost/a__b/c--d", NULL},
    {"Example.com:5000/a:V1", "example.com:5000/a", "V1"},
    {"[::1]:5000/a", "[::1]:5000/a", NULL},
    {"example.com/A", NULL, NULL},
    {"example.com/a/../b", NULL, NULL},
    {"example.com/a?x=1", NULL, NULL},
    {"a@sha256:abc", NULL, NULL},
    {"https://example.com/a", NULL, NULL},
    {"", NULL, NULL},
};

START_TEST(a_reference_is_read_in_full_or_refused)
{
    g_autoptr(ImgRef) ref = img_ref_parse(references[_i].text, NULL);
    ck_assert_pstr_eq(ref ? ref->repository : NULL, references[_i].repository);
    ck_assert_pstr_eq(ref ? ref->tag : NULL, references[_i].tag);
}
END_TEST

static const struct {
    const char *header, *scheme, *realm, *scope;
} challenges[] = {
    {"Bearer realm=\"https://a/t\",service=\"s\",scope=\"repository:a/b:pull,push\"", "bearer",
     "https://a/t", "repository:a/b:pull,push"},
    {"Basic realm=\"say \\\"Bearer\\\"\"", "basic", "say \"Bearer\"", NULL},
    {"Basic realm=\"x\", BEARER Realm = https://a/t", "bearer", "https://a/t", NULL},
    {"Negotiate", NULL, NULL, NULL},
};

START_TEST(a_challenge_is_read)
{
    g_autoptr(ImgChallenge) challenge = img_challenge_parse(challenges[_i].header);
    ck_assert_int_eq(challenge != NULL, challenges[_i].scheme != NULL);
    if (!challenge)
        return;
    ck_assert_str_eq(challenge->is_bearer ? "bearer" : "basic", challenges[_i].scheme);
    ck_assert_pstr_eq(challenge->realm, challenges[_i].realm);
    ck_assert_pstr_eq(challenge->scope, challenges[_i].scope);
}
END_TEST

static const char *const links[][2] = {
    {"</v2/a/tags/list?last=b,c&n=5>; rel=\"next\"", "/v2/a/tags/list?last=b,c&n=5"},
    {"<p>; rel=prev, <n>; title=\"x\"; REL=next", "n"},
    {"<p>; rel=\"prev\"; title=\"next\"", NULL},
};

START_TEST(the_next_link_is_found)
{
    g_autofree char *link = img_url_next_link(links[_i][0]);
    ck_assert_pstr_eq(link, links[_i][1]);
}
END_TEST

START_TEST(an_origin_is_scheme_host_and_port)
{
    ck_assert(img_url_same_origin("https://A.example:443/v2/", "https://a.example/x?y"));
    ck_assert(!img_url_same_origin("https://a.example/", "http://a.example/"));
    g_autofree char *page = img_url_resolve("https://a.example/v2/list?n=1", "?last=a%2Fb+c");
    ck_assert_str_eq(page, "https://a.example/v2/list?last=a%2Fb+c");
    ck_assert_ptr_null(img_url_resolve("https://a.example/", "https://[/"));
    ck_assert(!img_url_same_origin("https://a.example/", "https://a.example@b.example/"));
    ck_assert(img_url_is_loopback("http://[::1]:5000/") &&
              !img_url_is_loopback("http://127.0.0.1.example/"));
}
END_TEST

static void collect(const char *line, void *lines)
{
    g_string_append_printf(lines, "[%s]", line);
}

START_TEST(frames_give_the_same_lines_in_pieces_of_any_size)
{
    static const char log[] =
        "\1\0\0\0\0\0\0\2on\2\0\0\0\0\0\0\4err\n\1\0\0\0\0\0\0\0\1\0\0\0\0\0\0\6e\r\ntwo";
    g_autoptr(GString) lines = g_string_new(NULL);
    ImgFrames frames = img_frames_start(collect, collect, lines);
    for (gsize at = 0; at < sizeof log - 1; at += _i)
        img_frames_feed(log + at, MIN((gsize)_i, sizeof log - 1 - at), &frames);
    img_frames_finish(&frames);
    ck_assert_str_eq(lines->str, "[err][one][two]");
}
END_TEST

typedef struct {
    ImgGate *gate;
    GString *order;
} Queue;

/* The first holds the gate while one in the background, and then one that is not, come to it. */
static void pass_gate(gsize index, void *data)
{
    Queue *queue = data;
    g_autoptr(ImgTask) task = img_task_new(NULL, NULL);
    if (index == 1)
        img_task_set_background(task);
    if (index == 0)
        g_usleep(G_USEC_PER_SEC);
    else if (img_task_sleep(task, 0.1 * (double)index, NULL) &&
             img_gate_enter(queue->gate, task, NULL))
        g_string_append(queue->order, index == 1 ? "nightly " : "person ");
    img_gate_leave(queue->gate);
}

START_TEST(work_in_the_background_gives_way)
{
    g_autoptr(GString) order = g_string_new(NULL);
    g_autoptr(ImgTask) task = img_task_new(NULL, NULL);
    Queue queue = {img_gate_new(1), order};
    img_gate_enter(queue.gate, task, NULL);
    img_parallel(3, 3, pass_gate, &queue);
    img_gate_free(queue.gate);
    ck_assert_str_eq(order->str, "person nightly ");
}
END_TEST

static gboolean fail_if_odd(gsize index, void *calls, GError **error)
{
    ((gboolean *)calls)[index] = TRUE;
    if (index % 2 == 1)
        return img_fail(error, IMG_ERROR_FAILED, "%zu", index);
    return TRUE;
}

START_TEST(parallel_work_goes_on_and_fails_with_its_lowest_index)
{
    gboolean calls[5] = {0};
    g_autoptr(GError) error = NULL;
    ck_assert(img_parallel_try(1, 2, fail_if_odd, calls, &error));
    ck_assert(!img_parallel_try(G_N_ELEMENTS(calls), 2, fail_if_odd, calls, &error));
    ck_assert_str_eq(error->message, "1");
    ck_assert(calls[4]);
}
END_TEST

static const struct {
    const char *message;
    ImgErrorCode code;
} transfer_faults[] = {
    {"unexpected status from PUT request to https://r.example/v2/a/blobs/x: 502 Bad Gateway",
     IMG_ERROR_TRANSIENT},
    {"unexpected status from POST request to https://r.example/v2/denied/blobs/: 520 ",
     IMG_ERROR_TRANSIENT},
    {"error from registry: Rate exceeded", IMG_ERROR_TRANSIENT},
    {"received unexpected HTTP status: 503 Service Unavailable", IMG_ERROR_TRANSIENT},
    {"error parsing HTTP 429 response body: invalid character", IMG_ERROR_TRANSIENT},
    {"toomanyrequests: You have reached your pull rate limit", IMG_ERROR_TRANSIENT},
    {"Put \"https://r.example/v2/unsupported/blobs/x\": EOF", IMG_ERROR_TRANSIENT},
    {"unexpected status from HEAD request to https://r.example/v2/timeout/x: 403 Forbidden",
     IMG_ERROR_DENIED},
    {"denied: requested access to the resource is denied", IMG_ERROR_DENIED},
    {"manifest for r.example/a:1 not found: manifest unknown", IMG_ERROR_NOT_FOUND},
    {"Get \"https://r.example/v2/\": x509: certificate signed by unknown authority",
     IMG_ERROR_UNAVAILABLE},
};

START_TEST(a_transfer_is_judged_by_its_status_and_not_by_its_url)
{
    g_autoptr(GError) failure =
        g_error_new_literal(IMG_ERROR, IMG_ERROR_FAILED, transfer_faults[_i].message);
    ck_assert_int_eq(img_fault_of_transfer(failure), transfer_faults[_i].code);
}
END_TEST

static const struct {
    ImgFault fault;
    const char *text;
} engine_faults[] = {
    {IMG_FAULT_DISK_FULL, "write /var/lib/docker/tmp/x: no space left on device"},
    {IMG_FAULT_DISK_FULL_INSIDE, "cp: error writing 'a': No space left on device"},
    {IMG_FAULT_NO_BUILDKIT, "buildkit is not enabled on daemon"},
    {IMG_FAULT_BROKEN_DOWNLOAD, "exit code 100\nTemporary failure resolving 'mirror.example'"},
    {IMG_FAULT_COPY_SOURCE_MISSING, "COPY failed: file not found in build context"},
    {IMG_FAULT_USER_MISSING, "unable to find user ci: no matching entries in passwd file"},
    {IMG_FAULT_BEING_REMOVED, "removal of container 4f is already in progress"},
};

START_TEST(an_engines_text_tells_of_one_fault)
{
    for (ImgFault fault = 0; fault <= IMG_FAULT_BEING_REMOVED; fault++)
        ck_assert_int_eq(img_fault_is(fault, engine_faults[_i].text),
                         fault == engine_faults[_i].fault);
}
END_TEST

static const char *const printed[][2] = {
    {"via http://me:p@ss@proxy:3128/ now", "via http://me:***@proxy:3128/ now"},
    {"GET https://s.example/b?X-Amz-Signature=ab12&n=1",
     "GET https://s.example/b?X-Amz-Signature=***&n=1"},
    {"http://r.example:5000/a@sha256:ab", "http://r.example:5000/a@sha256:ab"},
    {"ssh://git@example.com/a", "ssh://git@example.com/a"},
};

START_TEST(credentials_in_urls_are_hidden_and_nothing_else)
{
    g_autofree char *hidden = img_secrets_hide(printed[_i][0]);
    ck_assert_str_eq(hidden, printed[_i][1]);
}
END_TEST

void add_client_tests(TCase *tests)
{
    add_rows(tests, a_transfer_is_judged_by_its_status_and_not_by_its_url, transfer_faults);
    add_rows(tests, an_engines_text_tells_of_one_fault, engine_faults);
    add_rows(tests, credentials_in_urls_are_hidden_and_nothing_else, printed);
    add_rows(tests, a_reference_is_read_in_full_or_refused, references);
    add_rows(tests, a_challenge_is_read, challenges);
    add_rows(tests, the_next_link_is_found, links);
    tcase_add_test(tests, an_origin_is_scheme_host_and_port);
    tcase_add_loop_test(tests, frames_give_the_same_lines_in_pieces_of_any_size, 1, 12);
    tcase_add_test(tests, work_in_the_background_gives_way);
    tcase_add_test(tests, parallel_work_goes_on_and_fails_with_its_lowest_index);
}
