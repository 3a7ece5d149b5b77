#include "core/canonical.h"
#include "spec/gpus.h"
#include "tests.h"

#define FLEET(arch, driver) "fleet: [{name: train, arch: " arch ", driver: '" driver "'}]"

#define CHILD(tokens, fields)                                                                      \
    "images: [p-linux-jammy-" tokens ", {name: c-linux-jammy, from: p-linux-jammy-" tokens         \
    ", " fields "}]"

static const struct {
    const char *catalog, *name, *versions;
} readable[] = {
    {"", "a-linux-xenial-cuda10-cudnn7-py3",
     "{\"cuda\":\"10.0\",\"cudnn\":\"7\",\"python\":\"3\"}"},
    {"", "my-app-linux-ubuntu22.04-aarch64-clang-9-py3.14t",
     "{\"clang\":\"9\",\"python\":\"3.14t\"}"},
    {"", "a-linux-focal-cuda11.6-cudnn8.4.1", "{\"cuda\":\"11.6\",\"cudnn\":\"8.4.1\"}"},
    {"defaults: {arch_list: Blackwell+Tegra}", "a-linux-trixie-cuda13.0", "{\"cuda\":\"13.0\"}"},
    {"", "a-linux-focal-android-ndk-r21e", "{\"android-ndk\":\"r21e\",\"gradle\":\"\"}"},
    {"{aliases: {rocm-n: rocm6.4, rocm-n-1: rocm6.3, py3: py3.6}, labels: [a-b]}",
     "a-linux-noble-rocm-n-1-py3-a-b", "{\"python\":\"3.6\",\"rocm\":\"6.3\"}"},
    {"images: [{name: a-linux-xenial-gcc7.2, gcc: 7, with: [cmake3.10]}]", "a-linux-xenial-gcc7.2",
     "{\"cmake\":\"3.10\",\"gcc\":\"7\"}"},
    {"defaults: {python: 3.10, gcc: 9, cuda: 12.4}", "a-linux-jammy-py3-gcc11",
     "{\"gcc\":\"11\",\"python\":\"3.10\"}"},
    {"", "a-linux-rockylinux8-cuda12.9-gcc14-openmpi4.1-cutensor2.4",
     "{\"cuda\":\"12.9\",\"cutensor\":\"2.4\",\"gcc\":\"14\",\"openmpi\":\"4.1\"}"},
    /* As their host_config.h has it. */
    {"", "a-linux-noble-cuda12.4", "{\"cuda\":\"12.4\"}"},
    {"", "a-linux-jammy-cuda12.2-clang16", "{\"clang\":\"16\",\"cuda\":\"12.2\"}"},
    {"", "a-linux-resolute-cuda13.2", "{\"cuda\":\"13.2\"}"},
    /* Native code runs on the later GPUs of its generation. */
    {FLEET("Blackwell", "570.86"), "a-linux-jammy-cuda12.8-cudnn9",
     "{\"cuda\":\"12.8\",\"cudnn\":\"9\"}"},
    {FLEET("sm_89", "535.1"), "a-linux-focal-cuda11.2-cudnn8",
     "{\"cuda\":\"11.2\",\"cudnn\":\"8\"}"},
    {FLEET("sm_90", "570.86"), "a-linux-jammy-cuda12.8-cudnn8.9",
     "{\"cuda\":\"12.8\",\"cudnn\":\"8.9\"}"},
    /* Without nvcc, neither the compiler nor glibc matters. */
    {"", "a-linux-resolute-cuda12.2-runtime", "{\"cuda\":\"12.2\"}"},
    {"defaults: {toolkit: [nvrtc]}", "a-linux-resolute-cuda12.2", "{\"cuda\":\"12.2\"}"},
    /* Labels that were declared before these were tokens. */
    {"labels: [runtime, tensorrt, openmpi4]", "a-linux-jammy-runtime-tensorrt-openmpi4", "{}"},
    {"labels: ['2']", "a-linux-jammy-vision-2", "{\"vision\":\"\"}"},
    {"labels: [openmpi]", "a-linux-jammy-openmpi", "{\"openmpi\":\"\"}"},
    {CHILD("cuda12.4-py3.11", "with: [cmake]"), "c-linux-jammy",
     "{\"cmake\":\"\",\"cuda\":\"12.4\",\"python\":\"3.11\"}"},
    {"{defaults: {from: p-linux-jammy}, images: [p-linux-jammy]}", "p-linux-jammy", "{}"},
};

START_TEST(a_name_gives_its_versions)
{
    g_autoptr(ImgWorkspace) workspace = workspace_with(readable[_i].catalog);
    g_autoptr(ImgSpec) spec = img_spec_new(workspace, readable[_i].name);
    img_map_remove(spec->versions, "base");
    img_map_remove(spec->versions, "user");
    g_autofree char *versions = img_canonical("%m", spec->versions);
    ck_assert_str_eq(versions, readable[_i].versions);
    ck_assert_uint_eq(spec->problems->len, 0);
}
END_TEST

static const struct {
    const char *catalog, *name, *severity, *rule, *advice;
} problems[] = {
    {"", "pytorch-bionic", "error", "name", "<project>-linux-<os>"},
    {"", "a-linux-jammy--py3", "error", "name", "is not a name"},
    {"", "a-linux-jamy", "error", "unknown-os", "'jammy'"},
    {"", "a-linux-ubuntu30.04", "warning", "unknown-os", "newer than"},
    {"", "a-linux-jammy-xpu-n-1-py3", "error", "unknown-token", "`labels: [xpu-n-1]`"},
    {"", "a-linux-jammy-py3.8-py3.9", "error", "name", "given twice"},
    {"", "a-linux-jammy-cudnn9", "error", "needs", "needs cuda"},
    {"", "a-linux-jammy-cuda12.4-rocm6.4", "error", "name", "not both"},
    {"", "a-linux-bionic-cuda10.2-gcc9", "error", "gcc-too-new", "Use gcc8, or use cuda11.0"},
    {"", "a-linux-bionic-cuda10.2-clang9", "error", "clang-too-new", "`nvcc_host: gcc8`"},
    {"", "a-linux-bookworm-cuda11.8", "error", "gcc-too-new", "the distribution's own"},
    {"", "a-linux-focal-cuda11.2-gcc10", "warning", "gcc-too-new", "do not agree"},
    {"defaults: {allow: [gcc-too-new]}", "a-linux-bionic-cuda10.2-gcc9", "warning", "gcc-too-new",
     "too new"},
    {"defaults: {nvcc_host: gcc10}", "a-linux-bionic-cuda10.2-gcc7", "error", "gcc-too-new",
     "gcc 10"},
    {"", "a-linux-jammy-cuda13.0-cudnn8", "error", "cudnn-for-cuda", "Use cudnn9, or use cuda12.9"},
    {"", "a-linux-focal-cuda11.2-cudnn8.3", "error", "cudnn-for-cuda",
     "Use cudnn8.1, or use cuda11.5"},
    {"", "a-linux-jammy-cuda13.0-cudnn10", "warning", "cudnn-for-cuda", "does not know"},
    {"", "a-linux-jammy-cuda14.0-gcc19", "warning", "unknown-cuda", "not in images/cuda.tsv"},
    {"", "a-linux-trixie-cuda12.8", "error", "glibc-too-new", "cuda13.0"},
    {"", "a-linux-trixie-cuda12.9", "error", "glibc-too-new", "cuda13.0"},
    {"", "a-linux-resolute-cuda13.1", "error", "glibc-too-new", "cuda13.2"},
    {FLEET("sm_100", "570.86"), "a-linux-jammy-cuda12.8-cudnn8.9", "error", "gpu-arch",
     "cuDNN 8.9 needs sm_90 or older"},
    {FLEET("sm_90", "535.1"), "a-linux-focal-cuda11.2", "error", "gpu-arch", "use cuda11.8"},
    {"{" FLEET("sm_75", "570.86") ", defaults: {arch_list: '8.0;9.0+PTX'}}",
     "a-linux-jammy-cuda12.4", "error", "gpu-arch", "no code for the fleet's sm_75"},
    {FLEET("sm_70", "580.95"), "a-linux-jammy-cuda12.9-cudnn9.11", "error", "gpu-arch",
     "cuDNN 9.11 needs sm_75"},
    {"defaults: {env: {PATH: '/workspace/bin:$PATH'}}", "a-linux-jammy", "error", "entry",
     "`path: [/workspace/bin]`"},
    {"defaults: {env: {CPATH: '${CPATH}:/x'}}", "a-linux-jammy", "error", "entry",
     "would stay as that text"},
    {"defaults: {arch_list: Ampere}", "a-linux-focal-cuda11.0", "error", "gpu-arch",
     "sm_86, for arch_list (rule gpu-arch): use cuda11.1"},
    {FLEET("sm_70", "580.95"), "a-linux-jammy-cuda13.0", "error", "gpu-arch", "use cuda12.9"},
    {FLEET("sm_80", "470.82"), "a-linux-jammy-cuda12.4", "error", "driver-too-old", "use cuda11.8"},
    {FLEET("sm_90", "535.104.05"), "a-linux-jammy-cuda12.4", "warning", "driver-too-old", "PTX"},
    {"", "a-linux-jammy-runtime", "error", "name", "has no CUDA"},
    {"", "a-linux-jammy-cuda12.4-runtime-base", "error", "name", "not both"},
    {"defaults: {toolkit: [nvc]}", "a-linux-jammy-cuda12.4", "error", "entry",
     "there are cudart, nvcc"},
    {"defaults: {toolkit: [nvcc]}", "a-linux-jammy-cuda11.8", "error", "entry", "only from 12.0"},
    {"images: [{name: a-linux-jammy, toolkit: [nvcc]}]", "a-linux-jammy", "error", "entry",
     "has no CUDA"},
    {"images: [{name: a-linux-jammy-cuda12.4-runtime, toolkit: [nvcc]}]",
     "a-linux-jammy-cuda12.4-runtime", "error", "entry", "cannot have nvcc"},
    {"defaults: {user: {uid: 7}}", "a-linux-jammy", "error", "entry", "a uid needs a name"},
    {"", "a-linux-jammy-cuda13.0-nccl2.21", "error", "library-for-cuda",
     "CUDA 13 has 2.27 onwards"},
    {"", "a-linux-jammy-cuda12.9-cusparselt0.9", "error", "library-for-cuda",
     "CUDA 12 has 0.6.2-0.8.1"},
    {"", "a-linux-jammy-cuda11.8-cusparselt", "error", "library-for-cuda", "CUDA 11"},
    {"", "a-linux-ubi9-vision", "error", "needs", "comes from apt"},
    {"", "a-linux-almalinux9-rocm6.4", "error", "needs", "comes from apt"},
    {"defaults: {python_from: distribution}", "a-linux-jammy-py3.12", "error", "entry",
     "it has 3.10"},
    {"defaults: {python_from: distribution}", "a-linux-resolute-py3.14t", "error", "entry",
     "no Python 3.14t"},
    {"defaults: {python_from: distribution, conda: [numpy]}", "a-linux-jammy", "error", "entry",
     "need conda's Python"},
    {"defaults: {platforms: [linux/arm]}", "a-linux-jammy", "error", "entry", "is not a platform"},
    {"images: [{name: a-linux-jammy-aarch64, platforms: [linux/amd64, linux/arm64]}]",
     "a-linux-jammy-aarch64", "error", "entry", "aarch64 alone"},
    {"images: [{name: a-linux-jammy, from: b-linux-jammy}, {name: b-linux-jammy, from: "
     "a-linux-jammy}]",
     "a-linux-jammy", "error", "from", "cycle: a-linux-jammy -> b-linux-jammy -> a-linux-jammy"},
    {"images: [{name: a-linux-jammy, from: a-linux-jammy}]", "a-linux-jammy", "error", "from",
     "cycle"},
    {"images: [{name: a-linux-jammy, from: ubuntu}]", "a-linux-jammy", "error", "from",
     "not in the catalog"},
    {"images: [p-linux-focal, {name: a-linux-jammy, from: p-linux-focal}]", "a-linux-jammy",
     "error", "from", "is on focal"},
    {CHILD("py3.11", "python: 3.12"), "c-linux-jammy", "error", "from", "has python 3.11"},
    {CHILD("py3.11", "conda: [numpy]"), "c-linux-jammy", "error", "from", "solved as a whole"},
    {CHILD("py3.11", "platforms: [linux/arm64]"), "c-linux-jammy", "error", "from",
     "not made for linux/arm64"},
    {CHILD("py3.11", "user: dev"), "c-linux-jammy", "error", "from", "runs as the user of"},
    {"images: [{name: a-linux-ubi9, apt: [jq]}]", "a-linux-ubi9", "warning", "other-system",
     "under `dnf`"},
};

START_TEST(a_problem_names_its_rule_and_the_way_out)
{
    g_autoptr(ImgWorkspace) workspace = workspace_with(problems[_i].catalog);
    g_autoptr(ImgSpec) spec = img_spec_new(workspace, problems[_i].name);
    const ImgProblem *problem = img_at(spec->problems, 0);
    ck_assert_uint_eq(spec->problems->len, 1);
    ck_assert_str_eq(problem->severity == IMG_PROBLEM_ERROR ? "error" : "warning",
                     problems[_i].severity);
    ck_assert_str_eq(problem->rule, problems[_i].rule);
    assert_holds(problem->message, problems[_i].advice);
}
END_TEST

START_TEST(a_name_has_at_most_128_characters)
{
    g_autoptr(ImgWorkspace) workspace = workspace_with("");
    g_autofree char *project = g_strnfill(128 - strlen("-linux-jammy") + _i, 'a'),
                    *name = g_strconcat(project, "-linux-jammy", NULL);
    g_autoptr(ImgSpec) spec = img_spec_new(workspace, name);
    ck_assert_uint_eq(spec->problems->len, _i);
}
END_TEST

static const char *const families[][2] = {
    {"Blackwell", "100 103 120 121+PTX"}, {"Blackwell+Tegra", "110"}, {"Rubin", "107+PTX"}};

START_TEST(a_family_is_what_pytorch_makes_of_it)
{
    g_autoptr(ImgWorkspace) workspace = workspace_with("");
    g_autoptr(ImgList) archs = img_gpus_expand(workspace, families[_i][0], NULL);
    g_autofree char *joined = img_list_join(archs, " ");
    ck_assert_str_eq(joined, families[_i][1]);
}
END_TEST

static const char *const arch_lists[][3] = {
    {"", "a-linux-jammy-cuda12.4", "7.5;8.0;8.6;9.0+PTX"},
    {FLEET("sm_89", "570.86"), "a-linux-jammy-cuda12.4", "7.5;8.0;8.6;9.0+PTX"},
    {FLEET("sm_70", "570.86"), "a-linux-jammy-cuda12.4", "7.5;8.0;8.6;9.0+PTX;7.0"},
    {FLEET("Pascal", "570.86"), "a-linux-jammy-cuda12.4", "7.5;8.0;8.6;9.0+PTX;6.0"},
    {FLEET("sm_110", "580.95"), "a-linux-jammy-cuda13.0", "7.5;8.0;8.6;9.0;10.0;12.0+PTX;11.0"},
    {"defaults: {arch_list: Ampere}", "a-linux-jammy-cuda12.4", "Ampere"},
};

START_TEST(the_arch_list_has_native_code_for_the_fleet)
{
    g_autoptr(ImgWorkspace) workspace = workspace_with(arch_lists[_i][0]);
    g_autoptr(ImgSpec) spec = img_spec_new(workspace, arch_lists[_i][1]);
    g_autofree char *list = img_gpus_arch_list(workspace, spec);
    ck_assert_str_eq(list, arch_lists[_i][2]);
}
END_TEST

#define NVIDIAS "cuda>=12.4 brand=tesla,driver>=470,driver<471 brand=tesla,driver>=535,driver<536"

static const struct {
    const char *requirement, *driver, *brand;
    ImgMet met;
} requirements[] = {
    {NVIDIAS, "550.54.15", NULL, IMG_MET_YES},
    {NVIDIAS, "535.104.05", "tesla", IMG_MET_YES},
    {NVIDIAS, "535.104.05", "geforce", IMG_MET_NO},
    {NVIDIAS, "535.104.05", NULL, IMG_MET_BY_SOME_BRANDS},
    {NVIDIAS, "545.23", "tesla", IMG_MET_NO},
    {"", "384", NULL, IMG_MET_YES},
};

START_TEST(nvidias_requirement_is_judged_as_its_runtime_does)
{
    g_autoptr(ImgWorkspace) workspace = workspace_with("");
    ImgMachine machine = {.driver = (char *)requirements[_i].driver,
                          .brand = (char *)requirements[_i].brand};
    ck_assert_int_eq(img_gpus_requirement_met(workspace, requirements[_i].requirement, &machine),
                     requirements[_i].met);
}
END_TEST

void add_spec_tests(TCase *tests)
{
    add_rows(tests, a_name_gives_its_versions, readable);
    add_rows(tests, a_problem_names_its_rule_and_the_way_out, problems);
    tcase_add_loop_test(tests, a_name_has_at_most_128_characters, 0, 2);
    add_rows(tests, a_family_is_what_pytorch_makes_of_it, families);
    add_rows(tests, the_arch_list_has_native_code_for_the_fleet, arch_lists);
    add_rows(tests, nvidias_requirement_is_judged_as_its_runtime_does, requirements);
}
