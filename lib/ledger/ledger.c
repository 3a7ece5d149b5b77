#include "ledger/ledger.h"

#include "core/text.h"

#define ABSENT ""

static void build_free(ImgBuild *build)
{
    g_free(build->id);
    g_free(build->tag);
    g_free(build->repeats);
    img_array_free(build->passed);
    img_array_free(build->failed);
    img_array_free(build->checked);
    g_free(build);
}

static void promo_free(ImgPromo *promo)
{
    g_free(promo->tag);
    g_free(promo->stamp);
    g_free(promo->checks);
    g_free(promo);
}

ImgLedger *img_ledger_new(void)
{
    return img_new(ImgLedger, .builds = g_ptr_array_new(), .promos = g_ptr_array_new(),
                   .wants = g_ptr_array_new(), .tags = g_ptr_array_new(), .listed = img_list_new(),
                   .asked = img_map_new(), .all_builds = img_map_new_of(build_free),
                   .all_promos = img_map_new_of(promo_free));
}

void img_ledger_free(ImgLedger *ledger)
{
    if (!ledger)
        return;
    img_array_free(ledger->builds);
    img_array_free(ledger->promos);
    img_array_free(ledger->wants);
    img_array_free(ledger->tags);
    img_array_free(ledger->listed);
    img_map_free(ledger->asked);
    img_map_free(ledger->all_builds);
    img_map_free(ledger->all_promos);
    g_free(ledger);
}

static gboolean is_known_absent(const ImgLedger *ledger, const char *tag)
{
    return img_text_is(img_map_get(ledger->asked, tag), ABSENT);
}

/* The tags are borrowed from the list and from what was asked. */
static void gather_tags(ImgLedger *ledger)
{
    g_autoptr(ImgMap) unlisted = img_map_copy(ledger->asked);
    g_ptr_array_set_size(ledger->tags, 0);
    img_foreach (char *, tag, ledger->listed) {
        if (!is_known_absent(ledger, tag))
            g_ptr_array_add(ledger->tags, tag);
        img_map_remove(unlisted, tag);
    }
    img_map_each (ledger->asked, pair) {
        if (img_text_or(img_map_get(unlisted, pair->key), NULL))
            g_ptr_array_add(ledger->tags, pair->key);
    }
}

static ImgBuild *get_build(ImgLedger *ledger, const ImgMark *mark)
{
    ImgBuild *build = img_map_find(ledger->all_builds, mark->build);
    if (build)
        return build;
    build = g_new(ImgBuild, 1);
    *build = (ImgBuild){.id = g_strdup(mark->build),
                        .tag = img_mark_format(IMG_MARK_BUILD, mark->build, NULL),
                        .passed = img_list_new(),
                        .failed = img_list_new(),
                        .checked = img_list_new()};
    build->stamp = build->id + IMG_KEY_LENGTH + 1;
    g_strlcpy(build->key, mark->key, sizeof build->key);
    img_map_put(ledger->all_builds, build->id, build);
    return build;
}

static void add_promo(ImgLedger *ledger, const char *tag, const ImgMark *mark)
{
    ImgPromo *promo = img_map_find(ledger->all_promos, tag);
    if (!promo) {
        promo = g_new(ImgPromo, 1);
        *promo = (ImgPromo){g_strdup(tag), g_strdup(mark->build + IMG_KEY_LENGTH + 1),
                            .checks = g_strdup(mark->hash)};
        g_strlcpy(promo->key, mark->key, sizeof promo->key);
        img_map_put(ledger->all_promos, tag, promo);
    }
    g_ptr_array_add(mark->kind == IMG_MARK_WANT ? ledger->wants : ledger->promos, promo);
}

static void add_hold(ImgBuild *build, ImgMarkKind kind)
{
    build->is_orphan = kind == IMG_MARK_ORPHAN && (!build->held || build->is_orphan);
    build->held = TRUE;
}

static void add_mark(ImgLedger *ledger, const ImgMark *mark)
{
    ImgBuild *build = get_build(ledger, mark);
    if (mark->kind == IMG_MARK_BUILD && !mark->hash)
        g_ptr_array_add(ledger->builds, build);
    else if ((mark->kind == IMG_MARK_HOLD || mark->kind == IMG_MARK_ORPHAN) && !mark->hash)
        add_hold(build, mark->kind);
    else if (mark->kind == IMG_MARK_PASS)
        img_list_add(build->passed, mark->hash);
    else if (mark->kind == IMG_MARK_FAIL)
        img_list_add(build->failed, mark->hash);
    else if (mark->kind == IMG_MARK_CHECKED)
        img_list_add(build->checked, mark->hash);
}

static int newest_build_first(gconstpointer a, gconstpointer b)
{
    const ImgBuild *one = *(ImgBuild *const *)a, *other = *(ImgBuild *const *)b;
    int order = strcmp(other->stamp, one->stamp);
    return order ? order : strcmp(other->key, one->key);
}

static int newest_promo_first(gconstpointer a, gconstpointer b)
{
    const ImgPromo *one = *(ImgPromo *const *)a, *other = *(ImgPromo *const *)b;
    int order = strcmp(other->stamp, one->stamp);
    return order ? order : strcmp(other->tag, one->tag);
}

static void link_digests(const ImgLedger *ledger)
{
    img_map_each (ledger->all_builds, pair) {
        ImgBuild *build = pair->item;
        build->digest = img_ledger_digest(ledger, build->tag);
    }
}

static void interpret(ImgLedger *ledger)
{
    gather_tags(ledger);
    ledger->changes++;
    g_ptr_array_set_size(ledger->builds, 0);
    g_ptr_array_set_size(ledger->promos, 0);
    g_ptr_array_set_size(ledger->wants, 0);
    img_map_each (ledger->all_builds, pair) {
        ImgBuild *build = pair->item;
        build->held = build->is_orphan = FALSE;
        g_ptr_array_set_size(build->passed, 0);
        g_ptr_array_set_size(build->failed, 0);
        g_ptr_array_set_size(build->checked, 0);
    }
    img_list_each (ledger->tags, tag) {
        ImgMark mark;
        if (!img_mark_parse(tag, &mark) || mark.kind == IMG_MARK_CLAIM)
            continue;
        if (mark.kind == IMG_MARK_PROMO || mark.kind == IMG_MARK_WANT)
            add_promo(ledger, tag, &mark);
        else
            add_mark(ledger, &mark);
    }
    g_ptr_array_sort(ledger->builds, newest_build_first);
    g_ptr_array_sort(ledger->promos, newest_promo_first);
    g_ptr_array_sort(ledger->wants, newest_promo_first);
    link_digests(ledger);
}

ImgLedger *img_ledger_copy(const ImgLedger *ledger)
{
    ImgLedger *copy = img_ledger_new();
    img_list_extend(copy->listed, ledger->listed);
    img_map_update(copy->asked, ledger->asked);
    interpret(copy);
    img_foreach (const ImgBuild *, build, ledger->builds) {
        ImgBuild *same = img_ledger_annotate(copy, build->id);
        same->footing = build->footing;
        same->repeats = g_strdup(build->repeats);
    }
    return copy;
}

/* A tag that was absent may have been added since, unless the last list had it too: then it has
 * been deleted, and the lists are old. */
void img_ledger_read(ImgLedger *ledger, const ImgList *tags, const char *prefix)
{
    g_autoptr(ImgList) before = ledger->listed;
    ledger->listed = img_list_new();
    img_list_each (tags, whole) {
        if (!g_str_has_prefix(whole, prefix))
            continue;
        const char *tag = whole + strlen(prefix);
        img_list_add(ledger->listed, tag);
        if (is_known_absent(ledger, tag) && !img_list_has(before, tag))
            img_map_remove(ledger->asked, tag);
    }
    interpret(ledger);
}

void img_ledger_learn(ImgLedger *ledger, const char *tag, const char *digest)
{
    if (img_text_is(img_ledger_digest(ledger, tag), digest))
        return;
    gboolean is_news = img_ledger_has_tag(ledger, tag) != (digest != NULL);
    img_map_set(ledger->asked, tag, digest ? digest : ABSENT);
    if (is_news)
        interpret(ledger);
    else
        link_digests(ledger);
}

ImgBuild *img_ledger_annotate(ImgLedger *ledger, const char *id)
{
    return img_map_find(ledger->all_builds, id);
}

gboolean img_ledger_has_tag(const ImgLedger *ledger, const char *tag)
{
    return img_list_has(ledger->tags, tag);
}

const char *img_ledger_digest(const ImgLedger *ledger, const char *tag)
{
    return img_text_or(img_map_get(ledger->asked, tag), NULL);
}

const ImgBuild *img_ledger_build(const ImgLedger *ledger, const char *id)
{
    img_foreach (const ImgBuild *, build, ledger->builds) {
        if (img_text_is(build->id, id))
            return build;
    }
    return NULL;
}

const ImgBuild *img_ledger_build_at(const ImgLedger *ledger, const char *digest)
{
    img_foreach (const ImgBuild *, build, ledger->builds) {
        if (img_text_is(build->digest, digest))
            return build;
    }
    return NULL;
}

const ImgBuild *img_ledger_latest(const ImgLedger *ledger)
{
    return img_ledger_build_at(ledger, img_ledger_digest(ledger, IMG_LATEST));
}

const ImgBuild *img_ledger_newest(const ImgLedger *ledger, const char *key)
{
    img_foreach (const ImgBuild *, build, ledger->builds) {
        if (img_text_is(build->key, key))
            return build;
    }
    return NULL;
}

static gboolean is_usable(const ImgBuild *build, const char *key, const char *checks)
{
    return img_text_is(build->key, key) && !build->held && !img_list_has(build->failed, checks);
}

const ImgBuild *img_ledger_usable(const ImgLedger *ledger, const char *key, const char *checks)
{
    img_foreach (const ImgBuild *, build, ledger->builds) {
        if (is_usable(build, key, checks))
            return build;
    }
    return NULL;
}

const ImgBuild *img_ledger_passed(const ImgLedger *ledger, const char *key, const char *checks)
{
    img_foreach (const ImgBuild *, build, ledger->builds) {
        if (is_usable(build, key, checks) && img_list_has(build->passed, checks))
            return build;
    }
    return NULL;
}

const ImgPromo *img_ledger_last_promo(const ImgLedger *ledger, const char *key)
{
    img_foreach (const ImgPromo *, promo, ledger->promos) {
        if (!key || img_text_is(promo->key, key))
            return promo;
    }
    return NULL;
}

const ImgPromo *img_ledger_last_word(const ImgLedger *ledger)
{
    const ImgPromo *promo = img_at(ledger->promos, 0), *want = img_at(ledger->wants, 0);
    return want && (!promo || strcmp(want->stamp, promo->stamp) > 0) ? want : promo;
}

const char *img_ledger_newest_stamp(const ImgLedger *ledger)
{
    const ImgBuild *build = img_at(ledger->builds, 0);
    const ImgPromo *word = img_ledger_last_word(ledger);
    const char *built = build ? build->stamp : NULL, *said = word ? word->stamp : NULL;
    return g_strcmp0(built, said) > 0 ? built : said;
}
