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
