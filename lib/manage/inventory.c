#include "manage/inventory.h"

#include "core/text.h"
#include "pipeline/labels.h"
#include "verify/verify.h"

GPtrArray *img_inventory_list(ImgSession *session, ImgTask *task, const char *reference,
                              const ImgLocalImage **image, GError **error)
{
    *image = img_session_pull(session, task, IMG_BUILD_ENGINE, reference, NULL, error);
    if (!*image)
        return NULL;
    ImgEngine *engine = img_session_engine(session, task, IMG_BUILD_ENGINE, error);
    if (!engine)
        return NULL;
    g_autoptr(ImgSpec) any = img_spec_new_blank(session->workspace);
    ImgVerify verify = {
        session->workspace, any, engine, *image, session->owner, .containers = session->containers};
    return img_verify_inventory(task, &verify, error);
}

static GPtrArray *list_with_settings(ImgSession *session, ImgTask *task, const char *reference,
                                     GError **error)
{
    const ImgLocalImage *image = NULL;
    GPtrArray *packages = img_inventory_list(session, task, reference, &image, error);
    if (!packages)
        return NULL;
    img_map_each (image->config.env, variable)
        img_packages_add(packages, "env", variable->key, variable->text, NULL);
    img_map_each (image->config.labels, label) {
        if (img_text_matches("imgctl\\.key|org\\.opencontainers\\.image\\.(base\\..*|revision)",
                             label->key))
            img_packages_add(packages, "label", label->key, label->text, NULL);
    }
    g_autoptr(ImgMap) inputs =
        img_labels_read_inputs(img_map_get(image->config.labels, IMG_LABEL_INPUTS));
    img_map_each (inputs, input)
        img_packages_add(packages, "recipe", input->key, input->text, NULL);
    return packages;
}

GPtrArray *img_inventory_diff(ImgSession *session, ImgTask *task, const char *first,
                              const char *second, GError **error)
{
    g_autoptr(GPtrArray) before = list_with_settings(session, task, first, error);
    if (!before)
        return NULL;
    g_autoptr(GPtrArray) after = list_with_settings(session, task, second, error);
    if (!after)
        return NULL;
    return img_packages_diff(before, after);
}
