/* What the probe makes of a Python distribution's own words. */
#include "core/pep440.h"
#include "probe/modules.h"
#include "probe/requirement.h"
#include "tests.h"

static const struct {
    const char *version, *specifiers;
    gboolean meets;
} versions[] = {
    {"1.26.4", ">=1.21, <2", TRUE},   {"2.0.0", "<2", FALSE},
    {"2.0.0rc1", "<2", FALSE},        {"2.0.0rc1", "<2.0rc2", TRUE},
    {"2.1.0+cu118", "==2.1.0", TRUE}, {"2.1.0+cu118", "==2.1.0+cpu", FALSE},
    {"2.1", "==2.1.0", TRUE},         {"1.4.2", "==1.4.*", TRUE},
    {"1.40", "!=1.4.*", TRUE},        {"1.5.0", "~=1.4.2", FALSE},
    {"1.5.0", "~=1.4", TRUE},         {"1.0.post1", ">1.0", FALSE},
    {"1.0-1", ">=1.0.post1", TRUE},   {"1.0.dev3", ">=1.0a1", FALSE},
    {"1!0.1", ">=2024", TRUE},        {"nightly", ">=3", TRUE},
};

START_TEST(a_version_meets_what_pep_440_says)
{
    ck_assert_int_eq(img_pep440_meets(versions[_i].version, versions[_i].specifiers),
                     versions[_i].meets);
}
END_TEST

static const struct {
    const char *text, *name, *specifiers;
    gboolean applies, of_extra;
} requirements[] = {
    {" Huggingface_Hub[cli] (>=0.20,<1)", "huggingface-hub", ">=0.20,<1", TRUE, FALSE},
    {"a @ https://a.example/a.zip ; os_name == 'posix'", "a", "", TRUE, FALSE},
    {"tomli; python_version < \"3.11\"", "tomli", "", FALSE, FALSE},
    {"numpy>=1.23 ; python_version >= '3.9'", "numpy", ">=1.23", TRUE, FALSE},
    {"a; platform_system == 'Linux' and platform_machine == 'aarch64'", "a", "", FALSE, FALSE},
    {"a; (os_name == 'nt' or 'linux' in sys_platform) and python_full_version != '3.11.0'", "a", "",
     TRUE, FALSE},
    {"a; platform_machine not in 'x86_64 AMD64'", "a", "", FALSE, FALSE},
    {"a; platform_release >= '20'", "a", "", FALSE, FALSE},
    {"pytest; python_version > '3' and extra == 'test'", "pytest", "", FALSE, TRUE},
};

START_TEST(a_requirement_applies_where_its_marker_holds)
{
    g_autofree ImgRequirement *read =
        img_requirement_parse(requirements[_i].text, "3.11.2", "x86_64");
    ck_assert_str_eq(read->name, requirements[_i].name);
    ck_assert_str_eq(read->specifiers, requirements[_i].specifiers);
    ck_assert_int_eq(read->applies, requirements[_i].applies);
    ck_assert_int_eq(read->of_extra, requirements[_i].of_extra);
}
END_TEST

/* A distribution, its files, and the modules that it is installed for. */
static const char *const layouts[][3] = {
    {"torch", "functorch/__init__.py torch/__init__.py torch/nn/__init__.py", "torch"},
    {"pyyaml", "_yaml/__init__.py yaml/__init__.py", "yaml"},
    {"six", "six.py six-1.0.dist-info/RECORD", "six"},
    {"faiss-cpu", "faiss/__init__.py contrib/__init__.py", "faiss"},
    {"protobuf", "google/_upb/_message.abi3.so google/protobuf/__init__.py", "google.protobuf"},
    {"untidy", "tests/__init__.py examples/a/__init__.py setup.py one.py two/__init__.py",
     "one two"},
    {"ninja", "../../../bin/ninja ../__init__.py /__init__.py", ""},
};

START_TEST(a_distribution_is_installed_for_its_public_modules)
{
    g_autoptr(GPtrArray) files = img_split(layouts[_i][1], " "), all = img_modules_find(files);
    g_autoptr(GPtrArray) chosen = img_modules_choose(all, g_intern_string(layouts[_i][0]));
    g_autofree char *joined = img_list_join(chosen, " ");
    ck_assert_str_eq(joined, layouts[_i][2]);
}
END_TEST

void add_python_tests(TCase *tests)
{
    add_rows(tests, a_version_meets_what_pep_440_says, versions);
    add_rows(tests, a_requirement_applies_where_its_marker_holds, requirements);
    add_rows(tests, a_distribution_is_installed_for_its_public_modules, layouts);
}
