/* tags.h: a repository on paper, for the ledger's tests: a map from tags to digests.
 *
 * Tags are written short. A, B and C are keys, and A3 is a build of the key A from day 3, whose
 * digest is "A3" too. A word is a mark on its build, such as pass-A3-aa, or any tag=digest.
 * +A3 stands for all that a run with the checks aa leaves when it builds, passes and promotes. */
#pragma once

#include "ledger/move.h"
#include "ledger/rollback.h"
#include "tests.h"

#define DAY ((gint64)86400 * G_USEC_PER_SEC)

gint64 time_of_day(int day);

/* The caller owns what all these return. The first gives @words as they really are. */
char *spell_out(const char *words);
ImgMap *tags_from(const char *words);
void tags_add(ImgMap *tags, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* What runs, rollbacks and failed retests, some of them killed, leave by day @days. */
ImgMap *tags_by_chance(GRand *chance, int days);

/* One that has asked for every tag. */
ImgLedger *ledger_of(const ImgMap *tags);

/* A run that began on @day, and may move `latest`. */
ImgRun run_on(int day, char key, const char *checks);

/* Writes the first @count of @moves. */
void tags_move(ImgMap *tags, const GPtrArray *moves, gsize count);

/* These two decide and write, and return what they wrote as words. The second writes at most @count
 * tags, and returns NULL if there is nothing to go back to. */
char *tags_promote(ImgMap *tags, const ImgRun *run);
char *tags_roll_back(ImgMap *tags, const ImgRun *run, gsize count);

#define assert_words(actual, expected)                                                             \
    do {                                                                                           \
        g_autofree char *whole = spell_out(expected);                                              \
        ck_assert_pstr_eq(actual, whole);                                                          \
    } while (0)
