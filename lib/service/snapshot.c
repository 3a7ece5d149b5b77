#include "service/snapshot.h"

#include "config/inputs.h"
#include "core/canonical.h"
#include "core/text.h"
#include "recipe/ignore.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Starts the name of each copy. One without it is of format 1: a plain copy of the workspace. */
#define VERSION "2-"

enum { ATTEMPTS = 3, NAME_DIGITS = 32 };

static gboolean add_input(ImgFileSet *files, const ImgWorkspace *workspace, const ImgInput *input,
                          GError **error)
{
    g_autofree char *top = realpath(workspace->root, NULL);
    g_autofree char *origin = g_canonicalize_filename(input->path, top);
    g_autofree char *real = realpath(origin, NULL);
    if (!real)
        return TRUE; /* The job refuses the images that need it. */
    g_autofree char *place = img_inputs_place(input->path, !img_text_is(real, origin));
    if (!img_fileset_add_path(files, place, real, error))
        return FALSE;
    if (!g_file_test(real, G_FILE_TEST_IS_DIR))
        return TRUE;
    g_autoptr(ImgIgnore) ignore =
        input->dockerfile ? img_ignore_load(workspace, input->dockerfile, input->path, NULL) : NULL;
    g_autoptr(ImgFileSet) inner = img_fileset_new();
    if (!img_workspace_add_folder(workspace, inner, input->path, ignore ? img_ignore_filter : NULL,
                                  ignore, error))
        return FALSE;
    img_fileset_add_under(files, place, inner);
    return TRUE;
}

/* All that builds read, by its place in a copy. */
static ImgFileSet *gather_files(const char *home, char **commit, GError **error)
{
    static const char *const own[] = {IMG_CATALOG_PATH, IMG_LOCK_PATH};
    g_autoptr(ImgWorkspace) workspace = img_workspace_open(home, NULL, error);
    if (!workspace)
        return NULL;
    g_autoptr(ImgFileSet) files = img_fileset_new();
    img_fileset_add_under(files, IMG_COPY_OWN, workspace->own_files);
    for (gsize i = 0; i < G_N_ELEMENTS(own); i++) {
        g_autofree char *origin = g_build_filename(home, own[i], NULL);
        g_autofree char *place = g_build_filename(IMG_COPY_OWN, own[i], NULL);
        if (g_file_test(origin, G_FILE_TEST_EXISTS) &&
            !img_fileset_add_sources(files, place, origin, error))
            return NULL;
    }
    g_autoptr(GPtrArray) inputs = img_workspace_inputs(workspace);
    for (guint i = 0; i < inputs->len; i++) {
        if (!add_input(files, workspace, inputs->pdata[i], error))
            return NULL;
    }
    if (commit)
        *commit = g_strdup(workspace->commit);
    return g_steal_pointer(&files);
}

static char *name_of(const ImgFileSet *files)
{
    g_autoptr(ImgMap) ids = img_fileset_ids(files);
    g_autofree char *hash = img_canonical_hash(NAME_DIGITS, "%m", ids);
    return g_strconcat(VERSION, hash, NULL);
}

/* Each file is checked as it is copied. A second look finds those that came or went meanwhile. */
static gboolean fill(const char *home, const ImgFileSet *files, const char *name,
                     const ImgLease *partial, GError **error)
{
    if (!img_fileset_write(files, partial->path, error))
        return FALSE;
    g_autoptr(ImgFileSet) again = gather_files(home, NULL, error);
    if (!again)
        return FALSE;
    g_autofree char *name_now = name_of(again);
    if (!img_text_is(name, name_now))
        return img_fail(error, IMG_ERROR_INVALID,
                        "the workspace changed while it was being copied; run it again");
    syncfs(partial->fd); /* A job that has been accepted must outlast a power cut. */
    return TRUE;
}

static ImgLease *make_copy(const char *home, const ImgFileSet *files, const char *name,
                           const char *folder, GError **error)
{
    g_autofree char *prefix = g_strconcat(folder, ".", NULL);
    g_autoptr(ImgLease) partial = img_lease_new(prefix, error);
    if (!partial)
        return NULL;
    gboolean filled = fill(home, files, name, partial, error);
    /* If another request has made the same copy meanwhile, that one serves. */
    if (!filled || rename(partial->path, folder) != 0)
        img_lease_discard(partial);
    if (!filled)
        return NULL;
    ImgLease *lease = img_lease_join(folder);
    if (!lease)
        img_disk_fail(error, "write", folder);
    return lease;
}

static ImgSnapshot *try_to_take(const ImgService *service, const char *home, GError **error)
{
    g_autoptr(ImgSnapshot) snapshot = g_new0(ImgSnapshot, 1);
    g_autoptr(ImgFileSet) files = gather_files(home, &snapshot->commit, error);
    if (!files)
        return NULL;
    snapshot->name = name_of(files);
    g_autofree char *folder = img_service_path(service, "snapshots/%s", snapshot->name);
    snapshot->lease = img_lease_join(folder);
    if (!snapshot->lease)
        snapshot->lease = make_copy(home, files, snapshot->name, folder, error);
    if (!snapshot->lease)
        return NULL;
    futimens(snapshot->lease->fd, NULL); /* When the workspace was last seen like this. */
    return g_steal_pointer(&snapshot);
}

ImgSnapshot *img_snapshot_take(const ImgService *service, GError **error)
{
    for (int attempt = 1;; attempt++) {
        ImgSnapshot *snapshot =
            try_to_take(service, service->home, attempt == ATTEMPTS ? error : NULL);
        if (snapshot || attempt == ATTEMPTS)
            return snapshot;
    }
}

void img_snapshot_free(ImgSnapshot *snapshot)
{
    if (!snapshot)
        return;
    img_lease_free(snapshot->lease);
    g_free(snapshot->name);
    g_free(snapshot->commit);
    g_free(snapshot);
}

static ImgFilterChoice take_all(G_GNUC_UNUSED const char *path, G_GNUC_UNUSED void *data)
{
    return IMG_FILTER_TAKE;
}

gboolean img_snapshot_verify(const ImgService *service, const char *name, GError **error)
{
    g_autofree char *folder = img_service_path(service, "snapshots/%s", name);
    g_autoptr(ImgFileSet) files = img_fileset_new();
    img_fileset_add_folder(files, folder, take_all, NULL, NULL);
    g_autofree char *actual = name_of(files);
    if (img_text_is(actual, name))
        return TRUE;
    g_autoptr(ImgLease) damaged = img_lease_join(folder);
    if (damaged)
        img_lease_discard(damaged);
    return img_fail(error, IMG_ERROR_UNAVAILABLE,
                    "the job's copy of the workspace, %s, has been damaged; run it again", folder);
}

static gboolean is_needed(ImgService *service, const char *name)
{
    IMG_LOCKED(&service->mutex);
    gint64 users = img_db_number(
        service->db,
        "SELECT count(*) FROM jobs WHERE state IN ('queued', 'running') AND snapshot = ?1",
        json_pack("[o]", img_json_string(name)), NULL);
    return users != 0 || img_text_is(name, service->good_snapshot);
}

void img_snapshot_tidy(ImgService *service)
{
    g_autofree char *folder = img_service_path(service, "snapshots");
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        if (is_needed(service, name))
            continue;
        /* A job may have been added, and its lease given up, since that look. */
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_autoptr(ImgLease) unused = img_lease_seize(path);
        if (unused && !is_needed(service, name))
            img_lease_discard(unused);
    }
}

/* Until the names are changed the old copy stays in use, so this may be cut short anywhere. */
static gboolean migrate(ImgService *service, const char *name, GError **error)
{
    g_autofree char *folder = img_service_path(service, "snapshots/%s", name);
    g_autoptr(GError) cause = NULL;
    g_autoptr(ImgSnapshot) snapshot = try_to_take(service, folder, &cause);
    /* A copy that is no workspace fails its own jobs, and need not keep the others from running. */
    if (!snapshot)
        return img_error_status(cause) == IMG_STATUS_WRONG || img_pass_on(error, cause);
    if (!img_db_run(service->db, "UPDATE jobs SET snapshot = ?2 WHERE snapshot = ?1",
                    json_pack("[os]", img_json_string(name), snapshot->name), error))
        return FALSE;
    g_autofree char *record = img_service_path(service, "last-good"), *last_good = NULL;
    g_file_get_contents(record, &last_good, NULL, NULL);
    if (img_text_is(last_good, name) && !img_disk_write(record, snapshot->name, -1, error))
        return FALSE;
    img_disk_remove(folder);
    return TRUE;
}

gboolean img_snapshot_migrate(ImgService *service, GError **error)
{
    g_autofree char *folder = img_service_path(service, "snapshots");
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        if (img_text_matches("[0-9a-f]+", name) && !migrate(service, name, error))
            return FALSE;
    }
    return TRUE;
}
