#include "verify/hash.h"

#include "core/canonical.h"
#include "core/digest.h"
#include "core/text.h"
#include "spec/toolkit.h"
#include "task/mutex.h"
#include "verify/comments.h"
#include "verify/probe.h"
#include "verify/suite.h"

struct ImgChecksHasher {
    const ImgWorkspace *workspace;
    gboolean gpu_off;
    ImgMutex mutex;
    char *common_files; /* Canonical text. */
    ImgMap *known;      /* All that decides a check's canonical text -> that text. */
};

/* A user's `checks` may be in any language, and read any file, so every byte of those counts. */
static ImgMap *identify(const ImgFileSet *files)
{
    ImgMap *ids = img_fileset_ids(files);
    g_autoptr(ImgList) paths = img_map_keys(ids);
    img_list_each (paths, path) {
        const char *text = img_fileset_get(files, path)->text;
        if (!text || g_str_has_prefix(path, IMG_CHECKS_FOLDER "/custom/"))
            continue;
        g_autofree char *code = img_comments_remove(path, text);
        img_map_put(ids, path, img_digest_of(code, strlen(code)));
    }
    return ids;
}

ImgChecksHasher *img_checks_hasher_new(const ImgWorkspace *workspace, gboolean gpu_off)
{
    g_autoptr(ImgFileSet) common = img_suite_common_files(workspace);
    g_autoptr(ImgMap) ids = identify(common);
    return img_new(ImgChecksHasher, workspace, gpu_off, .common_files = img_canonical("%m", ids),
                   .known = img_map_new());
}

void img_checks_hasher_free(ImgChecksHasher *hasher)
{
    g_free(hasher->common_files);
    img_map_free(hasher->known);
    g_free(hasher);
}

static char *write_check(const ImgWorkspace *workspace, const ImgCheck *check, GError **error)
{
    g_autoptr(ImgFileSet) files = img_fileset_new();
    if (!img_suite_add_own_files(files, workspace, check, error))
        return NULL;
    g_autoptr(ImgMap) ids = identify(files);
    return img_canonical("{?'after':%s,?'custom':%r,'files':%m,'gpu':%b,'id':%s,'kind':%s,?'script'"
                         ":%s,'seconds':%i,?'want':%s}",
                         check->after, check->own ? check->own->as_written : NULL, ids, check->gpu,
                         check->id, check->kind, check->script, check->seconds, check->want);
}

/* Thousands of images have the same few of our checks. A user's is read from disk each time. */
static char *describe_check(ImgChecksHasher *hasher, const ImgCheck *check, GError **error)
{
    if (check->own || check->packages_of)
        return write_check(hasher->workspace, check, error);
    g_autofree char *name =
        g_strjoin(" ", check->id, check->kind, check->gpu ? "gpu" : "", check->want, NULL);
    IMG_LOCKED(&hasher->mutex);
    if (!img_map_get(hasher->known, name))
        img_map_put(hasher->known, name, write_check(hasher->workspace, check, error));
    return g_strdup(img_map_get(hasher->known, name));
}

static gboolean needs_fleet(const ImgWorkspace *workspace, const ImgCheck *check)
{
    img_foreach (const ImgCheckRow *, row, workspace->tables->checks) {
        if (img_text_is(row->id, check->id))
            return img_text_is(row->needs, "fleet");
    }
    return FALSE;
}

static char *write_fleet(const ImgSpec *spec)
{
    g_autoptr(ImgList) machines = img_list_new();
    img_foreach (const ImgMachine *, machine, spec->fleet)
        img_list_add(machines, machine->as_written);
    g_autofree char *joined = img_list_join(machines, ",");
    return g_strconcat("[", joined, "]", NULL);
}

static void hash_into(char *hash, const ImgChecksHasher *hasher, const ImgSpec *spec,
                      const GPtrArray *described, gboolean uses_gpu, const char *of_parent)
{
    g_autofree char *checks = img_list_join(described, ",");
    g_autofree char *fleet = uses_gpu ? write_fleet(spec) : NULL;
    g_autoptr(GPtrArray) pieces = img_pieces_promised(hasher->workspace, spec);
    g_autoptr(ImgList) promised = img_list_new();
    img_foreach (const ImgCudaPiece *, piece, pieces)
        g_ptr_array_add(promised,
                        img_canonical("[%s,%s,%s]", piece->program, piece->library, piece->header));
    g_autofree char *digits =
        img_canonical_hash(IMG_CHECKS_HASH_LENGTH, "[[%r],%s,%r,%m,%r,%b,%l,?%s]", checks,
                           img_probe_hash(), hasher->common_files, spec->entry->waive, fleet,
                           uses_gpu && hasher->gpu_off, promised, img_text_or(of_parent, NULL));
    g_strlcpy(hash, digits, IMG_CHECKS_HASH_LENGTH + 1);
}

char *img_checks_hash_on(ImgChecksHasher *hasher, const ImgSpec *spec, const ImgMachine *machine,
                         GError **error)
{
    g_autoptr(GPtrArray) checks = img_suite_list(hasher->workspace, spec, error);
    if (!checks)
        return NULL;
    g_autoptr(ImgList) described = img_list_new();
    img_foreach (const ImgCheck *, check, checks) {
        char *text = check->gpu ? describe_check(hasher, check, error) : NULL;
        if (check->gpu && !text)
            return NULL;
        if (text)
            g_ptr_array_add(described, text);
    }
    return img_canonical_hash(IMG_CHECKS_HASH_LENGTH, "[%l,%s,%r,%m,[%s,%s,%s,%s,%b]]", described,
                              img_probe_hash(), hasher->common_files, spec->entry->waive,
                              machine->name, machine->arch, machine->driver,
                              IMG_GPU_ROUTES[machine->attach], machine->compat);
}

/* A child fails with its parent, so its marks must count under no other checks of the parent's. */
gboolean img_checks_hash(ImgChecksHasher *hasher, const ImgSpec *spec, ImgRun *run, GError **error)
{
    ImgRun parent = {0};
    if (spec->parent && !img_checks_hash(hasher, spec->parent, &parent, error))
        return FALSE;
    g_autoptr(GPtrArray) checks = img_suite_list(hasher->workspace, spec, error);
    if (!checks)
        return FALSE;

    g_autoptr(ImgList) with_gpu = img_list_new();
    g_autoptr(GPtrArray) without_gpu = g_ptr_array_new();
    img_foreach (const ImgCheck *, check, checks) {
        char *described = describe_check(hasher, check, error);
        if (!described)
            return FALSE;
        g_ptr_array_add(with_gpu, described);
        /* Whether the fleet is empty must not matter where the fleet does not. */
        if (!needs_fleet(hasher->workspace, check))
            g_ptr_array_add(without_gpu, described);
    }
    hash_into(run->gpu_checks, hasher, spec, with_gpu, TRUE, parent.gpu_checks);
    if (run->needs_gpu)
        img_run_need_gpu(run);
    else
        hash_into(run->checks, hasher, spec, without_gpu, FALSE, parent.checks);
    return TRUE;
}
