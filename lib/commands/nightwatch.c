#include "commands/nightwatch.h"

#include "commands/handlers.h"
#include "commands/result.h"
#include "core/text.h"
#include "lock/bases.h"
#include "lock/news.h"

/* The lines stay within what a chat message holds. */
enum { TOLD_IN_FULL = 10, IDS_IN_A_LINE = 20, TOLD_AT_ALL = 1010, NAMES_SHOWN = 3 };

static char *tell_advisory(const json_t *group)
{
    const json_t *images = json_object_get(group, "images");
    g_autofree char *packages = img_json_join(json_object_get(group, "packages"), ", ");
    g_autofree char *names = json_array_size(images) > NAMES_SHOWN
                                 ? g_strdup_printf("%zu images", json_array_size(images))
                                 : img_json_join(images, ", ");
    const char *state = img_json_is(group, "state", "unfixed") ? ", with no fix yet" : "";
    return g_strdup_printf(IMG_NEW_ADVISORY "y %s%s: %s, in %s", img_json_text(group, "id"),
                           img_json_is(group, "state", "malicious") ? ", MALICIOUS" : state,
                           packages, names);
}

static void tell_new(const json_t *fresh, json_t *warnings)
{
    gsize count = json_array_size(fresh), told = MIN(count, TOLD_AT_ALL);
    g_autoptr(ImgList) lines = img_list_new();
    for (gsize i = 0; i < MIN(told, TOLD_IN_FULL); i++)
        g_ptr_array_add(lines, tell_advisory(json_array_get(fresh, i)));
    for (gsize first = TOLD_IN_FULL; first < told; first += IDS_IN_A_LINE) {
        GString *line = g_string_new(IMG_NEW_ADVISORY "ies:");
        for (gsize i = first; i < MIN(told, first + IDS_IN_A_LINE); i++)
            g_string_append_printf(line, " %s", img_json_text(json_array_get(fresh, i), "id"));
        g_ptr_array_add(lines, g_string_free(line, FALSE));
    }
    if (count > told)
        img_list_addf(lines, IMG_NEW_ADVISORY "ies: %zu more; run: imgctl audit", count - told);
    img_list_each (lines, line)
        json_array_insert_new(warnings, line_index, img_json_string(line));
}

static void warn_of_blind_spots(json_t *result, const json_t *audit)
{
    img_json_each (json_object_get(audit, "databases"), database) {
        if (img_json_text(database, "detail"))
            img_result_warn(result, "audit: %s", img_json_text(database, "detail"));
    }
    int unknown = 0;
    img_json_each (json_object_get(audit, "images"), image)
        unknown += img_json_find(json_object_get(image, "not_covered"), "kind", "image") != NULL;
    if (unknown > 0)
        img_result_warn(result, "audit: nothing is known of %d image%s; run: imgctl audit", unknown,
                        unknown == 1 ? "" : "s");
}

void img_night_audit(const ImgNight *night, json_t *result)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(ImgCommandCall) call =
        img_call_new(night->command, &night->site, night->task, &cause);
    if (!call || !img_command_audit(call, &cause)) {
        img_result_add_failure(result, "audit", cause, NULL, "imgctl audit");
        return;
    }
    json_t *fresh = json_array();
    int urgent = 0;
    img_json_each (json_object_get(call->result, "advisories"), group) {
        g_autofree char *key = g_strconcat("advisory ", img_json_text(group, "id"), NULL);
        if (!img_json_is(group, "state", "accepted") && img_memory_note(night->memory->told, key))
            json_array_append(fresh, group);
        urgent += img_text_matches("malicious|mendable", img_json_text(group, "state"));
    }
    json_object_set_new(result, "audit",
                        json_pack("{si so sO}", "to_mend", urgent, "new", fresh, "databases",
                                  json_object_get(call->result, "databases")));
    tell_new(fresh, json_object_get(result, "warnings"));
    if (urgent > 0)
        img_result_warn(result, "published images have %d advisor%s to mend; run: imgctl audit",
                        urgent, urgent == 1 ? "y" : "ies");
    warn_of_blind_spots(result, call->result);
}

static void add_news(const ImgNight *night, json_t *result, const GPtrArray *all)
{
    img_foreach (const ImgNews *, news, all) {
        g_autofree char *headline = img_news_headline(news), *text = img_news_tell(news);
        img_json_add(img_json_ensure(result, "news", json_array), text);
        if (img_memory_note(night->memory->told, headline))
            img_json_add(img_json_ensure(result, "first_told", json_array), text);
    }
}

/* It has hosts of its own, since the builds may have taken hours. */
void img_night_look_at_bases(const ImgNight *night, json_t *result)
{
    g_autoptr(ImgCommandCall) call = img_call_new(night->command, &night->site, night->task, NULL);
    if (!call)
        return;
    g_autoptr(ImgList) names = img_call_names(call, NULL);
    if (!names)
        return;
    g_autoptr(GPtrArray) uses = img_bases_find(call->hosts, night->task, &call->inputs, names);
    img_foreach (const ImgBaseUse *, use, uses) {
        ImgUpstreamState state = use->upstream.state;
        if (!use->locked || (state != IMG_UPSTREAM_MOVED && state != IMG_UPSTREAM_GONE))
            continue;
        g_autofree char *images = img_list_join(use->images, " ");
        img_result_warn(result, "the locked base %s is %s upstream%s; run: imgctl lock --update %s",
                        use->pin->ref, img_upstream_state_name(state),
                        use->pin->mirrored ? ", but mirrored" : "", images);
    }
    g_autoptr(GPtrArray) news = img_news_find(call->hosts, night->task, names);
    add_news(night, result, news);
}
