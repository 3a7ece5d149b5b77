/* A changed folder goes through the probe, a split and tar, and libarchive lays the layers over a
 * copy of what it was. Seeded: the row's number is the seed. */
#include "core/digest.h"
#include "files/disk.h"
#include "files/tar.h"
#include "layer/split.h"
#include "probe/changes.h"
#include "tests.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { SEEDS = 40, STEPS = 80, PACKAGES = 12, LARGE = 9 << 20, TICK_US = 20000 };

static int pick(GRand *chance, int count)
{
    return g_rand_int_range(chance, 0, count);
}

/* Few names, so that a later step meets what an earlier one made. */
static char *some_path(GRand *chance, const char *root)
{
    static const char *const names[] = {"etc", "usr", "a", "a.b", "a b\t\n", "é", "\xff%41"};
    GString *path = g_string_new(root);
    for (int depth = 1 + pick(chance, 4); depth > 0; depth--) {
        g_autofree char *long_name = g_strnfill(90 + pick(chance, 2) * 120, 'n');
        g_string_append_printf(
            path, "/%s", pick(chance, 12) ? names[pick(chance, G_N_ELEMENTS(names))] : long_name);
    }
    return g_string_free(path, FALSE);
}

static gboolean is_file(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static void write_file(GRand *chance, const char *path)
{
    static const int sizes[] = {0, 1, 511, 512, 513, 200 << 10};
    int size = pick(chance, 25) ? sizes[pick(chance, G_N_ELEMENTS(sizes))] : LARGE;
    g_autofree char *bytes = g_strnfill(size, (char)('a' + pick(chance, 26)));
    ck_assert(g_file_set_contents_full(path, bytes, size, G_FILE_SET_CONTENTS_NONE, 0644, NULL));
}

/* Its size and its mtime stay as they were. */
static void change_secretly(const char *path)
{
    struct stat status;
    int fd = open(path, O_WRONLY);
    ck_assert_int_eq(fstat(fd, &status), 0);
    ck_assert_int_ge(write(fd, "!", MIN(status.st_size, 1)), 0);
    futimens(fd, (struct timespec[]){status.st_atim, status.st_mtim});
    close(fd);
}

static void change_settings(GRand *chance, const char *path)
{
    static const mode_t modes[] = {0700, 0755, 04755, 01777};
    const char value[] = {'=', '\0', '\n', (char)pick(chance, 256)};
    uid_t owner = pick(chance, 2) ? 1014 : 3000000;
    mode_t mode = modes[pick(chance, G_N_ELEMENTS(modes))];
    ck_assert(geteuid() != 0 || lchown(path, owner, owner + 1) == 0);
    if (g_file_test(path, G_FILE_TEST_IS_SYMLINK))
        return;
    ck_assert_int_eq(chmod(path, mode), 0);
    (void)setxattr(path, "user.a b", value, sizeof value, 0); /* Not every disk has these. */
}

static void take_step(GRand *chance, const char *root, ImgList *made)
{
    g_autofree char *fresh = some_path(chance, root);
    const char *known = made->len > 0 ? made->pdata[pick(chance, (int)made->len)] : fresh;
    g_autofree char *path = g_strdup(pick(chance, 2) ? fresh : known);
    g_autofree char *parent = g_path_get_dirname(path);
    const char *other = made->len > 0 ? made->pdata[pick(chance, (int)made->len)] : path;
    int kind = pick(chance, 12);
    if (g_mkdir_with_parents(parent, 0755) != 0)
        return;
    img_list_add(made, pick(chance, 4) || img_text_is(parent, root) ? path : parent);

    if (kind == 0 && is_file(path)) {
        change_secretly(path);
    } else if (kind <= 2 && g_file_test(path, G_FILE_TEST_EXISTS)) {
        change_settings(chance, path);
    } else {
        img_disk_remove(path);
        if (kind == 3)
            ck_assert_int_eq(mkdir(path, 0750), 0);
        else if (kind == 4)
            ck_assert_int_eq(symlink(path + strlen(root) - 1, path), 0);
        else if (kind == 5)
            ck_assert_int_eq(mkfifo(path, 0640), 0);
        else if (kind <= 7 && is_file(other))
            ck_assert_int_eq(link(other, path), 0);
        else if (kind != 8)
            write_file(chance, path);
    }
}

static void take_steps(guint seed, const char *root, ImgList *made)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(seed);
    for (int i = 0; i < STEPS; i++)
        take_step(chance, root, made);
}

static gssize read_file(void *file, void *buffer, gsize size, G_GNUC_UNUSED GError **error)
{
    return (gssize)fread(buffer, 1, size, file);
}

static ImgFileTree *read_report(FILE *report, gboolean has_content)
{
    rewind(report);
    ImgFileTree *tree = img_filetree_read((ImgStream){read_file, report}, has_content, NULL);
    ck_assert_ptr_nonnull(tree);
    ck_assert_int_eq(fclose(report), 0);
    return tree;
}

static FILE *list_files(const char *root, gboolean by_content)
{
    FILE *listing = tmpfile();
    img_changes_list(root, NULL, by_content, listing);
    rewind(listing);
    return listing;
}

static void give_owners(guint seed, ImgFileTree *tree)
{
    static const char *const kinds[] = {"deb", "conda", "pip"};
    g_autoptr(GRand) chance = g_rand_new_with_seed(seed);
    const ImgOwner *owners[PACKAGES];
    for (int i = 0; i < PACKAGES; i++)
        owners[i] =
            img_filetree_add_owner(tree, kinds[i % 3], (char[]){(char)('a' + i), 0}, "1", "");
    g_autoptr(GPtrArray) nodes = img_filetree_nodes(tree);
    img_foreach (const ImgNode *, node, nodes) {
        if (pick(chance, 4))
            img_filetree_claim(tree, node->path, owners[pick(chance, PACKAGES)]);
    }
}

/* @written has the paths of this layer, beyond which no hard link may reach. */
static void apply_entry(struct archive *tar, struct archive_entry *entry, const char *root,
                        ImgList *written)
{
    g_autofree char *path = g_canonicalize_filename(archive_entry_pathname(entry), root);
    char *whiteout = strstr(path, "/.wh.");
    if (whiteout) {
        memmove(whiteout + 1, whiteout + 5, strlen(whiteout + 5) + 1);
        img_disk_remove(path);
        return;
    }
    struct stat status;
    if (lstat(path, &status) == 0 &&
        !(S_ISDIR(status.st_mode) && archive_entry_filetype(entry) == AE_IFDIR))
        img_disk_remove(path);
    (void)lremovexattr(path, "user.a b");
    archive_entry_set_pathname(entry, path);
    if (archive_entry_hardlink(entry)) {
        g_autofree char *first = g_canonicalize_filename(archive_entry_hardlink(entry), root);
        ck_assert(img_list_has(written, first));
        archive_entry_set_hardlink(entry, first);
    }
    img_list_add(written, path);
    int flags = ARCHIVE_EXTRACT_OWNER | ARCHIVE_EXTRACT_PERM | ARCHIVE_EXTRACT_XATTR;
    ck_assert_msg(archive_read_extract(tar, entry, flags) == ARCHIVE_OK, "%s: %s", path,
                  archive_error_string(tar));
}

static void apply_layer(const GPtrArray *nodes, const char *root)
{
    g_autoptr(ImgTar) tarball = img_tar_new_of_nodes(nodes, NULL, NULL);
    g_autoptr(ImgSpool) spool = img_spool_new(NULL);
    ImgStretch whole;
    ck_assert(img_spool_append(spool, img_tar_stream(tarball), &whole, NULL));
    g_autoptr(GBytes) bytes = img_stretch_load(whole, NULL);

    g_autoptr(ImgList) written = img_list_new();
    struct archive *tar = archive_read_new();
    archive_read_support_format_tar(tar);
    archive_read_open_memory(tar, g_bytes_get_data(bytes, NULL), whole.size);
    struct archive_entry *entry = NULL;
    for (int status; (status = archive_read_next_header(tar, &entry)) != ARCHIVE_EOF;) {
        ck_assert_msg(status >= ARCHIVE_WARN, "%s", archive_error_string(tar));
        apply_entry(tar, entry, root, written);
    }
    archive_read_free(tar);
}

/* A line for each file, with all but its times. */
static ImgList *describe(const char *root)
{
    g_autoptr(ImgFileTree) tree = read_report(list_files(root, FALSE), FALSE);
    g_autoptr(GPtrArray) nodes = img_filetree_nodes(tree);
    g_autoptr(GHashTable) inodes = g_hash_table_new(NULL, NULL);
    ImgList *lines = img_list_new();
    img_foreach (const ImgNode *, node, nodes) {
        g_autofree char *path = g_build_filename(root, node->path, NULL), *content = NULL;
        ck_assert(!node->size || g_file_get_contents(path, &content, NULL, NULL));
        g_autofree char *digest = img_digest_of(content, node->size);
        if (node->size && node->inode &&
            !g_hash_table_contains(inodes, GUINT_TO_POINTER(node->inode)))
            g_hash_table_insert(inodes, GUINT_TO_POINTER(node->inode), node->path);
        const char *first = g_hash_table_lookup(inodes, GUINT_TO_POINTER(node->inode));
        img_list_addf(lines, "%s %o %u:%u %s %s %s %s", node->path, node->mode, node->uid,
                      node->gid, node->target, node->attributes, digest,
                      img_text_or(first, node->path));
    }
    return lines;
}

START_TEST(a_tree_that_is_split_and_joined_is_the_same_tree)
{
    g_autoptr(ImgScratch) scratch = img_scratch_new(NULL);
    g_autofree char *image = g_build_filename(scratch->path, "1_", NULL);
    g_autofree char *joined = g_build_filename(scratch->path, "2_", NULL);
    g_autofree char *witness = g_build_filename(image, "untouched", NULL);
    g_autofree char *other_witness = g_build_filename(joined, "untouched", NULL);
    g_autoptr(ImgList) made = img_list_new(), also_made = img_list_new();
    ck_assert(img_disk_write(witness, "x", -1, NULL) &&
              img_disk_write(other_witness, "x", -1, NULL));
    take_steps(_i, image, made);
    take_steps(_i, joined, also_made);
    gboolean by_content = _i % 4 == 0;
    FILE *listing = list_files(image, by_content), *report = tmpfile();
    if (by_content)
        ck_assert_int_eq(chmod(witness, 0644), 0); /* As a copy would, this gives it a new ctime. */
    else
        g_usleep(TICK_US); /* The clock of a ctime is coarse. */
    take_steps(_i + SEEDS, image, made);

    img_changes_write(image, NULL, listing, report);
    ck_assert_int_eq(fclose(listing), 0);
    g_autoptr(ImgFileTree) tree = read_report(report, TRUE);
    ck_assert_ptr_null(img_filetree_find(tree, "untouched"));
    give_owners(_i, tree);
    guint budget = _i % 2 ? IMG_SPLIT_MOST : IMG_SPLIT_FEWEST + _i / 2;
    g_autoptr(GPtrArray) slices = img_split_tree(tree, budget);
    ck_assert(slices->len >= IMG_SPLIT_FEWEST - 1 && slices->len <= budget);
    img_foreach (const ImgSlice *, slice, slices)
        apply_layer(slice->nodes, joined);

    g_autoptr(ImgList) wanted = describe(image), got = describe(joined);
    for (guint i = 0; i < MAX(wanted->len, got->len); i++)
        ck_assert_pstr_eq(img_at(got, i), img_at(wanted, i));
}
END_TEST

void add_rejoin_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_tree_that_is_split_and_joined_is_the_same_tree, 0, SEEDS);
}
