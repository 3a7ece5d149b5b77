#include "files/libgit.h"

#include "core/text.h"
#include "files/authorities.h"

#include <pthread.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_config, git_config_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_config_iterator, git_config_iterator_free)

#define LIBRARY_VERSION (LIBGIT2_VER_MAJOR * 10000 + LIBGIT2_VER_MINOR * 100 + LIBGIT2_VER_REVISION)

static void start(void)
{
    git_libgit2_init();
    /* A daemon's user seldom owns the workspace. Git minds that because a repository's config can
     * name programs to run, and libgit2 runs none. It has minded since 1.3.1 and 1.4.3. */
#if LIBRARY_VERSION >= 10403 || (LIBRARY_VERSION >= 10301 && LIBRARY_VERSION < 10400)
    git_libgit2_opts(GIT_OPT_SET_OWNER_VALIDATION, 0);
#endif
}

static void start_once(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
}

static void trust_authorities(void)
{
    start_once();
    g_autoptr(ImgAuthorities) authorities = img_authorities_open(NULL);
    if (authorities->path)
        git_libgit2_opts(GIT_OPT_SET_SSL_CERT_LOCATIONS, authorities->path, NULL);
}

void img_libgit_start_network(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, trust_authorities);
}

gboolean img_libgit_ok(int code, const char *what, GError **error)
{
    if (code >= 0)
        return TRUE;
    const git_error *cause = git_error_last();
    return img_fail(error, IMG_ERROR_INVALID, "git: %s: %s", what,
                    cause ? cause->message : "failed");
}

git_repository *img_libgit_open(const char *folder, GError **error)
{
    start_once();
    git_repository *repository = NULL;
    img_libgit_ok(git_repository_open_ext(&repository, folder, 0, NULL), folder, error);
    return repository;
}

git_commit *img_libgit_commit(git_repository *repository, const char *revision, GError **error)
{
    g_autoptr(git_object) named = NULL;
    git_object *commit = NULL;
    if (img_libgit_ok(git_revparse_single(&named, repository, revision), revision, error))
        img_libgit_ok(git_object_peel(&commit, named, GIT_OBJECT_COMMIT), revision, error);
    return (git_commit *)commit;
}

const char *img_libgit_top(git_repository *repository)
{
    const char *work_tree = git_repository_workdir(repository);
    return work_tree ? work_tree : git_repository_path(repository);
}

ImgSubmodule *img_gitmodules_find(const char *file, const char *path)
{
    g_autoptr(git_config) config = NULL;
    g_autoptr(git_config_iterator) entries = NULL;
    if (git_config_open_ondisk(&config, file) != 0 ||
        git_config_iterator_new(&entries, config) != 0)
        return NULL;
    for (git_config_entry *entry; git_config_next(&entry, entries) == 0;) {
        g_auto(GStrv) name = img_text_capture("submodule\\.(.+)\\.path", entry->name);
        /* The name becomes part of a path. */
        if (!name || !img_text_is(entry->value, path) ||
            img_text_matches("(.*/)?\\.\\.(/.*)?", name[0]))
            continue;
        g_autofree char *key = g_strconcat("submodule.", name[0], ".url", NULL);
        g_auto(git_buf) url = {0};
        if (git_config_get_string_buf(&url, config, key) != 0)
            return NULL;
        return img_new(ImgSubmodule, g_strdup(name[0]), g_strdup(url.ptr));
    }
    return NULL;
}

void img_submodule_free(ImgSubmodule *submodule)
{
    if (!submodule)
        return;
    g_free(submodule->name);
    g_free(submodule->url);
    g_free(submodule);
}
