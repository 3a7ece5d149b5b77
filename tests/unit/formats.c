/* What users have stored must open in every later release. These samples are never edited. */
#include "commands/memory.h"
#include "config/lockfile.h"
#include "layer/stock.h"
#include "ledger/ledger.h"
#include "ledger/stamp.h"
#include "recipe/recipe.h"
#include "service/db.h"
#include "tests.h"

#define DIGEST "sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define KEY "00112233aabbccdd"

START_TEST(tags_of_format_1_are_read)
{
    g_autoptr(ImgLedger) ledger = img_ledger_new();
    g_autoptr(ImgList) tags =
        img_list_split("a-build-" KEY "-20260101T000000Z-1 a-pass-" KEY
                       "-20260101T000000Z-1-aa a-promo-" KEY "-20260101T000000Z-1 "
                       "a-build-" KEY "-20260102T000000Z-1 a-pass-" KEY
                       "-20260102T000000Z-1-aa a-fail-" KEY "-20260102T000000Z-1-aa "
                       "a-build-" KEY "-20260103T000000Z-1 a-checked-" KEY "-20260103T000000Z-1-aa "
                       "a-build-" KEY "-20260104T000000Z-1 a-pass-" KEY
                       "-20260104T000000Z-1-aa a-hold-" KEY "-20260104T000000Z-1 "
                       "a-b-build-" KEY "-20260105T000000Z-1 a-latest",
                       " ");
    img_ledger_read(ledger, tags, "a-");
    ck_assert_str_eq(img_ledger_newest(ledger, KEY)->stamp, "20260104T000000Z-1");
    ck_assert_str_eq(img_ledger_usable(ledger, KEY, "aa")->stamp, "20260103T000000Z-1");
    ck_assert_str_eq(img_ledger_passed(ledger, KEY, "aa")->stamp, "20260101T000000Z-1");
    ck_assert_ptr_null(img_ledger_passed(ledger, KEY, "bb"));
    ck_assert_uint_eq(ledger->promos->len, 1);
}
END_TEST

START_TEST(a_lock_of_format_1_is_read)
{
    g_autoptr(ImgScratch) folder = img_scratch_new(NULL);
    g_autofree char *path = g_build_filename(folder->path, IMG_LOCK_PATH, NULL);
    img_disk_write(path,
                   "{\"version\": 1, \"images\": {\"a\": {\"wants\": \"x\", \"base\": {\"ref\": "
                   "\"docker.io/nvidia/cuda:1\","
                   " \"digest\": \"" DIGEST "\", \"manifest\": \"" DIGEST
                   "\", \"has_cudnn\": true}}}}",
                   -1, NULL);
    g_autoptr(ImgLock) lock = img_lock_load(folder->path, NULL);
    const ImgLockEntry *entry = img_map_find(lock, "a");
    ck_assert_pstr_eq(entry->base->digest, DIGEST);
}
END_TEST

static const struct {
    const char *text, *hash;
} with_packages[] = {
    {"{'version': 2, 'images': {'a': {'wants': 'x', 'package_sets': {'base': 'base#2'}, 'base':"
     " {'ref': 'docker.io/nvidia/cuda:1', 'digest': '" DIGEST "', 'manifest': '" DIGEST "'}}},"
     " 'package_sets': {'base#2': {'wants': 'y', 'platform': 'linux/amd64',"
     " 'apt': ['jq 1:1.6 " DIGEST
     " pool/jq_1.6_amd64.deb'], 'pip-2': ['a 1 - git+https://a.example/a@0']}}}",
     "3af585da258d07e6"},
    {"{'version': 3, 'images': {'a': {'wants': 'x', 'package_sets': {'base': 'base'}, 'base':"
     " {'ref': 'docker.io/nvidia/cuda:1', 'digest': '" DIGEST "', 'manifest': '" DIGEST "'}}},"
     " 'package_sets': {'base': {'wants': 'y', 'platform': 'linux/amd64',"
     " 'apt-upgrade': ['tar 1.35 " DIGEST " pool/tar_1.35_amd64.deb 1.34']}}}",
     "85842ffa13ed8436"},
};

START_TEST(a_lock_with_packages_is_read_and_written_whole)
{
    g_autoptr(ImgScratch) folder = img_scratch_new(NULL);
    g_autofree char *path = g_build_filename(folder->path, IMG_LOCK_PATH, NULL);
    g_autofree char *text = g_strdelimit(g_strdup(with_packages[_i].text), "'", '"');
    img_disk_write(path, text, -1, NULL);
    g_autoptr(ImgLock) lock = img_lock_load(folder->path, NULL);
    const ImgPackageSet *set =
        img_map_find(((const ImgLockEntry *)img_map_find(lock, "a"))->packages, "base");
    /* It is in keys, and in the mirror's tags. */
    ck_assert_str_eq(set->hash, with_packages[_i].hash);

    g_autofree char *written = img_lock_format(lock);
    g_autoptr(json_t) before = json_loads(text, 0, NULL), after = json_loads(written, 0, NULL);
    ck_assert(json_equal(before, after));
}
END_TEST

START_TEST(what_nights_remember_in_format_1_is_read)
{
    g_autoptr(ImgScratch) folder = img_scratch_new(NULL);
    g_autofree char *path = g_build_filename(folder->path, "nights.json", NULL);
    img_disk_write(path,
                   "{\"version\": 1, \"broken\": {\"a x pip b 2\": \"2200-01-01T00:00:00Z\"},"
                   " \"told\": {\"advisory A\": \"2200-01-01T00:00:00Z\","
                   " \"advisory B\": \"2020-01-01T00:00:00Z\"}}",
                   -1, NULL);
    g_auto(ImgMemory) memory = {0};
    ck_assert(img_memory_load(path, &memory, NULL));
    ck_assert(!img_memory_note(memory.broken, "a x pip b 2"));
    ck_assert(!img_memory_note(memory.told, "advisory A"));
    ck_assert(img_memory_note(memory.told, "advisory B"));
}
END_TEST

static const char *const noted =
    "{\"version\": 1, \"images\": {\"a\": {\"wants\": \"x\", \"note\": \"for a CVE\", \"base\": "
    "{\"ref\": \"docker.io/nvidia/cuda:1\", \"why\": \"tested\", \"mirrored\": true,"
    " \"digest\": \"" DIGEST "\", \"manifest\": \"" DIGEST "\"}}}}";

START_TEST(notes_in_a_lock_last_as_long_as_their_pins)
{
    g_autoptr(ImgScratch) folder = img_scratch_new(NULL);
    g_autofree char *path = g_build_filename(folder->path, IMG_LOCK_PATH, NULL);
    img_disk_write(path, noted, -1, NULL);
    g_autoptr(ImgLock) lock = img_lock_load(folder->path, NULL);
    const ImgLockEntry *entry = img_map_find(lock, "a");
    entry->base->mirrored = FALSE;
    gboolean moved = _i;
    ImgLockEntry *next = NULL;
    if (moved) {
        g_autoptr(ImgPin) other = img_pin_new();
        *other =
            (ImgPin){g_strdup(entry->base->ref), g_strdup(DIGEST), .manifest = g_strdup(DIGEST)};
        other->digest[strlen(DIGEST) - 1] = '0';
        next = img_lock_entry_new("x", other);
    } else {
        next = img_lock_entry_copy(entry);
    }
    img_map_put(lock, "renamed", next);
    ck_assert(img_lock_save(lock, folder->path, NULL));

    g_autoptr(json_t) file = img_json_load(path, NULL);
    const json_t *record = img_json_get(file, "images", "renamed");
    ck_assert_pstr_eq(img_json_text(record, "note"), moved ? NULL : "for a CVE");
    ck_assert_pstr_eq(img_json_text(record, "base", "why"), moved ? NULL : "tested");
    ck_assert_ptr_null(img_json_get(record, "base", "mirrored"));
}
END_TEST

/* The expected value is from: printf '[1,{"a":"x","b":1}]' | sha256sum */
START_TEST(a_key_of_format_1_is_the_hash_of_canonical_json)
{

    g_autofree char *key = img_recipe_key("{'a':%s,'b':%i}", "x", (gint64)1);
    ck_assert_str_eq(key, "12da5c025731f938");
}
END_TEST

START_TEST(a_job_database_from_a_newer_release_is_left_alone)
{
    g_autoptr(ImgScratch) folder = img_scratch_new(NULL);
    g_autofree char *path = g_build_filename(folder->path, "jobs.db", NULL);
    ImgDb *db = img_db_open(path, TRUE, NULL);
    ck_assert_int_eq(img_db_number(db, "PRAGMA user_version", NULL, NULL), 1);
    img_db_run(db, "PRAGMA user_version = 2", NULL, NULL);
    img_db_close(db);
    g_autoptr(GError) error = NULL;
    ck_assert_ptr_null(img_db_open(path, TRUE, &error));
    assert_holds(error->message, "newer release");
}
END_TEST

START_TEST(a_record_of_known_layers_of_format_1_is_read)
{
    const char *record = "{\"version\":1,\"key\":\"" KEY "\",\"stamp\":\"20260101T000000Z-1\","
                         "\"layers\":[[\"" DIGEST "\",2048,"
                         "\"application/vnd.oci.image.layer.v1.tar+gzip\",\"" DIGEST "\",99]]}";
    g_autoptr(ImgStock) stock = img_stock_read(record, KEY, IMG_GZIP);
    const ImgLayer *layer = stock->layers->pdata[0];
    ck_assert_int_eq(layer->size, 2048);
    ck_assert_int_eq(layer->blob->size, 99);
    ck_assert_ptr_null(img_stock_read(record, "another", IMG_GZIP));
    ck_assert_ptr_null(img_stock_read(record, KEY, IMG_ZSTD));
}
END_TEST

static const char *const stamps[] = {"20260101T000000Z-000000", "20261231T235959Z-999999",
                                     "20260101T000000Z-9", "99991231T235959Z-999999",
                                     "20269999T000000Z-999999"};

START_TEST(any_stamp_has_one_after_it_of_the_same_form)
{
    g_autofree char *after = img_stamp_after(stamps[_i]);
    g_autofree char *build = g_strconcat(KEY "-", after, NULL);
    ck_assert_str_gt(after, stamps[_i]);
    ck_assert(img_tag_is_build(build));
}
END_TEST

void add_format_tests(TCase *tests)
{
    add_rows(tests, any_stamp_has_one_after_it_of_the_same_form, stamps);
    tcase_add_test(tests, tags_of_format_1_are_read);
    tcase_add_test(tests, a_record_of_known_layers_of_format_1_is_read);
    tcase_add_test(tests, a_lock_of_format_1_is_read);
    add_rows(tests, a_lock_with_packages_is_read_and_written_whole, with_packages);
    tcase_add_test(tests, what_nights_remember_in_format_1_is_read);
    tcase_add_loop_test(tests, notes_in_a_lock_last_as_long_as_their_pins, 0, 2);
    tcase_add_test(tests, a_key_of_format_1_is_the_hash_of_canonical_json);
    tcase_add_test(tests, a_job_database_from_a_newer_release_is_left_alone);
}
