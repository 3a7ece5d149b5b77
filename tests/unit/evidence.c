#include "evidence/cyclonedx.h"
#include "evidence/packagelist.h"
#include "evidence/query.h"
#include "evidence/verdict.h"
#include "tests.h"

static const struct {
    const char *query, *name, *version;
    gboolean matches;
} queries[] = {
    {"xz-utils", "xz-utils", "5.4.1-1", TRUE},
    {"xz", "xz-utils", "5.4.1-1", FALSE},
    {"xz*", "xz-utils", "5.4.1-1", TRUE},
    {"Typing.Extensions", "typing_extensions", "4.1", TRUE},
    {"python=3.1", "python", "3.10.4", FALSE},
    {"python=3.1", "python", "3.1.4", TRUE},
    {" python == 3.10.4 ", "python", "3.10.4", TRUE},
    {"zlib1g=1.2.13", "zlib1g", "1:1.2.13.dfsg-1", TRUE},
    {"zlib1g=1:1.2.13.dfsg-1", "zlib1g", "1:1.2.13.dfsg-1", TRUE},
    {"zlib1g=2:1.2.13", "zlib1g", "1:1.2.13.dfsg-1", FALSE},
    {"openssl=1.1.1", "openssl", "1.1.1w-0+deb11u1", TRUE},
    {"libssl3=3.0.11-1~deb12u2", "libssl3", "3.0.11-1~deb12u2", TRUE},
    {"liblzma5=5.6.[01]*", "liblzma5", "5.6.1-1", TRUE},
    {"liblzma5=5.6.[01]*", "liblzma5", "5.6.2-1", FALSE},
    {"libstdc++6", "libstdc++6", "12", TRUE},
    {"urllib3>=2,<2.0.7", "urllib3", "2.0.6", TRUE},
    {"urllib3 >= 2, < 2.0.7", "urllib3", "2.0.7", FALSE},
    {"urllib3<2.0.7", "urllib3", "2.0.10", FALSE},
    {"urllib3!=2.0", "urllib3", "2.0.10", FALSE},
    {"urllib3~=2.0.3", "urllib3", "2.1", FALSE},
    {"zlib1g<1.2.14", "zlib1g", "1:1.2.13.dfsg-1", TRUE},
    {"libssl3<=3.0.11", "libssl3", "3.0.11-1~deb12u2", TRUE},
    {"libssl3<3.0.11-1~deb12u10", "libssl3", "3.0.11-1~deb12u2", TRUE},
    {"a-source", "libc6", "2.36-9", TRUE},
    {"a-source>2.36", "libc6", "2.36-9", FALSE},
};

START_TEST(a_query_matches_names_and_releases)
{
    g_auto(ImgPackageQuery) query = {0};
    ck_assert(img_query_parse(queries[_i].query, &query, NULL));
    g_autoptr(GPtrArray) packages = img_packages_new();
    ImgPackage *package =
        img_packages_add(packages, strchr(queries[_i].version, '-') ? "deb" : "pypi",
                         queries[_i].name, queries[_i].version, "/");
    img_package_set_source(package, "a-source", NULL);
    ck_assert_int_eq(img_query_matches(&query, package), queries[_i].matches);
}
END_TEST

static const char *const malformed[] = {"", "=1", "a=", "a>=", "a<2*", "a b", "a=>1", "a=1,2"};

START_TEST(a_malformed_query_is_not_taken_for_a_name)
{
    g_auto(ImgPackageQuery) query = {0};
    g_autoptr(GError) error = NULL;
    ck_assert(!img_query_parse(malformed[_i], &query, &error));
    assert_holds(error->message, "PACKAGE=VERSION");
}
END_TEST

static const char *const joined[][3] = {
    {"passed", "passed", "passed"},
    {"passed", "passed-without-gpu", "passed-without-gpu"},
    {"failed", "passed", "failed"},
    {"passed", "a word from a later release", "failed"},
};

START_TEST(an_index_has_the_worst_verdict_of_its_platforms)
{
    g_autoptr(json_t) members =
        json_pack("[{ss} {ss}]", "verdict", joined[_i][0], "verdict", joined[_i][1]);
    g_autoptr(json_t) whole = img_verdict_join(&(ImgVerdictHeading){"n", "b", "c", 0}, members);
    ck_assert_str_eq(img_json_text(whole, "verdict"), joined[_i][2]);
}
END_TEST

START_TEST(an_inventory_is_read_as_it_was_written)
{
    g_autoptr(GPtrArray) packages = img_packages_new();
    img_packages_add(packages, "conda", "cudnn", "9.1.0", "/opt/conda");
    img_packages_add(packages, IMG_KIND_SYSTEM, "debian", "12", "/");
    img_packages_add(packages, IMG_KIND_NVIDIA, "cudnn", "9.1.0", "/usr/lib");
    img_package_set_source(img_packages_add(packages, "rpm", "Foo", "1:2-3", "/"), "bar", "4-3");
    g_autoptr(json_t) document = img_cyclonedx_write(packages, "image", "1");
    g_autoptr(GPtrArray) listed = img_cyclonedx_read(document);
    g_autoptr(ImgMap) notes = img_map_new();
    img_package_list_write(listed, notes);
    g_autoptr(GPtrArray) read = img_package_list_read(notes);
    g_autoptr(GPtrArray) changes = img_packages_diff(packages, read);
    ck_assert_uint_eq(read->len, 4);
    ck_assert_uint_eq(changes->len, 0);
    img_foreach (const ImgPackage *, package, read) {
        ck_assert_pstr_eq(package->source, img_package_is_systems(package) ? "bar" : NULL);
        ck_assert_pstr_eq(package->source_version, package->source ? "4-3" : NULL);
    }
}
END_TEST

void add_evidence_tests(TCase *tests)
{
    add_rows(tests, a_query_matches_names_and_releases, queries);
    add_rows(tests, a_malformed_query_is_not_taken_for_a_name, malformed);
    add_rows(tests, an_index_has_the_worst_verdict_of_its_platforms, joined);
    tcase_add_test(tests, an_inventory_is_read_as_it_was_written);
}
