#include "fuzz.h"

#include "commands/result.h"

void fuzz(const char *text, G_GNUC_UNUSED gsize size)
{
    g_autofree char *name = g_strconcat(*text == '-' ? "a-linux-jammy" : "", text, NULL);
    g_autoptr(ImgSpec) spec = img_spec_new(fuzz_workspace(), name);
    json_decref(img_result_of_spec(fuzz_workspace(), spec));
    g_assert_true(spec->system || !img_spec_accept(spec, NULL));
}
