#include "files/authorities.h"

#include "core/text.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static const char *const BUNDLES[] = {
    "/etc/ssl/certs/ca-certificates.crt",                /* Debian, Ubuntu */
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", /* RHEL, Rocky, Fedora, Amazon */
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem", /* SUSE */
    "/etc/ssl/cert.pem",
};

static void append_pem(GString *all, const char *pem)
{
    if (img_text_or(pem, NULL))
        g_string_append_printf(all, "%s%s", pem, g_str_has_suffix(pem, "\n") ? "" : "\n");
}

/* A bundle's comments need not be UTF-8. */
static char *read_bundle(const char *path)
{
    g_autofree char *bytes = NULL;
    if (!path || !g_file_get_contents(path, &bytes, NULL, NULL))
        return NULL;
    return img_text_clean(bytes, strlen(bytes));
}

char *img_authorities_text(const char *own)
{
    g_autofree char *named = read_bundle(g_getenv("SSL_CERT_FILE")), *system = NULL;
    for (gsize i = 0; !system && i < G_N_ELEMENTS(BUNDLES); i++)
        system = read_bundle(BUNDLES[i]);
    GString *all = g_string_new(NULL);
    append_pem(all, own);
    append_pem(all, img_text_is(named, system) ? NULL : named);
    append_pem(all, system);
    return g_string_free(all, FALSE);
}

const char *img_authorities_folder(void)
{
    return img_text_or(g_getenv("SSL_CERT_DIR"), "/etc/ssl/certs");
}

ImgAuthorities *img_authorities_open(const char *own)
{
    g_autofree char *text = img_authorities_text(own);
    ImgAuthorities *authorities = g_new0(ImgAuthorities, 1);
    authorities->descriptor = memfd_create("authorities", MFD_CLOEXEC);
    if (dprintf(authorities->descriptor, "%s", text) > 0)
        authorities->path = g_strdup_printf("/proc/self/fd/%d", authorities->descriptor);
    return authorities;
}

void img_authorities_close(ImgAuthorities *authorities)
{
    if (!authorities)
        return;
    close(authorities->descriptor);
    g_free(authorities->path);
    g_free(authorities);
}
