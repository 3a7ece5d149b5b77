#include "probe/wants.h"

#include "core/text.h"

#define GPU                                                                                        \
    "(?i)(lib(cuda|nvidia-[a-z-]+|nvcuvid)\\.so[.0-9]*(: cannot open|[^:.0-9]|$)|nvml|nvidia-smi|" \
    "(nvidia|cuda) driver|InsufficientDriver|no ?(cuda[- ](capable )?)?(device|gpu)|"              \
    "ERROR_NO_DEVICE|0 active drivers|(need|require)s? (an? )?(nvidia |cuda )?(gpu|device)|"       \
    "(cuda|gpu) (is )?(not |un)available|find any [\\w ]*(gpu|accelerator))"

#define OUTSIDE                                                                                    \
    "(?i)(\\bDISPLAY\\b|X server|name resolution|name or service not known|network is "            \
    "unreachable|ConnectionError|ConnectError|URLError|credentials|api.?key|access.token)"

gboolean img_wants_gpu(const char *error)
{
    return img_text_has(GPU, error) && !strstr(error, "undefined symbol");
}

gboolean img_wants_outside(const char *error)
{
    return img_text_has(OUTSIDE, error) && !img_text_has("(Import|NotFound|Attribute)Error", error);
}
