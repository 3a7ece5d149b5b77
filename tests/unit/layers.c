#include "files/disk.h"
#include "files/lease.h"
#include "files/untar.h"
#include "layer/assembly.h"
#include "layer/compress.h"
#include "layer/marshal.h"
#include "layer/owners.h"
#include "layer/rpmdb.h"
#include "layer/split.h"
#include "layer/tidy.h"
#include "tests.h"
#include "trees.h"

#include <signal.h>
#include <sys/resource.h>

enum { SEEDS = 25, MB = 1 << 20 };

void add_file(ImgFileTree *tree, const char *path, const char *text, gint64 size)
{
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        g_autofree char *above = g_strndup(path, slash - path);
        g_autoptr(ImgNode) folder = img_node_new(above, S_IFDIR | 0755);
        folder->mtime = IMG_DATES_EPOCH;
        img_filetree_put(tree, folder);
    }
    g_autoptr(ImgNode) node = img_node_new(path, S_IFREG | 0644);
    node->size = size;
    node->mtime = IMG_DATES_EPOCH;
    img_filetree_put(tree, node);
    g_autoptr(GBytes) content = text ? g_bytes_new_static(text, strlen(text)) : NULL;
    ck_assert(!content || img_filetree_write(tree, node, content, NULL));
}

static void add_package(ImgFileTree *tree, const char *kind, const char *name, const char *version,
                        gint64 size)
{
    g_autofree char *path = g_strconcat("opt/", kind, "/", name, NULL);
    add_file(tree, path, NULL, size);
    img_filetree_claim(tree, path, img_filetree_add_owner(tree, kind, name, version, ""));
}

/* As real ones, most are small and a few are huge. */
static void add_packages(ImgFileTree *tree, guint seed, const char *kind, int count)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(seed);
    for (int i = 0; i < count; i++) {
        g_autofree char *name = g_strdup_printf("p%u", g_rand_int(chance));
        int most = i % 10 ? 4 * MB : 400 * MB;
        add_package(tree, kind, name, "1", g_rand_int_range(chance, 1, most));
    }
}

static ImgList *split_titles(const ImgFileTree *tree)
{
    g_autoptr(GPtrArray) slices = img_split_tree(tree, IMG_SPLIT_MOST);
    ck_assert_uint_le(slices->len, IMG_SPLIT_MOST);
    ImgList *titles = img_list_new();
    img_foreach (const ImgSlice *, slice, slices)
        img_list_add(titles, slice->title);
    return titles;
}

static guint count_lost(const ImgList *before, const ImgList *after)
{
    guint lost = 0;
    img_list_each (before, title)
        lost += !img_list_has(after, title);
    return lost;
}

/* With the budget spent, one group's halving may also undo another's. */
START_TEST(a_package_that_is_added_or_updated_leaves_the_other_layers)
{
    g_autoptr(ImgFileTree) tree = img_filetree_new(NULL);
    gboolean is_crowded = _i % 2;
    add_packages(tree, _i, "pip", is_crowded ? 2000 : 60);
    g_autoptr(ImgList) first = split_titles(tree);
    add_package(tree, "pip", "new", "1", MB / 2);
    g_autoptr(ImgList) added = split_titles(tree);
    add_package(tree, "pip", "new", "2", MB);
    g_autoptr(ImgList) updated = split_titles(tree);
    ck_assert_uint_ge(first->len, 10);
    ck_assert_uint_le(count_lost(first, added), is_crowded ? 3 : 1);
    ck_assert_uint_le(count_lost(added, updated), is_crowded ? 3 : 1);
}
END_TEST

START_TEST(the_systems_layers_are_the_same_beside_any_environment)
{
    g_autoptr(ImgFileTree) tree = img_filetree_new(NULL);
    add_packages(tree, _i, "deb", 300);
    g_autoptr(ImgList) alone = split_titles(tree);
    add_packages(tree, _i + 1, "conda", 500);
    g_autoptr(ImgList) beside = split_titles(tree);
    ck_assert_uint_eq(count_lost(alone, beside), 0);
}
END_TEST

static const struct {
    const char *path, *before, *after; /* NULL if it is left out. */
} leavings[] = {
    {"var/log/dpkg.log", "today", NULL},
    {"var/log/apt/term.log", "today", NULL},
    {"var/log/app.log", "the user's", "the user's"},
    {"var/lib/dpkg/status-old", "x", NULL},
    {"root/.cache/pip/http/a", "x", "x"},
    {"root/.cache/huggingface/model", "meant", "meant"},
    {"etc/shadow-", "x", NULL},
    {"etc/shadow", "a:!:20816:0:::\n", "a:!:20816:0:::\n"},
    {"var/cache/apt/archives/a.deb", "x", "x"},
    {"var/cache/man/index.db", "x", "x"},
    {"etc/machine-id", "0123456789abcdef0123456789abcdef\n", "00000000000040008000000000000001\n"},
    {"etc/machine-id", "", ""},
    {"var/log/lastlog", "x", ""},
    {"usr/share/fonts/.uuid", "x", NULL},
    {"usr/share/app/.uuid", "x", "x"},
    {"opt/conda/conda-meta/history", "# cmd: conda install b\n", "# cmd: conda install b\n"},
    {"opt/conda/conda-meta/a-1-0.json", "{\"name\":\"a\",\"link\":{\"source\":\"/tmp/a\"}}",
     "{\n  \"name\": \"a\"\n}"},
    {"opt/conda/conda-meta/b.json", "no JSON", "no JSON"},
};

START_TEST(only_what_tells_of_the_installation_is_changed)
{
    g_autoptr(ImgFileTree) tree = img_filetree_new(NULL);
    add_file(tree, leavings[_i].path, leavings[_i].before, 0);
    for (int round = 0; round < 3; round++) {
        ImgMaker maker = round == 0 ? IMG_MAKER_USER : IMG_MAKER_INSTALLERS;
        ck_assert(img_tidy_tree(tree, NULL, maker, NULL));
        const ImgNode *node = img_filetree_find(tree, leavings[_i].path);
        g_autoptr(GBytes) content = img_filetree_load(node, NULL);
        ck_assert_pstr_eq(node ? g_bytes_get_data(content, NULL) : NULL,
                          round == 0 ? leavings[_i].before : leavings[_i].after);
    }
}
END_TEST

#define SITE "opt/conda/lib/site-packages/"

static const char *const owned[][2] = {
    {"usr/bin/jq", "deb jq 1.6"},
    {"usr/lib/libx.so", "deb libx.1 2:3"},
    {"var/lib/dpkg/info/libx.1:amd64.md5sums", "deb libx.1 2:3"},
    {"etc/generated", NULL},
    {SITE "six.py", "conda six 1.16"},
    {SITE "__pycache__/six.cpython-312.opt-1.pyc", "conda six 1.16"},
    {SITE "a,\"b\".py", "pip my-tool 2.0"},
    {"opt/conda/bin/tool", "pip my-tool 2.0"},
};

START_TEST(a_file_is_its_packages)
{
    g_autoptr(ImgFileTree) tree = img_filetree_new(NULL);
    add_file(tree, "var/lib/dpkg/status",
             "Package: jq\nVersion: 1.6\n\nPackage: libx.1\nVersion: 2:3\n", 0);
    add_file(tree, "var/lib/dpkg/info/jq.list", "/.\n/usr\n/usr/bin/jq\n", 0);
    add_file(tree, "var/lib/dpkg/info/libx.1:amd64.list", "/lib\n/lib/libx.so\n", 0);
    add_file(tree, "opt/conda/conda-meta/six-1.16-0.json",
             "{\"name\":\"six\",\"version\":\"1.16\",\"files\":[\"lib/site-packages/six.py\","
             "\"lib/site-packages/six-1.16.dist-info/RECORD\"]}",
             0);
    add_file(tree, SITE "six-1.16.dist-info/RECORD", "six.py,,\n", 0);
    add_file(tree, SITE "My_Tool-2.0.dist-info/RECORD",
             "\"a,\"\"b\"\".py\",sha256=x,1\r\n../../bin/tool,,\r\n", 0);
    add_file(tree, SITE "six.py", "", 0);
    add_file(tree, owned[_i][0], "", 0);
    ck_assert(img_owners_find(tree, NULL));
    const ImgOwner *owner = img_filetree_owner(tree, owned[_i][0]);
    g_autofree char *said =
        owner ? g_strjoin(" ", owner->kind, owner->name, owner->version, NULL) : NULL;
    ck_assert_pstr_eq(said, owned[_i][1]);
}
END_TEST

#define BYTES(text) text, sizeof(text) - 1

static const struct {
    const char *written;
    gsize size;
    const char *settled; /* NULL if it is not understood. */
    gsize settled_size;
} marshalled[] = {
    {BYTES("\xa9\x02\xda\1aZ\1b"), BYTES(")\2z\1az\1b")},
    {BYTES(")\2z\1aZ\1a"), BYTES(")\2\xfa\1ar\0\0\0\0")},
    {BYTES("\xa9\2\xfa\1ar\1\0\0\0"), BYTES(")\2\xfa\1ar\0\0\0\0")},
    {BYTES(">\2\0\0\0z\1bz\1a"), BYTES(">\2\0\0\0z\1az\1b")},
    {BYTES("\xa9\1r\0\0\0\0"), NULL, 0},
    {BYTES(")\2N"), NULL, 0},
    {BYTES("NN"), NULL, 0},
};

START_TEST(marshalled_objects_are_written_one_way)
{
    g_autoptr(GByteArray) out = g_byte_array_new();
    gboolean understood =
        img_marshal_settle((const guint8 *)marshalled[_i].written, marshalled[_i].size, 3495, out);
    ck_assert_int_eq(understood, marshalled[_i].settled != NULL);
    ck_assert_uint_eq(out->len, marshalled[_i].settled_size);
    ck_assert(!understood || memcmp(out->data, marshalled[_i].settled, out->len) == 0);
}
END_TEST

static gboolean collect(const void *bytes, gsize size, void *all, G_GNUC_UNUSED GError **error)
{
    g_byte_array_append(all, bytes, size);
    return TRUE;
}

static gboolean collect_stream(ImgStream content, void *all, GError **error)
{
    char buffer[1 << 16];
    for (gssize count; (count = content.read(content.source, buffer, sizeof buffer, error)) > 0;)
        collect(buffer, count, all, error);
    return TRUE;
}

static GBytes *compress_with(ImgCompression compression, guint threads, ImgStretch input)
{
    g_autoptr(ImgTask) task = img_task_new(NULL, NULL);
    GByteArray *all = g_byte_array_new();
    ImgCompress job = {compression, threads, img_stretch_stream(&input), input.size, collect, all};
    ck_assert(img_compress_run(task, &job, NULL));
    ck_assert_int_le(all->len, img_compress_bound(job.size));
    return g_byte_array_free_to_bytes(all);
}

static const struct {
    ImgCompression compression;
    int size, letters;
} compressed[] = {
    {IMG_GZIP, 1, 4}, {IMG_GZIP, MB, 4},   {IMG_GZIP, MB + 1, 256},    {IMG_GZIP, 11 * MB + 7, 4},
    {IMG_ZSTD, 1, 4}, {IMG_ZSTD, MB, 256}, {IMG_ZSTD, 19 * MB + 7, 4},
};

START_TEST(any_number_of_threads_gives_the_same_bytes)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(_i);
    guint8 *bytes = g_malloc(compressed[_i].size);
    for (int i = 0; i < compressed[_i].size; i++)
        bytes[i] =
            i >= MB && i % 64 ? bytes[i - MB + 1] : g_rand_int(chance) % compressed[_i].letters;
    g_autoptr(GBytes) plain = g_bytes_new_take(bytes, compressed[_i].size);
    g_autoptr(ImgSpool) spool = img_spool_new(NULL);
    ImgStretch input, output;
    ck_assert(img_spool_add(spool, plain, &input, NULL));

    g_autoptr(GBytes) alone = compress_with(compressed[_i].compression, 1, input);
    for (guint threads = 2; threads <= 7; threads += 5) {
        g_autoptr(GBytes) together = compress_with(compressed[_i].compression, threads, input);
        ck_assert(g_bytes_equal(alone, together));
    }
    GByteArray *all = g_byte_array_new();
    ck_assert(img_spool_add(spool, alone, &output, NULL));
    ck_assert(img_untar_uncompress(img_stretch_stream(&output), collect_stream, all, NULL));
    g_autoptr(GBytes) again = g_byte_array_free_to_bytes(all);
    ck_assert(g_bytes_equal(again, plain));
}
END_TEST

/* If this changes, the next build of every image makes every runner pull all of it. */
START_TEST(a_layer_has_the_diff_id_that_it_had)
{
    g_autoptr(ImgFileTree) tree = img_filetree_new(NULL);
    g_autofree char *name = g_strnfill(120, 'n'), *path = g_strconcat("opt/", name, NULL);
    add_file(tree, path, "text", 0);
    g_autoptr(ImgNode) link = img_node_new("opt/link", S_IFLNK | 0777);
    g_autoptr(ImgNode) gone = img_node_new("opt/gone", IMG_NODE_DELETED);
    img_text_assign(&link->target, name);
    img_node_add_attribute(link, "security.capability", "\1\0", 2);
    link->uid = 3000000;
    link->mtime = gone->mtime = IMG_DATES_EPOCH;
    img_filetree_put(tree, link);
    img_filetree_put(tree, gone);
    g_autoptr(ImgTask) task = img_task_new(NULL, NULL);
    g_autoptr(ImgAssembly) image =
        img_assembly_new(task, &(ImgAssemblyRequest){tree, .settings = "{}", .created = ""}, NULL);
    g_autofree char *ids = img_list_join(image->diff_ids, " ");
    ck_assert_str_eq(ids,
                     "sha256:de3544dbc884fc58a0f5502de21e62f7f3894f8cc8868b0e802c87979e385461");
}
END_TEST

static gboolean describe_entry(const ImgNode *node, ImgStream content, void *lines, GError **error)
{
    g_autofree char *text = img_stream_read_text(content, MB, error);
    img_list_addf(lines, "%o %.9s %s%s", node->mode, node->path, node->target, text);
    return text != NULL;
}

START_TEST(a_file_set_is_packed_as_it_was_when_it_was_read)
{
    g_autoptr(ImgScratch) scratch = img_scratch_new(NULL);
    g_autofree char *disk = g_build_filename(scratch->path, "disk", NULL);
    g_autofree char *link = g_build_filename(scratch->path, "link", NULL);
    g_autofree char *long_name = g_strnfill(200, 'n');
    g_autoptr(GBytes) program = g_bytes_new_static("code", 4);
    g_autoptr(ImgFileSet) files = img_fileset_new();
    ck_assert(img_disk_write(disk, "first", -1, NULL) && img_disk_link("disk", link, NULL));
    ck_assert(img_fileset_add_path(files, "disk", disk, NULL));
    ck_assert(img_fileset_add_path(files, "link", link, NULL));
    img_fileset_add_text(files, long_name, "text");
    img_fileset_add_program(files, "program", program);
    img_fileset_add_scratch(files, "work");

    g_autoptr(ImgTar) tar = img_tar_new(files), later = img_tar_new(files);
    img_tar_add_top(tar);
    g_autoptr(ImgList) lines = img_list_new();
    ck_assert(img_untar_nodes(img_tar_stream(tar), describe_entry, lines, NULL));
    g_autofree char *all = img_list_join(lines, "|");
    ck_assert_str_eq(all, "100644 disk first|120777 link disk|100644 nnnnnnnnn text|"
                          "100755 program code|41777 work ");

    ck_assert(img_disk_write(disk, "other", -1, NULL));
    ck_assert(!img_untar_nodes(img_tar_stream(later), describe_entry, lines, NULL));
}
END_TEST

START_TEST(an_rpm_database_that_cannot_be_copied_is_not_taken_for_empty)
{
    g_autoptr(GBytes) database = g_bytes_new_take(g_malloc0(MB), MB);
    g_autoptr(GError) error = NULL;
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    void (*handler)(int) = signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){MB / 2, usual.rlim_max});
    g_autofree char *list = img_rpmdb_list(database, &error);
    setrlimit(RLIMIT_FSIZE, &usual);
    (void)signal(SIGXFSZ, handler);

    ck_assert_ptr_null(list);
    ck_assert(img_error_is(error, IMG_ERROR_UNAVAILABLE));
}
END_TEST

void add_layer_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_package_that_is_added_or_updated_leaves_the_other_layers, 0,
                        SEEDS);
    tcase_add_loop_test(tests, the_systems_layers_are_the_same_beside_any_environment, 0, SEEDS);
    add_rows(tests, only_what_tells_of_the_installation_is_changed, leavings);
    add_rows(tests, a_file_is_its_packages, owned);
    add_rows(tests, marshalled_objects_are_written_one_way, marshalled);
    add_rows(tests, any_number_of_threads_gives_the_same_bytes, compressed);
    tcase_add_test(tests, a_layer_has_the_diff_id_that_it_had);
    tcase_add_test(tests, a_file_set_is_packed_as_it_was_when_it_was_read);
    tcase_add_test(tests, an_rpm_database_that_cannot_be_copied_is_not_taken_for_empty);
}
