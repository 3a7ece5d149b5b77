/* The times of files: on their way to a build, in its layers, and from the image before. */
#include "layer/dates.h"
#include "core/clock.h"
#include "files/times.h"
#include "layer/assembly.h"
#include "layer/merge.h"
#include "layer/owners.h"
#include "tests.h"
#include "trees.h"

#define AT(seconds) ((gint64)((seconds)*1000.0) * (IMG_SECOND_NS / 1000))
#define SITE "opt/conda/site-packages/"

enum { OWN = 1600000000, BASE = 1700000000, NOW = 1800000000, DAY = 86400, MB = 1 << 20 };

static const struct {
    double room;
    double on_disk[3], renewed[3];
} contexts[] = {
    {100, {5, 5.1, 5.2}, {0, 0, 0}},         /* One checkout. */
    {100, {9, 5, 4e9}, {-1, -2, 0}},         /* Edits, and a clock that was ahead. */
    {0.003, {9, 5, 7}, {0, -0.002, -0.001}}, /* On a parent that has just been built. */
};

START_TEST(files_reach_a_build_new_and_in_their_order)
{
    static const char *const paths[] = {"a", "b", "c"};
    g_autoptr(ImgFileSet) plain = img_fileset_new(), files = img_fileset_new();
    img_fileset_add_text(plain, "a", "");
    for (int i = 0; i < 3; i++)
        img_fileset_add_dated(files, paths[i], img_fileset_get(plain, "a"),
                              AT(contexts[_i].on_disk[i]));
    g_autoptr(ImgFileSet) renewed =
        img_times_renew(files, (ImgTimeSpan){AT(NOW) - AT(contexts[_i].room), AT(NOW)});
    for (int i = 0; i < 3; i++)
        ck_assert_int_eq(img_fileset_get(renewed, paths[i])->mtime,
                         AT(NOW) + AT(contexts[_i].renewed[i]));
}
END_TEST

static void set_times(ImgFileTree *tree, const char *path, gint64 mtime, gint64 ctime)
{
    g_autoptr(ImgNode) node = img_node_copy(img_filetree_find(tree, path));
    node->mtime = mtime;
    node->ctime = ctime;
    img_filetree_put(tree, node);
}

static void add_dated(ImgFileTree *tree, const char *path, const char *text, gint64 mtime)
{
    add_file(tree, path, text, 0);
    set_times(tree, path, mtime, AT(NOW + DAY));
}

static void add_bytecode(ImgFileTree *tree, const char *path, guint32 source_time, gint64 mtime)
{
    const guint32 words[] = {0x0a0d0dcb, 0, source_time, 4, 'N'};
    g_autoptr(GBytes) content = g_bytes_new(words, sizeof words - 3);
    add_dated(tree, path, "", mtime);
    ck_assert(img_filetree_write(tree, img_filetree_find(tree, path), content, NULL));
}

/* What a part has installed at the time @now, on a base that has one of its files. */
static ImgFileTree *install(gint64 now, ImgMaker maker, const char *wrapper)
{
    g_autoptr(ImgFileTree) base = img_filetree_new(NULL);
    add_dated(base, SITE "replaced.h", "old", AT(BASE));
    ImgFileTree *tree = img_filetree_new(NULL);
    add_dated(tree, "opt/conda/conda-meta/gcc-1-0.json",
              "{\"name\":\"gcc\",\"files\":[\"bin/cc1\",\"bin/relocated\"]}", AT(now + 1));
    add_dated(tree, "opt/conda/bin/cc1", "own", AT(OWN));
    add_dated(tree, "opt/conda/bin/relocated", "new", AT(now));
    add_dated(tree, SITE "a-1.dist-info/RECORD", "a.py,,\nreplaced.h,,\npatched.py,,\n",
              AT(now + 1));
    add_dated(tree, SITE "a.py", "a=1\n", AT(now));
    add_dated(tree, SITE "replaced.h", "new", AT(now));
    add_dated(tree, SITE "patched.py", "b=2\n", AT(now + 2));
    add_bytecode(tree, SITE "__pycache__/a.cpython-312.pyc", now, AT(now));
    add_bytecode(tree, SITE "__pycache__/patched.cpython-312.pyc", now, AT(now));
    add_bytecode(tree, SITE "patched.pyc", OWN, AT(now));
    add_dated(tree, "opt/gcc/wrapper", wrapper, AT(now));
    add_dated(tree, "usr/share/icons/cache", "x", AT(now));
    ck_assert(img_owners_find(tree, NULL));
    img_dates_find_recent(tree, base, AT(now - 60));
    ck_assert(img_dates_settle(tree, base, maker, NULL));
    return tree;
}

static gint64 time_of(const ImgFileTree *tree, const char *path)
{
    return img_filetree_find(tree, path)->mtime;
}

static ImgAssembly *assemble(const ImgFileTree *tree, const ImgEarlier *earlier)
{
    g_autoptr(ImgTask) task = img_task_new(NULL, NULL);
    ImgAssemblyRequest request = {tree, .settings = "{}", .created = "", .earlier = earlier};
    return img_assembly_new(task, &request, NULL);
}

START_TEST(an_installation_gets_the_same_times_on_any_day)
{
    g_autoptr(ImgFileTree) tree = install(NOW, IMG_MAKER_INSTALLERS, "gcc 13.1");
    g_autoptr(ImgFileTree) before = install(NOW - 3 * DAY, IMG_MAKER_INSTALLERS, "gcc 13.1");
    g_autoptr(ImgAssembly) one = assemble(tree, NULL), other = assemble(before, NULL);
    ck_assert(g_bytes_equal(one->config, other->config));

    ck_assert_int_eq(time_of(tree, "opt/conda/bin/cc1"), AT(OWN));
    ck_assert_int_eq(time_of(tree, "opt/conda/bin/relocated"), AT(OWN));
    ck_assert_int_eq(time_of(tree, SITE "replaced.h"), AT(BASE + 1));
    ck_assert_int_eq(time_of(tree, "usr/share/icons/cache"), AT(BASE + 1));
    g_autoptr(ImgFileTree) another = install(NOW, IMG_MAKER_INSTALLERS, "gcc 13.2");
    ck_assert_int_ne(time_of(tree, "opt/gcc/wrapper"), time_of(another, "opt/gcc/wrapper"));
}
END_TEST

START_TEST(bytecode_is_as_valid_as_it_was)
{
    g_autoptr(ImgFileTree) tree = install(NOW, IMG_MAKER_INSTALLERS, "");
    g_autoptr(GBytes) fresh =
        img_filetree_load(img_filetree_find(tree, SITE "__pycache__/a.cpython-312.pyc"), NULL);
    const guint32 *header = g_bytes_get_data(fresh, NULL);
    ck_assert_int_eq(AT(header[2]), time_of(tree, SITE "a.py"));
    ck_assert_ptr_null(img_filetree_find(tree, SITE "__pycache__/patched.cpython-312.pyc"));
    ck_assert_ptr_nonnull(img_filetree_find(tree, SITE "patched.pyc"));
}
END_TEST

START_TEST(what_an_own_component_has_written_keeps_its_time)
{
    g_autoptr(ImgFileTree) tree = install(NOW, IMG_MAKER_BOTH, "");
    ck_assert_int_eq(time_of(tree, "opt/gcc/wrapper"), AT(NOW));
    ck_assert_int_eq(time_of(tree, SITE "patched.py"), AT(NOW + 2));
    ck_assert_ptr_null(img_filetree_owner(tree, SITE "patched.py"));
    ck_assert_int_lt(time_of(tree, SITE "a.py"), AT(OWN));
}
END_TEST

/* Each letter of @order is a file, written a second after the one before. L is large, and a capital
 * A is the file a with other content. */
static ImgFileTree *write_in_order(const char *order, gint64 start)
{
    ImgFileTree *tree = img_filetree_new(NULL);
    for (const char *letter = order; *letter; letter++) {
        g_autofree char *path = g_strdup_printf("src/%c", g_ascii_tolower(*letter));
        g_autofree char *text = g_strnfill(*letter == 'L' ? 9 * MB : 1, *letter);
        add_file(tree, path, text, 0);
        set_times(tree, path, AT(start + (letter - order)), AT(start + 9));
    }
    img_dates_find_recent(tree, NULL, G_MAXINT64);
    return tree;
}

static gboolean open_layer(const ImgDescriptor *blob, ImgStreamFunc take, void *taker, void *image)
{
    g_auto(ImgLayerReader) reader = {0};
    const ImgLayer *layer = img_map_find(((ImgAssembly *)image)->layers, blob->digest);
    return take(img_layer_open(layer, &reader), taker, NULL);
}

static const struct {
    const char *before, *now;
    gint64 base_time;
    guint new_layers; /* Of the large file's, and the small ones'. */
} rebuilds[] = {
    {"Lab", "Lab", BASE, 0},    {"Lab", "Lba", BASE, 1}, {"Lab", "LAb", BASE, 1},
    {"aLb", "ALb", BASE, 2},    /* The large file would be older than what it may be made of. */
    {"Lab", "Lab", NOW - 1, 2}, /* The base is newer than the earlier files. */
};

START_TEST(a_layer_is_kept_only_where_no_file_changes_its_place_in_time)
{
    g_autoptr(ImgFileTree) old = write_in_order(rebuilds[_i].before, NOW - DAY);
    g_autoptr(ImgAssembly) before = assemble(old, NULL);
    g_autoptr(GPtrArray) blobs = img_array_new(img_descriptor_unref);
    img_list_each (before->diff_ids, id)
        g_ptr_array_add(blobs, img_descriptor_new(IMG_TYPE_DOCKER_LAYER, id, 1, NULL));
    g_autoptr(ImgManifest) manifest = img_assembly_manifest(before, blobs, NULL);
    g_autoptr(ImgStack) stack = img_stack_new(NULL, manifest, before->config, NULL);

    g_autoptr(ImgFileTree) tree = write_in_order(rebuilds[_i].now, NOW);
    g_autoptr(ImgAssembly) now =
        assemble(tree, &(ImgEarlier){stack, FALSE, AT(rebuilds[_i].base_time), open_layer, before});
    guint count = 0;
    img_list_each (now->diff_ids, id)
        count += !img_list_has(before->diff_ids, id);
    ck_assert_uint_eq(count, rebuilds[_i].new_layers);
}
END_TEST

/* A path that ends in a slash is a folder, and one that starts with a minus is deleted. */
static ImgFileTree *tree_of(const char *paths)
{
    ImgFileTree *tree = img_filetree_new(NULL);
    g_autoptr(ImgList) words = img_list_split(paths, " ");
    img_foreach (char *, path, words) {
        guint32 mode = g_str_has_suffix(path, "/") ? S_IFDIR : S_IFREG;
        if (mode == S_IFDIR)
            path[strlen(path) - 1] = '\0';
        g_autoptr(ImgNode) node =
            *path == '-' ? img_node_new(path + 1, IMG_NODE_DELETED) : img_node_new(path, mode);
        img_filetree_put(tree, node);
    }
    return tree;
}

static const struct {
    const char *base, *first, *middle, *second, *both;
} merges[] = {
    {"", "a/ a/b", "a/ a/b", "-a", ""},
    {"a", "a", "a", "-a", "-a"},
    {"", "a/ a/b", "a/ a/b", "a", "a"},
    {"a/ a/b a/c/ a/c/d", "-a", "", "a/ a/c/", "a/ -a/b a/c/ -a/c/d"},
    {"a/ a/b", "a/ -a/b", "a/", "-a", "-a"},
    {"a b", "-a c", "b c", "d", "-a c d"},
};

START_TEST(two_builds_changes_become_one)
{
    g_autoptr(ImgFileTree) base = tree_of(merges[_i].base), first = tree_of(merges[_i].first);
    g_autoptr(ImgFileTree) middle = tree_of(merges[_i].middle), second = tree_of(merges[_i].second);
    g_autoptr(ImgFileTree) both = img_merge_trees(&(ImgMerge){base, first, middle, second}, NULL);
    g_autoptr(GPtrArray) nodes = img_filetree_nodes(both);
    g_autoptr(ImgList) paths = img_list_new();
    img_foreach (const ImgNode *, node, nodes)
        img_list_addf(paths, "%s%s%s", node->mode ? "" : "-", node->path,
                      S_ISDIR(node->mode) ? "/" : "");
    g_autofree char *said = img_list_join(paths, " ");
    ck_assert_str_eq(said, merges[_i].both);
}
END_TEST

void add_date_tests(TCase *tests)
{
    add_rows(tests, files_reach_a_build_new_and_in_their_order, contexts);
    tcase_add_test(tests, an_installation_gets_the_same_times_on_any_day);
    tcase_add_test(tests, bytecode_is_as_valid_as_it_was);
    tcase_add_test(tests, what_an_own_component_has_written_keeps_its_time);
    add_rows(tests, a_layer_is_kept_only_where_no_file_changes_its_place_in_time, rebuilds);
    add_rows(tests, two_builds_changes_become_one, merges);
}
