#include "probe/requirement.h"

#include "core/pep440.h"

enum { DEPTH_LIMIT = 16 };

#define VALUE "('[^']*'|\"[^\"]*\"|[a-z_.]+)"
#define COMPARISON "\\s*" VALUE "\\s*([<>=!~]=*|not\\s+in\\b|in\\b)\\s*" VALUE "(.*)"

/* The condition after a requirement's ";", as far as it has been read. */
typedef struct {
    const char *rest, *python, *arch;
    guint depth;
} Marker;

const char *img_requirement_normalise(const char *name)
{
    g_autofree char *lower = g_ascii_strdown(name, -1);
    return g_intern_string(g_strdelimit(lower, "_.", '-'));
}

/* NULL for a variable that is not known here. */
static const char *value_of(const Marker *marker, const char *word)
{
    const char *const variables[][2] = {
        {"python_version", img_group("([0-9]+\\.[0-9]+).*", marker->python, 0)},
        {"python_full_version", marker->python},
        {"platform_machine", marker->arch},
        {"sys_platform", "linux"},
        {"platform_system", "Linux"},
        {"os_name", "posix"},
        {"implementation_name", "cpython"},
        {"platform_python_implementation", "CPython"},
        {"extra", ""},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(variables); i++) {
        if (img_text_is(word, variables[i][0]))
            return variables[i][1];
    }
    return img_group("['\"](.*)['\"]", word, 0);
}

static gboolean holds(const char *left, const char *sign, const char *right)
{
    if (!left || !right)
        return FALSE;
    if (g_str_has_suffix(sign, "in"))
        return (strstr(right, left) != NULL) == (*sign == 'i');
    if (g_ascii_isdigit(*left) && g_ascii_isdigit(*right))
        return img_pep440_meets(left, img_format("%s%s", sign, right));
    return img_text_is(left, right) == (*sign != '!');
}

static gboolean take(Marker *marker, const char *word)
{
    const char *start = marker->rest + strspn(marker->rest, " \t");
    if (!g_str_has_prefix(start, word))
        return FALSE;
    marker->rest = start + strlen(word);
    return TRUE;
}

static gboolean read_alternatives(Marker *marker);

static gboolean read_term(Marker *marker)
{
    if (marker->depth < DEPTH_LIMIT && take(marker, "(")) {
        marker->depth++;
        gboolean inner = read_alternatives(marker);
        marker->depth--;
        return take(marker, ")") && inner;
    }
    g_auto(GStrv) parts = img_text_capture(COMPARISON, marker->rest);
    if (!parts)
        return FALSE;
    marker->rest += strlen(marker->rest) - strlen(parts[3]);
    return holds(value_of(marker, parts[0]), parts[1], value_of(marker, parts[2]));
}

static gboolean read_alternatives(Marker *marker)
{
    gboolean any = FALSE;
    do {
        gboolean all = read_term(marker);
        while (take(marker, "and"))
            all &= read_term(marker);
        any |= all;
    } while (take(marker, "or"));
    return any;
}

ImgRequirement *img_requirement_parse(const char *text, const char *python, const char *arch)
{
    g_auto(GStrv) parts = img_text_capture(
        "\\s*([\\w.-]+)\\s*(?:\\[[^]]*\\])?\\s*(?:@\\s*\\S+|\\(?([^;()]*?)\\)?)\\s*(?:;(.*))?",
        text);
    if (!parts)
        return NULL;
    gboolean of_extra = img_text_has("\\bextra\\b", parts[2]);
    gboolean applies =
        !*parts[2] || (!of_extra && read_alternatives(&(Marker){parts[2], python, arch, 0}));
    return img_new(ImgRequirement, img_requirement_normalise(parts[0]), g_intern_string(parts[1]),
                   of_extra, applies);
}
