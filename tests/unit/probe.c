#include "probe/loader.h"
#include "probe/targets.h"
#include "tests.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <unistd.h>

static const struct {
    ImgGpuArch target;
    guint gpu;
    gboolean runs;
} targets[] = {
    {{80, 0, FALSE}, 89, TRUE},     {{86, 0, FALSE}, 80, FALSE},     {{86, 0, FALSE}, 90, FALSE},
    {{87, 0, FALSE}, 87, TRUE},     {{87, 0, FALSE}, 89, FALSE},     {{101, 0, FALSE}, 103, FALSE},
    {{75, 0, TRUE}, 120, TRUE},     {{90, 0, TRUE}, 89, FALSE},      {{90, 'a', TRUE}, 90, TRUE},
    {{90, 'a', TRUE}, 100, FALSE},  {{100, 'a', FALSE}, 103, FALSE}, {{100, 'f', FALSE}, 103, TRUE},
    {{100, 'f', TRUE}, 120, FALSE},
};

START_TEST(code_runs_on_the_gpus_that_nvidia_says)
{
    ck_assert_int_eq(img_gpuarch_runs_on(targets[_i].target, targets[_i].gpu), targets[_i].runs);
}
END_TEST

static ImgLoader *this_machines_loader(void)
{
    struct utsname system;
    uname(&system);
    return img_loader_new(system.machine);
}

static const char *really_loaded(const char *name)
{
    char folder[PATH_MAX];
    ck_assert_int_eq(dlinfo(dlopen(name, RTLD_LAZY), RTLD_DI_ORIGIN, folder), 0);
    return img_path_real(img_format("%s/%s", folder, name));
}

START_TEST(libraries_are_found_where_the_real_loader_finds_them)
{
    g_autoptr(ImgLoader) loader = this_machines_loader();
    ImgLoaded self = {img_loader_open(loader, "/proc/self/exe"), "/proc/self/exe", NULL};
    ck_assert_uint_gt(self.binary->needed->len, 3);
    img_foreach (const char *, name, self.binary->needed)
        ck_assert_str_eq(img_path_real(img_loader_find(loader, name, &self)), really_loaded(name));
    ck_assert_ptr_null(img_loader_find(loader, "libnothing.so.1", &self));
}
END_TEST

START_TEST(symbols_are_bound_as_the_real_loader_binds_them)
{
    g_autoptr(ImgLoader) loader = this_machines_loader();
    const ImgBinary *libc = img_loader_open(loader, really_loaded("libc.so.6"));
    g_autoptr(GArray) undefined = img_binary_undefined(img_loader_open(loader, "/proc/self/exe"));
    guint bound = 0;
    for (guint i = 0; i < undefined->len; i++) {
        const ImgSymbol *symbol = &g_array_index(undefined, ImgSymbol, i);
        gboolean real = dlsym(dlopen("libc.so.6", RTLD_LAZY), symbol->name) != NULL;
        ck_assert_msg(img_binary_defines(libc, symbol) == real, "%s", symbol->name);
        bound += real;
    }
    ck_assert(bound > 0 && bound < undefined->len);
    ck_assert(!img_binary_defines(libc, &(ImgSymbol){"malloc", g_intern_string("GLIBC_9"), NULL}));
}
END_TEST

static ImgBinaryState read_bytes(const char *bytes, gsize size)
{
    int file = memfd_create("library", 0);
    ck_assert_int_eq(write(file, bytes, size), size);
    g_autoptr(ImgBinary) binary =
        img_binary_open(img_format("/proc/self/fd/%d", file), ((Elf64_Ehdr *)bytes)->e_machine);
    g_array_unref(img_binary_undefined(binary));
    img_binary_defines(binary, &(ImgSymbol){.name = "json_loads"});
    close(file);
    return binary->state;
}

START_TEST(a_damaged_library_is_safe_to_read)
{
    g_autofree char *bytes = NULL;
    gsize size = 0;
    ck_assert(g_file_get_contents(really_loaded("libjansson.so.4"), &bytes, &size, NULL));
    ck_assert_int_eq(read_bytes(bytes, size), IMG_BINARY_SOUND);
    for (gsize cut = sizeof(Elf64_Ehdr); cut < size / 2; cut += cut / 4)
        ck_assert_int_eq(read_bytes(bytes, cut), IMG_BINARY_CUT_SHORT);
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    for (int round = 0; round < 500; round++) {
        g_autofree char *copy = g_memdup2(bytes, size);
        for (int i = 0; i < 40; i++)
            copy[g_rand_int_range(chance, SELFMAG, i % 4 ? 8192 : (int)size)] =
                (char)g_rand_int(chance);
        ck_assert_int_ne(read_bytes(copy, size), IMG_BINARY_UNREADABLE);
    }
}
END_TEST

void add_probe_tests(TCase *tests)
{
    add_rows(tests, code_runs_on_the_gpus_that_nvidia_says, targets);
    tcase_add_test(tests, libraries_are_found_where_the_real_loader_finds_them);
    tcase_add_test(tests, symbols_are_bound_as_the_real_loader_binds_them);
    tcase_add_test(tests, a_damaged_library_is_safe_to_read);
}
