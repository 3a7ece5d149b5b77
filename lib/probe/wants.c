#include "probe/wants.h"

#include "core/text.h"

#define GPU                                                                                        \
    "(?i)(lib(cuda|nvidia-[a-z-]+|nvcuvid)\\.so[.0-9]*(: cannot open|[^:.0-9]|$)|nvml|nvidia-smi|" \
    "(nvidia|cuda) driver|InsufficientDriver|no ?(cuda[- ](capable )?)?(device|gpu)|"              \
    "ERROR_NO_DEVICE|0 active drivers|(need|require)s? (an? )?(nvidia |cuda )?(gpu|device)|"       \
    "(cuda|gpu) (is )?(not |un)available|find any [\\w ]*(gpu|accelerator))"

#define OUTSIDE                                                                                    \
    "\\bDISPLAY\\b|KeyError: '[A-Z][A-Z0-9_]+'|(?i)X server|name resolution|"                      \
    "name or service not known|network is unreachable|Connect(ion)?(Refused)?Error|URLError|"      \
    "credentials|api.?key|access.token|ImproperlyConfigured|"                                      \
    "variable.{0,60}(not set|missing|required|must be set)|(missing|required).{0,30}variable|"     \
    "validation errors? for \\w*(settings|config)"

/* What is missing may have any name. */
#define OF_THE_IMAGE                                                                               \
    "No module named|cannot import name|has no attribute|undefined symbol|CUDA_HOME"

gboolean img_wants_gpu(const char *error)
{
    return img_text_has(GPU, error) && !img_text_has(OF_THE_IMAGE, error);
}

gboolean img_wants_outside(const char *error)
{
    return img_text_has(OUTSIDE, error) && !img_text_has(OF_THE_IMAGE "|ImportError", error);
}
