#include "layer/rpmdb.h"

#include "core/text.h"
#include "files/disk.h"
#include "files/lease.h"

#include <sqlite3.h>

/* A package's header: how many entries it has, the size of their data, the entries, the data. An
 * entry is a tag, a type, an offset in the data and a count. All are big-endian words. */
typedef struct {
    const guint8 *entries, *data;
    gsize count, size;
} Header;

enum {
    WORD = 4,
    HEADER_START = 2 * WORD,
    ENTRY_SIZE = 4 * WORD,
    ENTRY_OFFSET = 2,
    ENTRY_COUNT = 3
};

enum {
    TAG_NAME = 1000,
    TAG_VERSION = 1001,
    TAG_RELEASE = 1002,
    TAG_EPOCH = 1003,
    TAG_DIRINDEXES = 1116,
    TAG_BASENAMES = 1117,
    TAG_DIRNAMES = 1118,
    TAG_INSTALLTID = 1128,
};

/* Berkeley DB keeps each header in a chain of overflow pages. These are places in a page. */
enum {
    BDB_MAGIC = 12,
    BDB_PAGE_SIZE = 20, /* This and the magic are in the first page. */
    BDB_PREVIOUS = 12,
    BDB_NEXT = 16,
    BDB_LENGTH = 22,
    BDB_TYPE = 25,
    BDB_CONTENT = 26,
};
enum { BDB_HASH = 0x061561, BDB_OVERFLOW = 7, BDB_SMALLEST_PAGE = 512 };

enum { SQLITE_VERSIONS = 18 }; /* Where two bytes say whether a log lies beside the file. */

gboolean img_rpmdb_is_at(const char *path)
{
    return strstr(path, "/rpm/") &&
           img_text_matches("(var/lib|usr/lib/sysimage)/rpm/(rpmdb\\.sqlite|Packages)", path);
}

static guint32 big_word(const guint8 *words, gsize index)
{
    guint32 word;
    memcpy(&word, words + index * WORD, WORD);
    return GUINT32_FROM_BE(word);
}

static guint32 little_word(const guint8 *place)
{
    return GUINT32_SWAP_LE_BE(big_word(place, 0));
}

/* The data of @tag, of which *@room bytes may be read, and which has *@count items; or NULL. */
static const guint8 *find_data(const Header *header, guint32 tag, gsize *count, gsize *room)
{
    for (gsize i = 0; i < header->count; i++) {
        const guint8 *entry = header->entries + i * ENTRY_SIZE;
        gsize offset = big_word(entry, ENTRY_OFFSET);
        if (big_word(entry, 0) != tag || offset >= header->size)
            continue;
        *count = big_word(entry, ENTRY_COUNT);
        *room = header->size - offset;
        return header->data + offset;
    }
    return NULL;
}

/* The texts of @tag, borrowed. The caller owns the array. */
static GPtrArray *read_texts(const Header *header, guint32 tag)
{
    GPtrArray *texts = g_ptr_array_new();
    gsize count = 0, room = 0;
    const guint8 *text = find_data(header, tag, &count, &room);
    for (const guint8 *end; texts->len < count && (end = memchr(text, 0, room)); text = end + 1) {
        g_ptr_array_add(texts, (gpointer)text);
        room -= end + 1 - text;
    }
    return texts;
}

static const char *read_text(const Header *header, guint32 tag)
{
    g_autoptr(GPtrArray) texts = read_texts(header, tag);
    return img_text_or(img_at(texts, 0), "?");
}

/* The words of @tag, and how many there are; or NULL. */
static const guint8 *read_words(const Header *header, guint32 tag, gsize *count)
{
    gsize room = 0;
    const guint8 *words = find_data(header, tag, count, &room);
    *count = MIN(*count, room / WORD);
    return *count > 0 ? words : NULL;
}

static void list_package(GString *list, const guint8 *bytes, gsize size)
{
    if (size < HEADER_START)
        return;
    Header header = {bytes + HEADER_START, .count = big_word(bytes, 0), .size = big_word(bytes, 1)};
    if (HEADER_START + header.count * ENTRY_SIZE + header.size > size)
        return;
    header.data = header.entries + header.count * ENTRY_SIZE;

    gsize count = 0;
    const guint8 *transaction = read_words(&header, TAG_INSTALLTID, &count);
    g_string_append_printf(list, "%u %s ", transaction ? big_word(transaction, 0) : 0,
                           read_text(&header, TAG_NAME));
    const guint8 *epoch = read_words(&header, TAG_EPOCH, &count);
    if (epoch)
        g_string_append_printf(list, "%u:", big_word(epoch, 0));
    g_string_append_printf(list, "%s-%s\n", read_text(&header, TAG_VERSION),
                           read_text(&header, TAG_RELEASE));

    g_autoptr(GPtrArray) folders = read_texts(&header, TAG_DIRNAMES);
    g_autoptr(GPtrArray) names = read_texts(&header, TAG_BASENAMES);
    const guint8 *indexes = read_words(&header, TAG_DIRINDEXES, &count);
    for (gsize i = 0; i < MIN(count, names->len); i++) {
        const char *folder = img_at(folders, big_word(indexes, i));
        if (folder)
            g_string_append_printf(list, "%s%s\n", folder, (const char *)names->pdata[i]);
    }
}

static void list_berkeley(GString *list, const guint8 *bytes, gsize size)
{
    gsize page_size = little_word(bytes + BDB_PAGE_SIZE);
    gsize pages = page_size < BDB_SMALLEST_PAGE ? 0 : size / page_size;
    for (gsize first = 1; first < pages; first++) {
        g_autoptr(GByteArray) header = g_byte_array_new();
        /* Each page names the one before it, so no chain can run in a circle. */
        for (gsize number = first, previous = 0; number > 0 && number < pages;) {
            const guint8 *page = bytes + number * page_size;
            if (page[BDB_TYPE] != BDB_OVERFLOW || little_word(page + BDB_PREVIOUS) != previous)
                break;
            guint16 length = (guint16)little_word(page + BDB_LENGTH);
            g_byte_array_append(header, page + BDB_CONTENT, MIN(length, page_size - BDB_CONTENT));
            previous = number;
            number = little_word(page + BDB_NEXT);
        }
        list_package(list, header->data, header->len);
    }
}

/* The database is anybody's, so none of its views may run. It goes through a file, since SQLite
 * before 3.36 may be built without a way to open one in memory. */
static gboolean list_sqlite(GString *list, const guint8 *bytes, gsize size, GError **error)
{
    g_autoptr(ImgScratch) scratch = img_scratch_new(error);
    if (!scratch)
        return FALSE;
    g_autofree guint8 *copy = g_memdup2(bytes, size);
    memset(copy + SQLITE_VERSIONS, 1, 2);
    g_autofree char *path = g_build_filename(scratch->path, "rpmdb", NULL);
    g_autoptr(GError) cause = NULL;
    if (!img_disk_write(path, copy, (gssize)size, &cause))
        return img_fail(error, IMG_ERROR_UNAVAILABLE, "%s; TMPDIR names another folder",
                        cause->message);

    sqlite3 *database = NULL;
    sqlite3_stmt *rows = NULL;
    if (sqlite3_open_v2(path, &database, SQLITE_OPEN_READONLY, NULL) == SQLITE_OK) {
        sqlite3_db_config(database, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
        sqlite3_db_config(database, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
        sqlite3_prepare_v2(database, "SELECT blob FROM Packages", -1, &rows, NULL);
    }
    while (rows && sqlite3_step(rows) == SQLITE_ROW) {
        const guint8 *header = sqlite3_column_blob(rows, 0);
        list_package(list, header, sqlite3_column_bytes(rows, 0));
    }
    sqlite3_finalize(rows);
    sqlite3_close(database);
    return TRUE;
}

char *img_rpmdb_list(GBytes *database, GError **error)
{
    gsize size = 0;
    const guint8 *bytes = g_bytes_get_data(database, &size);
    if (size < BDB_SMALLEST_PAGE)
        return g_strdup("");
    g_autoptr(GString) list = g_string_new(NULL);
    if (little_word(bytes + BDB_MAGIC) == BDB_HASH)
        list_berkeley(list, bytes, size);
    else if (!list_sqlite(list, bytes, size, error))
        return NULL;
    return g_string_free(g_steal_pointer(&list), FALSE);
}
