#include "lock/draft.h"

#include "config/carve.h"
#include "config/leftovers.h"
#include "core/text.h"
#include "spec/lineage.h"

static void image_free(ImgBumpedImage *image)
{
    g_free(image->name);
    g_free(image->was);
    img_array_free(image->problems);
    g_clear_error(&image->error);
    g_free(image->base);
    g_clear_error(&image->lock_error);
    g_free(image);
}

static void forget_result(ImgDraft *draft)
{
    g_clear_pointer(&draft->after, g_free);
    g_clear_pointer(&draft->edits, img_array_free);
    g_clear_pointer(&draft->images, img_array_free);
    g_clear_pointer(&draft->workspace, img_workspace_free);
}

void img_draft_clear(ImgDraft *draft)
{
    g_free(draft->before);
    forget_result(draft);
}

static void warn_of_leftovers(const ImgWorkspace *after, const ImgSpec *spec,
                              const ImgVersionChange *change, GPtrArray *problems)
{
    const char *component = img_rewrite_component(after, change->field);
    g_autoptr(ImgList) leftovers =
        img_leftovers_find(after, spec->name, component, change->from, change->to);
    img_list_each (leftovers, leftover)
        img_problems_add(problems, spec->entry, IMG_PROBLEM_WARNING, "old-version",
                         "this seems to be for %s %s, and stays until you change it: %s", component,
                         change->from, leftover);
}

static GPtrArray *find_touched(const ImgWorkspace *before, const ImgWorkspace *after,
                               const ImgVersionChange *change)
{
    GPtrArray *images = img_array_new(image_free);
    img_list_each (after->catalog->names, name) {
        const char *was = img_at(before->catalog->names, name_index);
        g_autoptr(ImgSpec) old = img_spec_new(before, was ? was : ""),
                           now = img_spec_new(after, name);
        gboolean breaks = img_spec_accept(old, NULL) && !img_spec_accept(now, NULL);
        if (img_text_is(was, name) && img_map_equal(old->versions, now->versions) && !breaks)
            continue;
        ImgBumpedImage *image = img_new(ImgBumpedImage, g_strdup(name), g_strdup(was),
                                        .problems = img_problems_copy(now->problems));
        warn_of_leftovers(after, now, change, image->problems);
        img_spec_accept(now, &image->error);
        g_ptr_array_add(images, image);
    }
    return images;
}

static gboolean rewrite(const ImgWorkspace *workspace, const char *text,
                        const ImgVersionChange *change, ImgDraft *draft, GError **error)
{
    draft->after = img_rewrite_catalog(workspace, text, change, draft->edits, error);
    if (!draft->after)
        return FALSE;
    draft->workspace = img_workspace_open_edited(workspace->home, draft->after, error);
    if (!draft->workspace) {
        g_prefix_error(error, "nothing was changed, since the result would be wrong: ");
        return FALSE;
    }
    draft->images = find_touched(workspace, draft->workspace, change);
    return TRUE;
}

/* Borrowed: an image that the draft touches, and that is not among @names; or NULL. */
static const char *find_stranger(const ImgDraft *draft, const ImgList *names)
{
    img_foreach (const ImgBumpedImage *, image, names ? draft->images : NULL) {
        if (!img_list_has(names, image->was))
            return img_text_or(image->was, image->name);
    }
    return NULL;
}

/* Those of @names that share an item of `images` with a touched image that is not among them. */
static ImgList *list_to_carve(const ImgCatalog *catalog, const ImgDraft *draft,
                              const ImgList *names)
{
    g_autoptr(GHashTable) shared = g_hash_table_new(NULL, NULL);
    img_foreach (const ImgBumpedImage *, image, draft->images) {
        if (!img_list_has(names, image->was))
            g_hash_table_add(shared, img_map_find(catalog->origins, image->was));
    }
    ImgList *chosen = img_list_new();
    img_foreach (const ImgBumpedImage *, image, draft->images) {
        if (img_list_has(names, image->was) &&
            g_hash_table_contains(shared, img_map_find(catalog->origins, image->was)))
            img_list_add(chosen, image->was);
    }
    return chosen;
}

static gboolean says_the_same(const ImgCatalog *one, const ImgCatalog *other)
{
    img_list_each (one->names, name) {
        g_autofree char *before = img_catalog_excerpt(one, name),
                        *after = img_catalog_excerpt(other, name);
        if (!img_text_is(before, after))
            return FALSE;
    }
    return one->names->len == other->names->len;
}

/* Leaves the draft as it is where the matrix cannot be parted. */
static gboolean rewrite_apart(const ImgWorkspace *workspace, const ImgVersionChange *change,
                              ImgDraft *draft, GError **error)
{
    g_autoptr(ImgList) names = list_to_carve(workspace->catalog, draft, change->names);
    g_autoptr(GPtrArray) edits = img_array_new(img_edit_free);
    g_autofree char *text = img_carve_catalog(workspace->catalog, draft->before, names, edits);
    g_autoptr(ImgWorkspace) carved = img_workspace_open_edited(workspace->home, text, NULL);
    if (!carved || !says_the_same(workspace->catalog, carved->catalog))
        return TRUE;
    forget_result(draft);
    draft->edits = g_steal_pointer(&edits);
    return rewrite(carved, text, change, draft, error);
}

static ImgList *choose(const ImgWorkspace *workspace, const ImgVersionChange *change,
                       GError **error)
{
    g_autoptr(ImgList) names = img_catalog_select(workspace->catalog, change->names, error);
    if (!names)
        return NULL;
    g_autoptr(ImgList) all = img_lineage_with_descendants(workspace->catalog, names);
    const char *component = img_rewrite_component(workspace, change->field);
    img_list_each (component ? names : NULL, name) {
        if (!img_catalog_require(workspace->catalog, name, error))
            return NULL;
        g_autoptr(ImgSpec) spec = img_spec_new(workspace, name);
        if (spec->parent && !img_list_has(all, spec->parent->name) &&
            (img_text_is(component, "os") || img_lineage_has(spec, component)))
            return img_fail_null(error, IMG_ERROR_INVALID,
                                 "%s has its %s from %s, so name that, and it goes along", name,
                                 component, spec->parent->name);
    }
    return g_steal_pointer(&all);
}

gboolean img_draft_make(const ImgWorkspace *workspace, const ImgVersionChange *change,
                        ImgDraft *draft, GError **error)
{
    if (!workspace->home)
        return img_fail(error, IMG_ERROR_INVALID,
                        "there is no workspace here; start one with 'imgctl init'");
    g_autoptr(ImgList) names = NULL;
    if (img_count(change->names) > 0 && !(names = choose(workspace, change, error)))
        return FALSE;
    ImgVersionChange chosen = {change->field, change->from, change->to, names};
    g_autofree char *path = g_build_filename(workspace->root, IMG_CATALOG_PATH, NULL);
    if (!g_file_get_contents(path, &draft->before, NULL, error))
        return FALSE;
    draft->edits = img_array_new(img_edit_free);
    if (!rewrite(workspace, draft->before, &chosen, draft, error))
        return FALSE;
    if (find_stranger(draft, names) && !rewrite_apart(workspace, &chosen, draft, error))
        return FALSE;
    if (!find_stranger(draft, names))
        return TRUE;
    g_set_error(error, IMG_ERROR, IMG_ERROR_INVALID,
                "nothing was changed, since %s would change too; give the images that are to go "
                "first entries of their own, with no anchor, or name that one as well",
                find_stranger(draft, names));
    forget_result(draft);
    return FALSE;
}
