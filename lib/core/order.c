#include "core/order.h"

#include "core/pep440.h"
#include "core/text.h"
#include "core/version.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* [EPOCH:]VERSION[-RELEASE], which both systems have. The three point into @text. */
typedef struct {
    char *text;
    const char *epoch, *version, *release;
} Parts;

static void parts_clear(Parts *parts)
{
    g_free(parts->text);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Parts, parts_clear)

static Parts split(const char *whole)
{
    char *text = g_strdup(whole), *dash = strrchr(text, '-');
    const char *colon = text + strspn(text, "*0123456789");
    if (dash)
        *dash = '\0';
    gboolean has_epoch = *colon == ':';
    return (Parts){text, has_epoch ? text : "", has_epoch ? colon + 1 : text, dash ? dash + 1 : ""};
}

/* To dpkg, ~ is before the end of a word, and letters are before all other signs. */
static int debian_weight(char sign)
{
    if (sign == '~')
        return -1;
    if (!sign || g_ascii_isdigit(sign))
        return 0;
    return (guchar)sign + (g_ascii_isalpha(sign) ? 0 : G_MAXUINT8 + 1);
}

static int compare_as_dpkg(const char *a, const char *b)
{
    int order = 0;
    while (order == 0 && (*a || *b)) {
        if (debian_weight(*a) == 0 && debian_weight(*b) == 0)
            order = img_version_compare_digits(&a, &b);
        else
            order = debian_weight(*a++) - debian_weight(*b++);
    }
    return order;
}

typedef enum { TILDE, END, CARET, WORD, NUMBER } RpmToken;

/* Moves *@text past the signs that only part tokens. */
static RpmToken next_rpm_token(const char **text)
{
    *text += strcspn(*text, LETTERS "0123456789~^");
    if (**text == '~' || **text == '^')
        return **text == '~' ? TILDE : CARET;
    if (!**text)
        return END;
    return g_ascii_isdigit(**text) ? NUMBER : WORD;
}

static int compare_words(const char **a, const char **b)
{
    size_t a_length = strspn(*a, LETTERS), b_length = strspn(*b, LETTERS);
    int order = strncmp(*a, *b, MIN(a_length, b_length));
    *a += a_length;
    *b += b_length;
    return order != 0 ? order : (int)a_length - (int)b_length;
}

static int compare_as_rpm(const char *a, const char *b)
{
    int order = 0;
    while (order == 0) {
        RpmToken token = next_rpm_token(&a), other = next_rpm_token(&b);
        if (token != other || token == END)
            return (int)token - (int)other;
        if (token == NUMBER) {
            order = img_version_compare_digits(&a, &b);
        } else if (token == WORD) {
            order = compare_words(&a, &b);
        } else {
            a++;
            b++;
        }
    }
    return order;
}

int img_order_compare(const char *kind, const char *a, const char *b)
{
    gboolean is_rpm = img_text_is(kind, "rpm"), is_systems = is_rpm || img_text_is(kind, "deb");
    if (img_text_is(kind, "pypi") ||
        (!is_systems && img_pep440_is_valid(a) && img_pep440_is_valid(b)))
        return img_pep440_compare(a, b);

    int (*compare)(const char *, const char *) = is_rpm ? compare_as_rpm : compare_as_dpkg;
    g_auto(Parts) x = split(a), y = split(b);
    int order = 0;
    if (*x.epoch != '*' && *y.epoch != '*')
        order = img_version_compare_digits(&x.epoch, &y.epoch);
    if (order == 0)
        order = compare(x.version, y.version);
    if (order != 0 || (is_rpm && (!*x.release || !*y.release)))
        return order;
    return compare(x.release, y.release);
}
