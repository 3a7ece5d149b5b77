#include "verify/uses.h"

#include "core/text.h"

enum { NAMED_LIMIT = 4 };

#define START "start the image"

void img_baseline_free(ImgBaseline *baseline)
{
    if (!baseline)
        return;
    g_free(baseline->origin);
    img_map_free(baseline->worked);
    g_free(baseline->why_unknown);
    g_free(baseline);
}

ImgList *img_uses_working(const ImgReport *report)
{
    ImgList *working = img_list_new();
    img_map_each (report->uses, use)
        img_list_add(working, *use->text ? NULL : use->key);
    return working;
}

guint img_uses_compare(const ImgBaseline *baseline, const char *id, const ImgReport *report,
                       ImgReport *regressions)
{
    guint count = 0;
    img_list_each (img_map_find(baseline->worked, id), use) {
        const char *error = img_map_get(report->uses, use);
        count += error != NULL;
        if (!img_text_or(error, NULL))
            continue;
        g_autofree char *found = g_strdup_printf("`%s` worked in %s, and no longer does (%s): %s",
                                                 use, baseline->origin, id, error);
        img_report_add(
            regressions, IMG_CHECK_FAILED, found, NULL, "jobs that ran before, and now fail",
            "see what changed with `imgctl diff`; if that is meant, waive this check for "
            "one build");
    }
    return count;
}

static gboolean works(const ImgReport *report, const char *use)
{
    return report && img_text_is(img_map_get(report->uses, use), "");
}

/* A bare uid does not even see some of what the image's user does. */
static void align(const ImgUsualStart *usual, gboolean is_bare, ImgReport *report)
{
    g_autoptr(ImgList) tried = img_map_keys(report->uses);
    img_list_each (tried, use) {
        gboolean is_start = img_text_is(use, START);
        if (is_start ? usual->entrypoint && !works(usual->entrypoint, use)
                     : !works(usual->repeated, use))
            img_map_remove(report->uses, use);
    }
    g_autoptr(ImgList) offered = is_bare ? img_uses_working(usual->repeated) : NULL;
    img_list_each (offered, use) {
        if (!img_map_get(report->uses, use))
            img_map_set(report->uses, use, "it is not found");
    }
}

/* Under a bare uid imgctl answers for the programs and libraries that it installs. Where a package
 * or an entrypoint wants to write is their own affair. */
static gboolean is_fault(const ImgUsualStart *usual, gboolean is_bare, const ImgReport *report,
                         const ImgPair *use)
{
    if (usual->is_ours && (!is_bare || img_text_matches("(run|open) .*", use->key)))
        return TRUE;
    if (img_map_get(report->facts, "may-write") &&
        (img_text_is(use->key, START) || strstr(use->text, "Read-only")))
        return FALSE;
    return img_map_get(report->facts, "meant") != NULL;
}

static void add_finding(ImgReport *report, ImgCheckStatus status, gboolean is_bare, ImgList *lost)
{
    if (lost->len == 0)
        return;
    guint count = lost->len;
    if (count > NAMED_LIMIT) {
        g_ptr_array_set_size(lost, NAMED_LIMIT);
        img_list_addf(lost, "and %u more", count - NAMED_LIMIT);
    }
    const char *meant = status == IMG_CHECK_FAILED ? img_map_get(report->facts, "meant") : NULL;
    g_autofree char *all = img_list_join(lost, "; ");
    g_autofree char *found = g_strdup_printf(
        "%s%s%s, these fail: %s",
        is_bare ? "as uid " IMG_BARE_UID " on a read-only root" : "in a login shell",
        meant ? ", which the image is meant for since " : "", meant ? meant : "", all);
    if (is_bare)
        img_report_add(report, status, found, NULL,
                       "the same under Apptainer, or in a pod with runAsUser",
                       "let any user read what is installed, and point caches at /tmp");
    else
        img_report_add(report, status, found, "/etc/profile.d",
                       "the same through ssh, Slurm or `bash -l`",
                       "export the image's PATH and other variables in a file of /etc/profile.d");
}

void img_uses_judge_start(const ImgUsualStart *usual, const char *id, ImgReport *report)
{
    gboolean is_bare = img_text_is(id, IMG_BARE_CHECK);
    align(usual, is_bare, report);
    g_autoptr(ImgList) faults = img_list_new(), doubts = img_list_new();
    img_map_each (report->uses, use) {
        if (*use->text)
            img_list_addf(is_fault(usual, is_bare, report, use) ? faults : doubts, "%s (%s)",
                          use->key, use->text);
    }
    add_finding(report, IMG_CHECK_FAILED, is_bare, faults);
    add_finding(report, IMG_CHECK_WARNED, is_bare, doubts);
}
