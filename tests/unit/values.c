#include "core/canonical.h"
#include "core/json.h"
#include "tests.h"

enum { SEEDS = 10 };

static char *some_bytes(GRand *chance)
{
    GString *bytes = g_string_new(NULL);
    for (int left = g_rand_int_range(chance, 0, 12); left > 0; left--) {
        if (g_rand_boolean(chance))
            g_string_append_c(bytes, (char)g_rand_int_range(chance, 1, 256));
        else
            g_string_append_unichar(bytes, g_rand_int_range(chance, 1, 0x200));
    }
    return g_string_free(bytes, FALSE);
}

/* The keys of format 1 are hashes of what Jansson writes. */
START_TEST(canonical_text_is_janssons)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(_i);
    g_autoptr(ImgMap) map = img_map_new();
    for (int i = 0; i < 200; i++) {
        g_autofree char *bytes = some_bytes(chance), *key = g_utf8_make_valid(bytes, -1);
        img_map_put(map, key, some_bytes(chance));
    }
    g_autoptr(ImgList) keys = img_map_keys(map);
    g_autoptr(json_t) value =
        json_pack("[o o n i b]", img_json_from_map(map), img_json_from_list(keys), -7, TRUE);
    g_autofree char *theirs = img_json_dump(value);
    g_autofree char *ours = img_canonical("[%m,%l,%s,%i,%b]", map, keys, NULL, (gint64)-7, TRUE);
    ck_assert_int_eq(strcmp(ours, theirs), 0);
}
END_TEST

static const char *const optional[][4] = {
    {"1", "2", "3", "{\"a\":1,\"b\":2,\"c\":3}"},
    {NULL, "2", "3", "{\"b\":2,\"c\":3}"},
    {"1", NULL, NULL, "{\"a\":1}"},
    {NULL, NULL, NULL, "{}"},
};

START_TEST(an_optional_member_is_left_out_with_its_comma)
{
    const char *const *row = optional[_i];
    g_autofree char *text = img_canonical("{?'a':%r,?'b':%r,?'c':%r}", row[0], row[1], row[2]);
    ck_assert_str_eq(text, row[3]);
}
END_TEST

START_TEST(a_map_of_any_size_keeps_the_order_of_its_keys)
{
    g_autoptr(ImgMap) map = img_map_new();
    for (int i = _i; i >= 0; i--) {
        g_autofree char *key = g_strdup_printf("%d", i);
        img_map_set(map, key, "first");
    }
    img_map_set(map, "1", "second");
    ck_assert(img_map_remove(map, "0") && !img_map_remove(map, "0"));
    const ImgPair *last = img_at(img_map_pairs(map), _i - 1);
    ck_assert_uint_eq(img_map_size(map), _i);
    ck_assert_str_eq(last->key, "1");
    ck_assert_str_eq(img_map_get(map, "1"), "second");
}
END_TEST

void add_value_tests(TCase *tests)
{
    tcase_add_loop_test(tests, canonical_text_is_janssons, 0, SEEDS);
    add_rows(tests, an_optional_member_is_left_out_with_its_comma, optional);
    tcase_add_loop_test(tests, a_map_of_any_size_keeps_the_order_of_its_keys, 13, 20);
}
