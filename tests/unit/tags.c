#include "tags.h"

#include "core/clock.h"
#include "ledger/promote.h"

gint64 time_of_day(int day)
{
    return img_clock_parse("20200101T000000Z") + day * DAY;
}

static void append_tag(GString *text, const char *tag)
{
    for (char *c = (char *)tag; *c;) {
        if (!strchr("ABC", *c)) {
            g_string_append_c(text, *c++);
            continue;
        }
        g_autofree char *key = g_strnfill(IMG_KEY_LENGTH, g_ascii_tolower(*c++));
        g_string_append(text, key);
        if (g_ascii_isdigit(*c)) {
            g_autofree char *stamp = img_clock_stamp(time_of_day((int)strtol(c, &c, 10)));
            g_string_append_printf(text, "-%s-1", stamp);
        }
    }
}

char *spell_out(const char *words)
{
    if (!words)
        return NULL;
    GString *text = g_string_new(NULL);
    g_autoptr(ImgList) all = img_list_split(words, " ");
    img_list_each (all, word) {
        g_auto(GStrv) sides = g_strsplit(word, "=", 2), parts = g_strsplit(word, "-", -1);
        g_string_append(text, word_index ? " " : "");
        append_tag(text, sides[0]);
        if (sides[1] || parts[1])
            g_string_append_printf(text, "=%s", sides[1] ? sides[1] : parts[1]);
    }
    return g_string_free(text, FALSE);
}

void tags_add(ImgMap *tags, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *words = g_strdup_vprintf(format, args);
    va_end(args);
    g_autoptr(ImgList) all = img_list_split(words, " ");
    img_list_each (all, word) {
        if (*word == '+') {
            const char *id = word + 1;
            tags_add(tags, "build-%s pass-%s-aa promo-%s-aa latest=%s %c=%s", id, id, id, id, *id,
                     id);
            continue;
        }
        g_autofree char *whole = spell_out(word);
        g_auto(GStrv) sides = g_strsplit(whole, "=", 2);
        img_map_set(tags, sides[0], sides[1]);
    }
}

ImgMap *tags_from(const char *words)
{
    ImgMap *tags = img_map_new();
    tags_add(tags, "%s", words);
    return tags;
}

ImgLedger *ledger_of(const ImgMap *tags)
{
    ImgLedger *ledger = img_ledger_new();
    g_autoptr(ImgList) listed = img_map_keys(tags);
    img_ledger_read(ledger, listed, "");
    img_map_each (tags, tag)
        img_ledger_learn(ledger, tag->key, tag->text);
    return ledger;
}

ImgRun run_on(int day, char key, const char *checks)
{
    ImgRun run = {.started = time_of_day(day), .with_latest = TRUE};
    g_autofree char *stamp = img_clock_stamp(run.started);
    memset(run.key, g_ascii_tolower(key), IMG_KEY_LENGTH);
    g_snprintf(run.stamp, sizeof run.stamp, "%s-1", stamp);
    g_strlcpy(run.rank, run.stamp, sizeof run.rank);
    g_strlcpy(run.checks, checks, sizeof run.checks);
    g_strlcpy(run.gpu_checks, checks, sizeof run.gpu_checks);
    return run;
}

static char *write_moves(ImgMap *tags, const GPtrArray *moves, gsize count)
{
    g_autoptr(ImgList) written = img_list_new();
    for (gsize i = 0; i < MIN(count, moves->len); i++) {
        const ImgTagMove *move = moves->pdata[i];
        g_autofree char *digest =
            g_strdup(move->digest ? move->digest : img_map_get(tags, move->source));
        ck_assert_msg(move->movable || !img_map_get(tags, move->tag),
                      "the mark %s is written again", move->tag);
        img_map_set(tags, move->tag, digest);
        img_list_addf(written, "%s=%s", move->tag, digest);
    }
    return img_list_join(written, " ");
}

void tags_move(ImgMap *tags, const GPtrArray *moves, gsize count)
{
    g_free(write_moves(tags, moves, count));
}

char *tags_promote(ImgMap *tags, const ImgRun *run)
{
    g_autoptr(ImgLedger) ledger = ledger_of(tags);
    g_autoptr(GPtrArray) moves = img_ledger_promote(ledger, run);
    return write_moves(tags, moves, G_MAXSIZE);
}

char *tags_roll_back(ImgMap *tags, const ImgRun *run, gsize count)
{
    g_autoptr(ImgLedger) ledger = ledger_of(tags);
    ImgRollback rollback = img_ledger_choose_rollback(ledger, run, ledger->tags);
    if (!rollback.to)
        return NULL;
    g_autoptr(GPtrArray) moves = img_ledger_roll_back(ledger, run, &rollback);
    return write_moves(tags, moves, count);
}

static void add_verdict(GRand *chance, ImgMap *tags, const ImgRun *run, const char *digest)
{
    static const char *const marks[] = {"pass", "pass", "pass", "checked", "fail"};
    tags_add(tags, "%s-%s-%s", marks[g_rand_int_range(chance, 0, G_N_ELEMENTS(marks))], digest,
             run->checks);
}

ImgMap *tags_by_chance(GRand *chance, int days)
{
    ImgMap *tags = tags_from("+A1 +B2");
    for (int day = 3; day <= days; day++) {
        char key = "ABC"[g_rand_int_range(chance, 0, 3)];
        ImgRun run = run_on(day, key, g_rand_int_range(chance, 0, 4) ? "aa" : "bb");
        run.with_latest = g_rand_int_range(chance, 0, 5) > 0;
        gsize writes =
            g_rand_int_range(chance, 0, 5) ? G_MAXSIZE : (gsize)g_rand_int_range(chance, 0, 3);
        int deed = g_rand_int_range(chance, 0, 6);
        if (deed == 0) {
            g_free(tags_roll_back(tags, &run, writes));
            continue;
        }
        if (deed == 1) {
            add_verdict(chance, tags, &run, img_map_get(tags, IMG_LATEST));
        } else if (deed > 2) {
            g_autofree char *id = g_strdup_printf("%c%d", key, day);
            tags_add(tags, "build-%s", id);
            add_verdict(chance, tags, &run, id);
        }
        g_autoptr(ImgLedger) ledger = ledger_of(tags);
        g_autoptr(GPtrArray) moves = img_ledger_promote(ledger, &run);
        tags_move(tags, moves, writes);
    }
    return tags;
}
