#include "lock/mending.h"

#include "core/order.h"
#include "core/text.h"
#include "lock/solve.h"

typedef struct {
    const ImgMending *mending;
    GPtrArray *met; /* Of ImgMend: those that @best was solved for. */
    ImgLockEntry *best;
} Search;

static ImgLockEntry *solve(const ImgMending *mending, const GPtrArray *some, const GPtrArray *more,
                           GError **error)
{
    g_autoptr(GPtrArray) aims = img_array_new(g_free);
    img_foreach (const ImgMend *, mend, some)
        img_mend_add_aims(mend, aims);
    img_foreach (const ImgMend *, mend, more)
        img_mend_add_aims(mend, aims);
    const ImgTrials *trials = mending->trials;
    return img_solve(trials->hosts, trials->task, trials->inputs,
                     &(ImgSolveRequest){trials->spec->id, mending->earlier, mending->earlier,
                                        .dry_run = mending->dry_run, .aims = aims},
                     error);
}

ImgLockEntry *img_mending_solve(const ImgMending *mending, const GPtrArray *chosen, GError **error)
{
    return solve(mending, chosen, mending->stays, error);
}

/* Borrowed: the version in @entry at which it is known to break the image, or NULL. */
static const char *find_broken(const ImgMending *mending, const ImgMend *mend,
                               const ImgLockEntry *entry)
{
    img_foreach (const ImgMember *, member, mend->members) {
        const char *version = img_member_version(member, entry);
        if (!img_text_is(version, member->from) &&
            mending->is_broken(member->kind, member->name, version, mending->data))
            return version;
    }
    return NULL;
}

static gboolean is_exact(const ImgMend *mend)
{
    return img_text_is(mend->sign, IMG_AIM_LEAST) || img_text_is(mend->sign, IMG_AIM_NEXT);
}

/* An exact aim is to mend all that can be, and any other at least something. */
static gboolean is_met(const ImgMend *mend, const ImgList *left, const ImgLockEntry *entry)
{
    if (mend->advisories->len == 0) {
        const ImgMember *member = mend->members->pdata[0];
        return !mend->floor || !img_text_is(img_member_version(member, entry), member->from);
    }
    gboolean has_gained = FALSE;
    img_list_each (mend->advisories, title)
        has_gained |= !img_list_has(left, title);
    return is_exact(mend) ? left->len == 0 : has_gained;
}

static char *tell_why_it_stayed(const ImgMending *mending, const ImgMend *mend)
{
    const ImgMember *member = mend->members->pdata[0];
    const char *wanted = img_text_or(mend->floor, "another version");
    g_autoptr(ImgList) files = img_map_keys(mending->foreign);
    if (files->len == 0 || !img_text_matches("pip|conda", member->kind))
        return g_strdup_printf("%s is not to be had, or it is held where it is", wanted);
    g_autofree char *names = img_list_join(files, " or ");
    return g_strdup_printf("%s holds it where it is, or %s is not to be had", names, wanted);
}

/* The next aim after one that was not met. @conflict may be NULL. */
static void give_way(const ImgMending *mending, ImgMend *mend, const GError *conflict)
{
    g_autofree char *why = conflict ? img_text_remove("\n(?= *\n)", conflict->message) : NULL;
    if (!mend->obstacle && why)
        mend->obstacle = g_strdup_printf("the fix cannot be installed: %s", why);
    else if (!mend->obstacle)
        mend->obstacle = tell_why_it_stayed(mending, mend);
    if (img_text_is(mend->sign, IMG_AIM_LEAST))
        img_text_assign(&mend->floor, mend->floors->pdata[0]);
    if (is_exact(mend))
        mend->sign = img_text_is(mend->sign, IMG_AIM_LEAST) ? ">=" : ">";
    else if (img_text_is(mend->sign, IMG_AIM_OTHER))
        mend->sign = ">"; /* Only now may it be a young one, which could be the next attack. */
    else
        mend->sign = NULL;
}

static void pass_over(ImgMend *mend, const char *broken)
{
    if (img_text_is(mend->floor, broken) && img_text_matches(IMG_AIM_NEXT "|>", mend->sign)) {
        mend->sign = NULL;
        return;
    }
    g_free(mend->obstacle);
    mend->obstacle = g_strdup_printf("%s broke the image, and no newer one can be had", broken);
    img_text_assign(&mend->floor, broken);
    mend->sign = is_exact(mend) ? IMG_AIM_NEXT : ">";
}

/* Has each of @group that @entry does not satisfy give way. Counts those in *@unmet. */
static gboolean review(const Search *search, const GPtrArray *group, const ImgLockEntry *entry,
                       guint *unmet, GError **error)
{
    img_foreach (ImgMend *, mend, group) {
        g_autoptr(ImgList) left = img_mend_list_left(search->mending->auditor, mend, entry, error);
        if (!left)
            return FALSE;
        const char *broken = find_broken(search->mending, mend, entry);
        if (!broken && is_met(mend, left, entry))
            continue;
        if (broken)
            pass_over(mend, broken);
        else
            give_way(search->mending, mend, NULL);
        ++*unmet;
    }
    return TRUE;
}

/* Of ImgMend, borrowed: those from @first to before @end that have an aim. */
static GPtrArray *list_aimed(const GPtrArray *mends, guint first, guint end)
{
    GPtrArray *aimed = g_ptr_array_new();
    for (guint i = first; i < end; i++) {
        if (((const ImgMend *)mends->pdata[i])->sign)
            g_ptr_array_add(aimed, mends->pdata[i]);
    }
    return aimed;
}

/* Mostly all go together at once. Where they conflict, each half has its turn. */
static gboolean meet(Search *search, const GPtrArray *mends, guint first, guint end, GError **error)
{
    for (;;) {
        g_autoptr(GPtrArray) group = list_aimed(mends, first, end);
        if (group->len == 0)
            return TRUE;
        g_autoptr(GError) conflict = NULL;
        g_autoptr(ImgLockEntry) entry = solve(search->mending, search->met, group, &conflict);
        if (!entry && img_error_status(conflict) != IMG_STATUS_WRONG)
            return img_pass_on(error, conflict);
        if (!entry && group->len > 1)
            return meet(search, group, 0, group->len / 2, error) &&
                   meet(search, group, group->len / 2, group->len, error);
        if (!entry) {
            give_way(search->mending, group->pdata[0], conflict);
            continue;
        }
        guint unmet = 0;
        if (!review(search, group, entry, &unmet, error))
            return FALSE;
        if (unmet > 0)
            continue;
        g_ptr_array_extend(search->met, group, NULL, NULL);
        img_lock_entry_free(search->best);
        search->best = g_steal_pointer(&entry);
        return TRUE;
    }
}

/* One that could not mend all has gone to the newest that it may have, which can be more than the
 * advisories that it does mend call for. */
static void step_back(Search *search, ImgMend *mend)
{
    const ImgMember *member = mend->members->pdata[0];
    const char *reached = img_member_version(member, search->best), *floor = NULL;
    img_list_each (member->package ? mend->floors : NULL, each) {
        if (img_order_compare(member->package->kind, each, reached) <= 0)
            floor = each;
    }
    if (!floor || img_text_is(floor, reached) ||
        floor == img_at(mend->floors, mend->floors->len - 1))
        return;
    g_autofree char *lowest = g_steal_pointer(&mend->floor);
    mend->sign = IMG_AIM_LEAST;
    mend->floor = g_strdup(floor);
    g_autoptr(ImgLockEntry) entry = solve(search->mending, search->met, NULL, NULL);
    if (entry && !find_broken(search->mending, mend, entry)) {
        img_lock_entry_free(search->best);
        search->best = g_steal_pointer(&entry);
        return;
    }
    mend->sign = ">=";
    img_text_assign(&mend->floor, lowest);
}

static gboolean is_member(const GPtrArray *mends, const char *step, const ImgPackagePin *pin)
{
    img_foreach (const ImgMend *, mend, mends) {
        img_foreach (const ImgMember *, member, mend->members) {
            if (img_text_is(member->step, step) && img_text_is(member->name, pin->name))
                return TRUE;
        }
    }
    return FALSE;
}

/* pip, uv and conda complain of more packages than are in the way, and all of those are let go. */
static GPtrArray *list_bystanders(const Search *search)
{
    GPtrArray *bystanders = img_array_new(img_mend_free);
    img_map_each (search->mending->earlier->packages, step) {
        const ImgPackageSet *after = img_map_find(search->best->packages, step->key);
        img_foreach (const ImgPackagePin *, pin, ((const ImgPackageSet *)step->item)->pins) {
            const ImgPackagePin *now = img_package_set_find(after, pin);
            if (now && !img_text_is(now->file, pin->file) && !img_package_pin_is_tool(pin) &&
                img_text_matches("pip|conda", img_package_pin_kind(pin)) &&
                !is_member(search->met, step->key, pin))
                g_ptr_array_add(bystanders, img_mend_new_of_pin(step->key, pin, pin->version,
                                                                IMG_AIM_FIRM, NULL));
        }
    }
    return bystanders;
}

static gboolean search_all(Search *search, ImgMending *mending, GError **error)
{
    if (!meet(search, mending->mends, 0, mending->mends->len, error))
        return FALSE;
    img_foreach (ImgMend *, mend, search->met) {
        if (img_text_is(mend->sign, ">="))
            step_back(search, mend);
    }
    mending->stays = list_bystanders(search);
    if (!meet(search, mending->stays, 0, mending->stays->len, error))
        return FALSE;
    for (guint i = mending->stays->len; i-- > 0;) {
        if (!((const ImgMend *)mending->stays->pdata[i])->sign)
            g_ptr_array_remove_index(mending->stays, i);
    }
    return TRUE;
}

ImgLockEntry *img_mending_settle(ImgMending *mending, GError **error)
{
    g_autoptr(GPtrArray) met = g_ptr_array_new();
    Search search = {mending, met, img_lock_entry_copy(mending->earlier)};
    gboolean is_done = search_all(&search, mending, error);
    g_autoptr(ImgLockEntry) best = search.best;
    return is_done ? g_steal_pointer(&best) : NULL;
}
