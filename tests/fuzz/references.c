#include "fuzz.h"
#include "oci/ref.h"

void fuzz(const char *text, G_GNUC_UNUSED gsize size)
{
    g_autoptr(ImgRef) ref = img_ref_parse(text, NULL);
    g_assert_true(!ref ||
                  (!strpbrk(ref->repository, " ?#%@\r\n") && *img_ref_path(ref->repository)));
}
