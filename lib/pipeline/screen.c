#include "pipeline/screen.h"

#include "core/secrets.h"
#include "pipeline/builder.h"

ImgLeaks *img_screen_secrets(ImgHosts *hosts, const ImgTarget *target)
{
    ImgLeaks *leaks = img_leaks_new();
    img_map_each (target->spec->entry->secrets, secret) {
        g_autoptr(GBytes) value = img_secret_read(secret->item, hosts->workspace->home, NULL);
        g_autofree char *title = g_strdup_printf("the secret '%s'", secret->key);
        if (value)
            img_leaks_add(leaks, title, value);
    }
    g_autoptr(ImgMap) proxies = img_builder_proxies();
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
