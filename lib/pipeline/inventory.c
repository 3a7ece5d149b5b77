/* `inventory` and `diff`: what an image holds, and how two differ. */
#include "core/text.h"
#include "pipeline/command.h"
#include "registry/registry.h"
#include "verify/packages.h"
#include "verify/verify.h"

static json_t *list_packages(ImgSession *session, ImgTask *task, const char *reference,
                             const json_t **image, GError **error)
{
    *image = img_session_pull(session, task, IMG_BUILD_ENGINE, reference, NULL, error);
    g_autoptr(ImgSpec) any = img_spec_new_blank(session->workspace);
    ImgVerify verify = {session->workspace, any, .image = *image, .owner = session->owner,
                        .containers = session->containers};
    verify.engine = *image ? img_session_engine(session, task, IMG_BUILD_ENGINE, error) : NULL;
    return verify.engine ? img_verify_inventory(task, &verify, error) : NULL;
}

gboolean img_command_inventory(ImgSession *session, ImgTask *task, json_t *result, GError **error)
{
    const json_t *image = NULL;
    g_autoptr(json_t) packages =
        list_packages(session, task, img_command_argument(session, 0), &image, error);
    if (!packages)
        return FALSE;
    const char *system = img_json_find(packages, "name", "ubuntu-keyring") ? "ubuntu" : "debian";
    json_object_set_new(result, "document",
                        img_packages_cyclonedx(packages, img_command_argument(session, 0),
                                               img_json_text(image, "Id"), system));
    return TRUE;
}

/* Settings are compared as packages are, so that one list shows all that differs. */
static void add_settings(json_t *packages, const json_t *image)
{
    g_autoptr(json_t) environment = img_image_environment(img_json_get(image, "Config", "Env"));
    img_json_each_member (environment, name, value)
        json_array_append_new(
            packages, json_pack("{ss ss sO}", "kind", "env", "name", name, "version", value));
    img_json_each_member (img_json_get(image, "Config", "Labels"), name, value) {
        if (img_text_matches("imgctl\\.key|org\\.opencontainers\\.image\\.(base\\..*|revision)",
                             name))
            json_array_append_new(
                packages, json_pack("{ss ss sO}", "kind", "label", "name", name, "version", value));
    }
    g_autoptr(json_t) inputs = json_loads(
        img_text_or(img_json_text(image, "Config", "Labels", "imgctl.inputs"), ""), 0, NULL);
    img_json_each_member (inputs, name, hash)
        json_array_append_new(
            packages, json_pack("{ss ss sO}", "kind", "recipe", "name", name, "version", hash));
}

gboolean img_command_diff(ImgSession *session, ImgTask *task, json_t *result, GError **error)
{
    const json_t *first = NULL, *second = NULL;
    g_autoptr(json_t) before =
        list_packages(session, task, img_command_argument(session, 0), &first, error);
    g_autoptr(json_t) after =
        before ? list_packages(session, task, img_command_argument(session, 1), &second, error)
               : NULL;
    if (!after)
        return FALSE;
    add_settings(before, first);
    add_settings(after, second);
    json_object_set_new(result, "changes", img_packages_diff(before, after));
    return TRUE;
}
