#include "lock/news.h"

#include "core/text.h"
#include "core/version.h"
#include "lock/draft.h"
#include "spec/lineage.h"

enum { MISFITS_TOLD = 3 };

static void misfit_free(ImgMisfit *misfit)
{
    g_free(misfit->name);
    g_free(misfit->reason);
    g_free(misfit);
}

static void news_free(ImgNews *news)
{
    g_free(news->from);
    g_free(news->to);
    img_array_free(news->images);
    g_free(news->command);
    img_array_free(news->misfits);
    g_free(news);
}

/* Notes the newest of @offers that is a release of @within, if that is newer than @from as far as
 * it is written. */
static void add_newest(ImgMap *all, const ImgSpec *spec, const char *component, const char *from,
                       const ImgList *offers, const char *within)
{
    const char *newest = from;
    img_list_each (offers, offer) {
        if ((!within || img_version_matches(within, offer)) &&
            img_version_compare(offer, newest) > 0)
            newest = offer;
    }
    g_autofree char *to = img_version_cut(newest, img_version_length(from));
    if (img_version_compare_written(to, from) <= 0)
        return;
    g_autofree char *key = g_strjoin(" ", component, from, to, NULL);
    if (!img_map_find(all, key))
        img_map_put(all, key,
                    img_new(ImgNews, component, g_strdup(from), g_strdup(to), img_list_new(),
                            .misfits = img_array_new(misfit_free)));
    img_list_add_once(((ImgNews *)img_map_find(all, key))->images, spec->name);
}

/* CUDA that is installed on a plain base can be any that the tables know. */
static void look_at_cuda(ImgHosts *hosts, ImgTask *task, const ImgSpec *spec, ImgMap *all)
{
    g_autoptr(ImgList) offers = img_spec_has_cuda_base(spec)
                                    ? img_resolver_list_cudas(hosts->resolver, task, spec)
                                    : img_list_new();
    img_foreach (const ImgCudaRelease *, release,
                 spec->own_cuda ? hosts->workspace->tables->cudas : NULL)
        img_list_add(offers, release->cuda);
    g_autofree char *minor = img_version_cut(img_spec_version(spec, "cuda"), 2),
                    *major = img_version_cut(minor, 1);
    add_newest(all, spec, "cuda", minor, offers, major);
    add_newest(all, spec, "cuda", minor, offers, NULL);
}

static void look_at_cudnn(ImgHosts *hosts, ImgTask *task, const ImgSpec *spec, ImgMap *all)
{
    g_autoptr(ImgList) offers = img_spec_has_cuda_base(spec)
                                    ? img_resolver_list_cudnns(hosts->resolver, task, spec)
                                    : img_list_new();
    const ImgComponent *component = img_map_find(hosts->workspace->components, "cudnn");
    img_foreach (const ImgDownload *, row, component ? component->downloads : NULL) {
        if ((!row->arch || img_text_is(row->arch, spec->arch)) &&
            (!row->cuda ||
             img_version_compare_written(row->cuda, img_spec_version(spec, "cuda")) == 0))
            img_list_add(offers, row->version);
    }
    add_newest(all, spec, "cudnn", img_spec_version(spec, "cudnn"), offers, NULL);
}

static void add_misfits(const ImgNews *news, const ImgDraft *draft)
{
    img_foreach (const ImgBumpedImage *, image, draft->images) {
        img_foreach (const ImgProblem *, problem, image->problems) {
            if (problem->severity == IMG_PROBLEM_ERROR || img_text_is(problem->rule, "old-version"))
                g_ptr_array_add(news->misfits,
                                img_new(ImgMisfit, g_strdup(img_text_or(image->was, image->name)),
                                        g_strdup(problem->message)));
        }
    }
}

/* The command names its images only if others have that version too. */
static void try_bump(const ImgWorkspace *workspace, ImgNews *news)
{
    ImgVersionChange change = {news->component, news->from, news->to, NULL};
    g_auto(ImgDraft) whole = {0}, part = {0};
    gboolean is_for_all = img_draft_make(workspace, &change, &whole, NULL);
    g_autoptr(ImgList) family = img_lineage_with_descendants(workspace->catalog, news->images);
    img_foreach (const ImgBumpedImage *, image, whole.images)
        is_for_all &= img_list_has(family, image->was);
    change.names = is_for_all ? NULL : news->images;
    if (!is_for_all && !img_draft_make(workspace, &change, &part, NULL))
        return;
    add_misfits(news, is_for_all ? &whole : &part);
    g_autoptr(ImgList) words = img_list_of("imgctl", "bump", news->component, news->from, news->to);
    img_list_extend(words, change.names);
    news->command = img_list_for_shell(words);
}

GPtrArray *img_news_find(ImgHosts *hosts, ImgTask *task, const ImgList *names)
{
    g_autoptr(ImgMap) all = img_map_new_of(NULL);
    img_list_each (names, name) {
        g_autoptr(ImgSpec) spec = img_spec_new(hosts->workspace, name);
        if (!spec->system || spec->entry->dockerfile ||
            !img_text_or(img_spec_version(spec, "cuda"), NULL))
            continue;
        if (!img_lineage_has(spec, "cuda"))
            look_at_cuda(hosts, task, spec, all);
        if (img_text_or(img_spec_version(spec, "cudnn"), NULL) && !img_lineage_has(spec, "cudnn"))
            look_at_cudnn(hosts, task, spec, all);
    }
    GPtrArray *found = img_array_new(news_free);
    g_autoptr(GPtrArray) sorted = img_map_sorted(all);
    img_foreach (const ImgPair *, pair, sorted) {
        try_bump(hosts->workspace, pair->item);
        g_ptr_array_add(found, pair->item);
    }
    return found;
}

char *img_news_headline(const ImgNews *news)
{
    return g_strdup_printf("%s %s is newer than %s",
                           img_text_is(news->component, "cuda") ? "CUDA" : "cuDNN", news->to,
                           news->from);
}

char *img_news_tell(const ImgNews *news)
{
    g_autofree char *headline = img_news_headline(news);
    GString *text = g_string_new(headline);
    g_string_append_printf(text, ", which %u image%s", news->images->len,
                           news->images->len == 1 ? " has" : "s have");
    if (news->command)
        g_string_append_printf(text, "; to take it, run: %s", news->command);
    img_foreach (const ImgMisfit *, misfit, news->misfits) {
        if (misfit_index < MISFITS_TOLD)
            g_string_append_printf(text, "; then %s: %s", misfit->name, misfit->reason);
    }
    if (news->misfits->len > MISFITS_TOLD)
        g_string_append_printf(text, "; and %u more", news->misfits->len - MISFITS_TOLD);
    return g_string_free(text, FALSE);
}
