#include "core/secrets.h"

#include "core/map.h"
#include "core/text.h"

#include <pthread.h>

#define HIDDEN "***"

/* A shorter password is hidden only in its place, since it would also match ordinary words. */
enum { SHORTEST_BARE = 4 };

typedef struct {
    GRegex *in_url;
    ImgMap *swaps; /* text -> what stands for it */
} Secrets;

static void add_proxy(ImgMap *swaps, const char *proxy)
{
    g_auto(GStrv) parts = img_text_capture("(?:\\w+://)?(([^:]*):?(.*))@[^@]*", proxy);
    if (!parts)
        return;
    g_autofree char *login = g_uri_unescape_string(parts[0], NULL);
    g_autofree char *basic = login ? g_base64_encode((guchar *)login, strlen(login)) : NULL;
    const char *written = img_text_or(parts[2], parts[1]); /* A token may stand alone. */
    g_autofree char *plain = g_uri_unescape_string(written, NULL);
    const char *forms[] = {basic, written, plain};
    for (gsize i = 0; i < G_N_ELEMENTS(forms); i++) {
        if (forms[i] && strlen(forms[i]) >= SHORTEST_BARE)
            img_map_set(swaps, forms[i], HIDDEN);
    }
    g_autofree char *in_place = g_strconcat(":", parts[2], "@", NULL);
    if (*parts[2])
        img_map_set(swaps, in_place, ":" HIDDEN "@");
}

static Secrets secrets; /* Written once. */

static void learn(void)
{
    secrets.in_url = g_regex_new("://[^\\s/:@]*+:\\K[^\\s/]+(?=@)|"
                                 "[?&][\\w-]*(?:signature|token|sig)=\\K[^\\s&\"']+",
                                 G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL);
    secrets.swaps = img_map_new();
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++) {
        if (img_text_matches("(?i)(https?|ftp|all)_proxy", *name))
            add_proxy(secrets.swaps, g_getenv(*name));
    }
}

char *img_secrets_hide(const char *text)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, learn);
    GString *hidden = g_string_new(text);
    img_map_each (secrets.swaps, swap)
        g_string_replace(hidden, swap->key, swap->text, 0);
    char *swapped = g_string_free(hidden, FALSE);
    char *replaced = strstr(swapped, "://")
                         ? g_regex_replace_literal(secrets.in_url, swapped, -1, 0, HIDDEN, 0, NULL)
                         : NULL;
    if (!replaced)
        return swapped;
    g_free(swapped);
    return replaced;
}

static void add_word(ImgList *words, const char *word)
{
    if (strlen(word) < SHORTEST_BARE)
        return;
    img_list_add(words, word);
    g_ptr_array_add(words, g_uri_escape_string(word, NULL, FALSE));
}

/* As a netrc file and most files of settings have them: after a word that says so. */
static void add_named(ImgList *passwords, const char *text)
{
    g_autoptr(ImgList) all = img_list_split(text, " \t\n=\"'");
    const char *login = NULL;
    img_list_each (all, word) {
        const char *next = img_at(all, word_index + 1);
        if (img_text_is(next, ":"))
            next = img_at(all, word_index + 2);
        if (img_text_is(word, "login"))
            login = next;
        if (!next || !img_text_matches("(?i).*(password|token|secret|key|auth):?", word) ||
            img_text_matches("[/~{].*", next))
            continue;
        img_list_add_once(passwords, next);
        g_autofree char *pair = g_strconcat(img_text_or(login, ""), ":", next, NULL);
        if (login)
            g_ptr_array_add(passwords, g_base64_encode((guchar *)pair, strlen(pair)));
    }
}

/* The first line of a longer key is much the same in all of its kind. */
static void add_key_lines(ImgList *passwords, const char *text)
{
    g_auto(GStrv) key = img_text_capture(".*?PRIVATE KEY-----\n(.*?)-----END.*", text);
    g_autoptr(ImgList) lines = img_list_split(key ? key[0] : NULL, "\n");
    img_list_each (lines, line) {
        if ((line_index > 0 || lines->len == 1) && img_text_matches("[\\w+/=]{40,}", line))
            img_list_add(passwords, line);
    }
}

ImgList *img_secrets_find_passwords(const char *text)
{
    ImgList *passwords = img_list_new();
    add_named(passwords, text);
    add_key_lines(passwords, text);
    g_autoptr(ImgList) words = img_list_split(text, " \t\n\"'");
    img_list_each (words, word) {
        g_auto(GStrv) url = img_text_capture(".*?://[^/:@]*:([^/]+)@.*", word);
        g_autofree char *plain = url ? g_uri_unescape_string(url[0], NULL) : NULL;
        if (url)
            img_list_add_once(passwords, url[0]);
        if (plain)
            img_list_add_once(passwords, plain);
    }
    return passwords;
}

static int longest_first(gconstpointer a, gconstpointer b)
{
    return (int)strlen(*(char *const *)b) - (int)strlen(*(char *const *)a);
}

void img_secrets_add_words(ImgList *words, GBytes *value)
{
    gsize size = g_bytes_get_size(value);
    if (size == 0)
        return;
    g_autofree char *text = img_text_clean(g_bytes_get_data(value, NULL), size);
    g_autoptr(ImgList) lines = img_list_split(text, "\n");
    img_foreach (char *, line, lines)
        add_word(words, g_strstrip(line));
    g_autoptr(ImgList) passwords = img_secrets_find_passwords(text);
    img_list_each (passwords, password)
        add_word(words, password);
    g_ptr_array_sort(words, longest_first); /* Or a part of one would be left showing. */
}

char *img_secrets_hide_words(const char *text, const ImgList *words)
{
    GString *hidden = g_string_new(text);
    img_list_each (words, word)
        g_string_replace(hidden, word, HIDDEN, 0);
    return g_string_free(hidden, FALSE);
}

gboolean img_secrets_in_url(const char *text)
{
    return img_text_has("(://[^\\s/:@]*:(?!\\$\\{\\w+\\}@)[^\\s/]+@|https?://(?!\\$\\{)[^\\s/"
                        ":@]{16,}@|://[^\\s/]+/t/[\\w-]{16,}/)",
                        text);
}

gboolean img_secrets_looks_like(const char *name, const char *value)
{
    if (img_secrets_in_url(value))
        return TRUE;
    if (img_text_matches("(.*\\W)?(gh[pousr]_|github_pat_|glpat-|pypi-Ag|hf_|xox[bp]-|AKIA)[A-Za-"
                         "z0-9][\\w-]{15,}.*",
                         value))
        return TRUE;
    /* A path, or a switch, only tells of one. */
    return img_text_matches("(?i)(.*_)?(TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?|(API|ACCESS|"
                            "SECRET|PRIVATE)_?KEY)",
                            name) &&
           !img_text_matches("(?i)|[/~].*|true|false|yes|no|on|off|[01]", value);
}
