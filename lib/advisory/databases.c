#include "advisory/databases.h"

#include "core/canonical.h"
#include "core/clock.h"
#include "core/text.h"
#include "core/units.h"
#include "http/retry.h"
#include "task/mutex.h"
#include "task/parallel.h"

/* OSV writes its dumps many times a day, and a small distribution has a new record most weeks. */
enum { OLD_DUMP_DAYS = 7, OLD_RECORDS_DAYS = 30, NAME_LENGTH = 24 };

struct ImgDatabases {
    const char *root;
    ImgOnce *once;
    ImgMutex mutex; /* Guards the map. */
    ImgMap *got;    /* Its folder -> ImgDatabase, borrowed. */
};

ImgDatabases *img_databases_new(const ImgSettings *settings)
{
    return img_new(ImgDatabases, img_text_or(settings->advisories, IMG_PUBLIC_ADVISORIES),
                   img_once_new(), .got = img_map_new_of(NULL));
}

void img_databases_free(ImgDatabases *databases)
{
    img_map_free(databases->got);
    img_once_free(databases->once);
    g_free(databases);
}

static void database_free(ImgDatabase *database)
{
    g_free(database->trouble);
    img_index_free(database->index);
    g_free(database);
}

typedef struct {
    const char *root, *folder;
    const ImgEcosystem *ecosystem;
} Request;

/* Makes the index at @path anew if its dump has changed. */
static ImgIndex *refresh(const Request *request, ImgTask *task, const char *path, GError **error)
{
    g_autoptr(ImgHttp) http =
        strstr(request->root, "://") ? img_http_new(&(ImgHttpOptions){0}) : NULL;
    g_autoptr(ImgDump) dump = img_dump_open(http, task, request->root, request->folder, error);
    if (!dump)
        return NULL;
    g_autoptr(ImgIndex) kept = img_index_open(path, request->ecosystem);
    if (kept && img_text_is(img_index_facts(kept)->stamp, dump->stamp))
        return g_steal_pointer(&kept);
    if (!img_index_write(path, request->ecosystem, dump, task, error))
        return NULL;
    ImgIndex *index = img_index_open(path, request->ecosystem);
    return index ? index : img_fail_null(error, IMG_ERROR_UNAVAILABLE, "cannot read %s", path);
}

/* NULL if it is young enough. */
static char *tell_age(const ImgIndexFacts *facts)
{
    gint64 now = img_clock_now();
    g_autofree char *of_dump = img_units_duration((now - facts->written) / G_USEC_PER_SEC),
                    *of_records = img_units_duration((now - facts->newest) / G_USEC_PER_SEC);
    if (facts->written && now - facts->written > OLD_DUMP_DAYS * G_TIME_SPAN_DAY)
        return g_strdup_printf("%s is %s old", facts->place, of_dump);
    if (facts->newest && now - facts->newest > OLD_RECORDS_DAYS * G_TIME_SPAN_DAY)
        return g_strdup_printf("the newest record in %s is %s old", facts->place, of_records);
    return NULL;
}

static gpointer open_database(ImgTask *task, void *data, GError **error)
{
    const Request *request = data;
    g_autofree char *name =
        img_canonical_hash(NAME_LENGTH, "[%s,%s]", request->root, request->folder);
    g_autofree char *path =
        g_build_filename(g_get_user_cache_dir(), "imgctl", "advisories-v1", name, NULL);
    g_autoptr(GError) cause = NULL;
    ImgIndex *index = NULL;
    ImgRetry retry = {0};
    do {
        index = refresh(request, task, path, &cause);
    } while (!index && img_retry_again(&retry, task, &cause));

    if (index) {
        char *age = tell_age(img_index_facts(index));
        return img_new(ImgDatabase, request->ecosystem,
                       age ? IMG_DATABASE_OLD : IMG_DATABASE_CURRENT, age, index);
    }
    if (img_error_is(cause, IMG_ERROR_NOT_FOUND))
        return img_new(ImgDatabase, request->ecosystem, IMG_DATABASE_MISSING,
                       g_strdup(cause->message), NULL);
    if (img_error_is(cause, IMG_ERROR_UNAVAILABLE))
        index = img_index_open(path, request->ecosystem);
    if (!index)
        return img_pass_on_null(error, cause);
    return img_new(ImgDatabase, request->ecosystem, IMG_DATABASE_OLD,
                   g_strdup_printf("an earlier dump is used: %s", cause->message), index);
}

static ImgDatabase *get(const ImgDatabases *databases, ImgTask *task, const ImgEcosystem *ecosystem,
                        const char *folder, GError **error)
{
    return img_once(databases->once, folder, task, open_database,
                    &(Request){databases->root, folder, ecosystem}, (GDestroyNotify)database_free,
                    error);
}

/* A copy may have been made of the folders that OSV once had for each release. */
const ImgDatabase *img_databases_get(ImgDatabases *databases, ImgTask *task,
                                     const ImgEcosystem *ecosystem, const char *release,
                                     GError **error)
{
    ImgDatabase *database = get(databases, task, ecosystem, ecosystem->name, error);
    if (!database)
        return NULL;
    g_autofree char *folder =
        g_strconcat(ecosystem->name, ":", release,
                    img_text_matches(".*[02468]\\.04", release) ? ":LTS" : "", NULL);
    ImgDatabase *own =
        database->index || !*release ? database : get(databases, task, ecosystem, folder, error);
    if (!own)
        return NULL;
    gboolean is_own = own != database && own->index;
    IMG_LOCKED(&databases->mutex);
    img_map_put(databases->got, is_own ? folder : ecosystem->name, is_own ? own : database);
    return is_own ? own : database;
}

GPtrArray *img_databases_list(ImgDatabases *databases)
{
    IMG_LOCKED(&databases->mutex);
    g_autoptr(GPtrArray) sorted = img_map_sorted(databases->got);
    GPtrArray *all = g_ptr_array_new();
    img_foreach (const ImgPair *, pair, sorted)
        g_ptr_array_add(all, pair->item);
    return all;
}
