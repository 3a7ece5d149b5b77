#include "recipe/trust.h"

#include "core/text.h"
#include "files/authorities.h"
#include "recipe/wrap.h"

#define FOLDER ".imgctl-trust"

static char *load_own(const ImgWorkspace *workspace, GError **error)
{
    const char *file = workspace->settings->build.ca_file;
    char *own = file ? img_text_load(file, error) : g_strdup("");
    if (!own)
        g_prefix_error(error, "build.ca_file: ");
    return own;
}

char *img_trust_authorities(const ImgWorkspace *workspace, GError **error)
{
    g_autofree char *own = load_own(workspace, error);
    return own ? img_authorities_text(own) : NULL;
}

gboolean img_trust_supply(const ImgWorkspace *workspace, ImgFileSet *context, GString *dockerfile,
                          gboolean has_mounts, const ImgMap *shells, GError **error)
{
    if (!workspace->settings->build.ca_file)
        return TRUE;
    const char *place = has_mounts ? IMG_TRUST_MOUNT : IMG_TRUST_COPY;
    g_autofree char *script = g_strconcat(place, "/trust.sh", NULL);
    g_autoptr(ImgList) words = img_list_of("/bin/sh", script);
    g_autofree char *wrapped =
        img_wrap_runs(dockerfile->str, &(ImgWrapper){words, FOLDER, place, has_mounts, shells});
    if (!strstr(wrapped, FOLDER))
        return TRUE;
    g_autofree char *own = load_own(workspace, error), *machines = img_authorities_text(NULL);
    if (!own)
        return FALSE;
    img_fileset_add(context, FOLDER "/trust.sh",
                    img_fileset_get(workspace->files, "images/runtime/trust.sh"));
    img_fileset_add_text(context, FOLDER "/ca.crt", own);
    img_fileset_add_text(context, FOLDER "/machine.crt", machines);
    g_string_assign(dockerfile, wrapped);
    return TRUE;
}
