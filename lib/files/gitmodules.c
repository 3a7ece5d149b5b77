#include "files/gitmodules.h"

#include "core/text.h"
#include "files/libgit.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_config, git_config_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_config_iterator, git_config_iterator_free)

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
        ImgSubmodule *submodule = g_new(ImgSubmodule, 1);
        *submodule = (ImgSubmodule){g_strdup(name[0]), g_strdup(url.ptr)};
        return submodule;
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
