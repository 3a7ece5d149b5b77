#include "make/supplied.h"

#include "core/secrets.h"
#include "core/text.h"

/* The engine knows these without an ARG, and keeps them out of the image's history. */
ImgMap *img_supplied_proxies(void)
{
    static const char *const proxies[] = {"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY",
                                          "http_proxy", "https_proxy", "no_proxy"};
    ImgMap *variables = img_map_new();
    for (gsize i = 0; i < G_N_ELEMENTS(proxies); i++)
        img_map_set(variables, proxies[i], img_text_or(g_getenv(proxies[i]), NULL));
    return variables;
}

/* Takes @bytes. Not every reader of a netrc file bears CRLF or a byte order mark. */
static GBytes *clean_text(GBytes *bytes)
{
    g_autoptr(GBytes) saved = bytes;
    char *text = img_text_clean(g_bytes_get_data(saved, NULL), g_bytes_get_size(saved));
    return g_bytes_new_take(text, strlen(text));
}

ImgMap *img_supplied_secrets(const ImgEntry *entry, const ImgContext *context, GError **error)
{
    g_autoptr(ImgMap) values = img_map_new_of(g_bytes_unref);
    if (context->secrets == IMG_SECRETS_UNUSED)
        return g_steal_pointer(&values);
    img_map_each (entry->secrets, secret) {
        g_autoptr(GError) cause = NULL;
        GBytes *value = img_secret_read(secret->item, context->workspace->home, &cause);
        if (!value && context->secrets == IMG_SECRETS_REQUIRED)
            return img_fail_null(error, IMG_ERROR_INVALID, "the secret '%s': %s", secret->key,
                                 cause->message);
        if (value && img_text_is(secret->key, IMG_NETRC))
            value = clean_text(value);
        img_map_put(values, secret->key, value ? value : g_bytes_new(NULL, 0));
    }
    return g_steal_pointer(&values);
}

ImgLeaks *img_supplied_leaks(const ImgWorkspace *workspace, const ImgEntry *entry)
{
    ImgLeaks *leaks = img_leaks_new();
    img_map_each (entry->secrets, secret) {
        g_autoptr(GBytes) value = img_secret_read(secret->item, workspace->home, NULL);
        g_autofree char *title = g_strdup_printf("the secret '%s'", secret->key);
        if (value)
            img_leaks_add(leaks, title, value);
    }
    g_autoptr(ImgMap) proxies = img_supplied_proxies();
    img_map_each (proxies, proxy) {
        g_autoptr(ImgList) passwords = img_secrets_find_passwords(proxy->text);
        g_autofree char *title = g_strconcat("the password in ", proxy->key, NULL);
        img_list_each (passwords, password) {
            g_autoptr(GBytes) value = g_bytes_new(password, strlen(password));
            img_leaks_add(leaks, title, value);
        }
    }
    return leaks;
}
