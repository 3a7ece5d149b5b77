#include "published/awaited.h"

#include "evidence/testimony.h"
#include "published/lacks.h"
#include "published/signer.h"

static gboolean has_testimony(ImgHosts *hosts, ImgTask *task, const ImgPublished *published,
                              const ImgBuild *build, const char *hash)
{
    ImgSubject subject = img_signer_subject(task, published, build->digest);
    g_autoptr(GPtrArray) listed =
        build->digest ? img_lacks_survey(hosts, &subject, NULL, NULL) : NULL;
    return img_testimony_is_listed(listed, hash, img_settings_sign(hosts->workspace->settings));
}

gboolean img_awaited_is_checked(ImgHosts *hosts, ImgTask *task, const ImgPublished *published,
                                const ImgRun *run, const ImgBuild *build)
{
    return has_testimony(hosts, task, published, build, run->gpu_checks);
}

static gboolean has_passed(ImgHosts *hosts, ImgTask *task, const ImgPublished *published,
                           const ImgSpec *spec, const ImgBuild *build, const ImgMachine *machine)
{
    g_autofree char *hash = img_checks_hash_on(hosts->checks_hasher, spec, machine, NULL);
    g_autofree char *mark = img_mark_format(IMG_MARK_MACHINE, build->id, hash);
    if (!img_ledger_has_tag(published->ledger, mark))
        return FALSE;
    return !img_settings_sign(hosts->workspace->settings) ||
           has_testimony(hosts, task, published, build, hash);
}

GPtrArray *img_awaited_machines(ImgHosts *hosts, ImgTask *task, const ImgPublished *published,
                                const ImgSpec *spec, const ImgBuild *build)
{
    GPtrArray *machines = img_hosts_gating(hosts, spec);
    for (guint i = build ? machines->len : 0; i-- > 0;) {
        if (has_passed(hosts, task, published, spec, build, machines->pdata[i]))
            g_ptr_array_remove_index(machines, i);
    }
    return machines;
}
