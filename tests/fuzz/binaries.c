/* What the probe reads of an image's files: ELF, GPU code's containers, and the loader's cache. */
#include "fuzz.h"
#include "probe/loader.h"
#include "probe/targets.h"

#include <sys/mman.h>
#include <unistd.h>

void fuzz(const char *text, gsize size)
{
    ImgSpan span = {(const guint8 *)text, size};
    g_array_unref(img_targets_read(span));
    g_array_unref(img_targets_read_ptx(text));
    g_array_unref(img_targets_read_cubin(span));
    g_ptr_array_unref(img_loader_read_cache(span));

    int file = memfd_create("library", 0);
    g_assert_cmpint(write(file, text, size), ==, size);
    g_autoptr(ImgBinary) binary = img_binary_open(img_format("/proc/self/fd/%d", file), EM_X86_64);
    close(file);
    g_array_unref(img_binary_undefined(binary));
    g_array_unref(img_targets_read(binary->fatbin));
    img_binary_defines(binary, &(ImgSymbol){.name = "f"});
    img_binary_names(binary, "f");
    g_ptr_array_unref(img_binary_named_libraries(binary));
}
