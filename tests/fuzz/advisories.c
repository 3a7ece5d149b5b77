#include "advisory/osv.h"
#include "core/order.h"
#include "fuzz.h"

#include <string.h>

void fuzz(const char *text, gsize size)
{
    static const char *const kinds[] = {"deb", "rpm", "pypi"};
    g_autoptr(json_t) record = json_loadb(text, size, 0, NULL);
    g_autoptr(ImgAdvisory) advisory = img_advisory_read(record, size % 2);
    if (advisory)
        img_advisory_title(advisory);
    for (gsize i = 0; i < G_N_ELEMENTS(kinds); i++) {
        g_autofree char *half = g_strndup(text, size / 2);
        img_order_compare(kinds[i], half, text + strlen(half));
        img_json_each (json_object_get(record, "affected"), affected) {
            g_autoptr(GPtrArray) spans = img_spans_read(affected, kinds[i]);
            img_spans_hold(spans, kinds[i], "1.0-1");
            img_spans_find_fix(spans, kinds[i], "1.0-1");
        }
    }
}
