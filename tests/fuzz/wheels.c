/* What a Python distribution says of itself: its requirements, its version and its files. */
#include "core/pep440.h"
#include "fuzz.h"
#include "probe/modules.h"
#include "probe/requirement.h"

void fuzz(const char *text, G_GNUC_UNUSED gsize size)
{
    g_free(img_requirement_parse(text, "3.11.2", "x86_64"));
    img_pep440_meets("1.0", text);
    img_pep440_meets(text, "~=1.0, !=1.1.*");
    g_autoptr(GPtrArray) files = img_split(text, "\n"), modules = img_modules_find(files);
    g_ptr_array_unref(img_modules_choose(modules, "a"));
}
