#include "resolve/bisect.h"

#include "core/list.h"
#include "core/map.h"

enum { FLAKE_LIMIT = 3 };

/* What is known of a choice. */
typedef enum { UNTRIED, PASSES, FAILED_ONCE, FAILS } Standing;

typedef struct {
    ImgTrialFunc trial;
    void *data;
    ImgMap *standings;
    guint flakes;
    gboolean stopped;
} Search;

/* Tries @choice unless that has been done, or done twice if it is to be @certain. */
static gboolean fails(Search *search, const char *choice, gboolean certain)
{
    Standing standing = GPOINTER_TO_INT(img_map_find(search->standings, choice));
    while (!search->stopped && (standing == UNTRIED || (certain && standing == FAILED_ONCE))) {
        ImgTrialResult result = search->trial(choice, standing == FAILED_ONCE, search->data);
        search->stopped = result == IMG_TRIAL_STOPPED;
        search->flakes += result == IMG_TRIAL_PASSED && standing == FAILED_ONCE;
        if (result == IMG_TRIAL_PASSED)
            standing = PASSES;
        else
            standing = standing == UNTRIED ? FAILED_ONCE : FAILS;
        img_map_put(search->standings, choice, GINT_TO_POINTER(standing));
    }
    return standing != PASSES;
}

/* @known, and the first @count of the @suspects. */
static char *with_first(const char *known, const GArray *suspects, guint count)
{
    char *choice = g_strdup(known);
    for (guint i = 0; i < count; i++)
        choice[g_array_index(suspects, gsize, i)] = IMG_TAKEN;
    return choice;
}

/* How many of the @suspects it takes, beside those @known, to fail. All of them do. */
static guint find_boundary(Search *search, const char *known, const GArray *suspects)
{
    guint passing = 0, failing = suspects->len;
    while (failing - passing > 1) {
        guint middle = (passing + failing) / 2;
        g_autofree char *choice = with_first(known, suspects, middle);
        if (fails(search, choice, FALSE))
            failing = middle;
        else
            passing = middle;
    }
    return failing;
}

/* The smallest failing choice within @allowed, which has failed. NULL if a failure did not repeat.
 * The change at each boundary is a culprit, and those after it are not needed. */
static char *find_culprits(Search *search, const char *allowed)
{
    g_autoptr(GArray) suspects = g_array_new(FALSE, FALSE, sizeof(gsize));
    for (gsize i = 0; allowed[i]; i++) {
        if (allowed[i] == IMG_TAKEN)
            g_array_append_val(suspects, i);
    }
    g_autofree char *known = g_strnfill(strlen(allowed), IMG_LEFT);
    while (suspects->len > 0) {
        guint boundary = find_boundary(search, known, suspects);
        g_autofree char *failing = with_first(known, suspects, boundary);
        known[g_array_index(suspects, gsize, boundary - 1)] = IMG_TAKEN;
        g_array_set_size(suspects, boundary - 1);
        /* Where nothing stands before the boundary, the two are one choice, and only one failure.
         */
        if (fails(search, known, boundary == 1))
            return g_steal_pointer(&known);
        if (!fails(search, failing, TRUE))
            break;
    }
    return NULL;
}

static ImgBisectEnd search_all(Search *search, ImgBisection *bisection)
{
    g_autofree char *none = g_strnfill(strlen(bisection->taken), IMG_LEFT);
    while (fails(search, bisection->taken, search->flakes > 0) && !search->stopped) {
        if (search->flakes >= FLAKE_LIMIT)
            return IMG_BISECT_UNSTEADY;
        /* Until now it was taken on trust that the old lock passes. */
        gboolean in_doubt = bisection->culprits->len > 0 || !*none;
        if (in_doubt && fails(search, none, TRUE))
            return IMG_BISECT_BROKEN;
        char *culprits = find_culprits(search, bisection->taken);
        if (!culprits)
            continue;
        g_ptr_array_add(bisection->culprits, culprits);
        for (gsize i = 0; culprits[i]; i++) {
            if (culprits[i] == IMG_TAKEN)
                bisection->taken[i] = IMG_LEFT;
        }
    }
    return IMG_BISECT_PASSED;
}

ImgBisection img_bisect(gsize count, ImgTrialFunc trial, void *data)
{
    g_autoptr(ImgMap) standings = img_map_new_of(NULL);
    Search search = {trial, data, standings, 0, FALSE};
    ImgBisection bisection = {.taken = g_strnfill(count, IMG_TAKEN),
                              .culprits = img_array_new(g_free)};
    img_map_put(standings, bisection.taken, GINT_TO_POINTER(FAILED_ONCE));
    bisection.end = search_all(&search, &bisection);
    if (search.stopped)
        bisection.end = IMG_BISECT_STOPPED;
    if (bisection.end != IMG_BISECT_PASSED) {
        g_ptr_array_set_size(bisection.culprits, 0);
        memset(bisection.taken, IMG_TAKEN, count);
    }
    bisection.flaky = search.flakes > 0;
    return bisection;
}

void img_bisection_clear(ImgBisection *bisection)
{
    g_free(bisection->taken);
    img_array_free(bisection->culprits);
}
