/* What is read of an image's files: the probe's report, a layer's tar, and Python's bytecode. */
#include "fuzz.h"
#include "layer/marshal.h"
#include "layer/owners.h"
#include "layer/split.h"
#include "layer/tidy.h"
#include "layer/waste.h"

static void read_bytecode(const char *text, gsize size)
{
    g_autoptr(GByteArray) once = g_byte_array_new(), twice = g_byte_array_new();
    if (!img_marshal_settle((const guint8 *)text, size, 3495, once))
        return;
    g_assert_true(img_marshal_settle(once->data, once->len, 3495, twice));
    g_assert_cmpmem(once->data, once->len, twice->data, twice->len);
}

static void read_report(ImgStretch report)
{
    g_autoptr(ImgFileTree) tree = img_filetree_read(img_stretch_stream(&report), TRUE, NULL);
    if (!tree || !img_owners_find(tree, NULL))
        return;
    img_dates_find_recent(tree, NULL, G_MAXINT64);
    if (img_tidy_tree(tree, NULL, IMG_MAKER_INSTALLERS, NULL) &&
        img_dates_settle(tree, NULL, IMG_MAKER_INSTALLERS, NULL))
        g_ptr_array_unref(img_split_tree(tree, IMG_SPLIT_FEWEST));
}

static void read_layer(ImgStretch tar)
{
    ImgFileTree *tree = img_weights_read_layer(img_stretch_stream(&tar), NULL);
    if (!tree)
        return;
    g_autoptr(GPtrArray) trees = img_array_new(img_filetree_unref);
    g_ptr_array_add(trees, tree);
    g_autoptr(ImgWeights) weights = img_weights_new(trees, NULL);
    g_ptr_array_unref(img_waste_find(weights));
}

void fuzz(const char *text, gsize size)
{
    read_bytecode(text, size);
    g_autoptr(ImgSpool) spool = img_spool_new(NULL);
    g_autoptr(GBytes) bytes = g_bytes_new_static(text, size);
    ImgStretch whole;
    g_assert_true(img_spool_add(spool, bytes, &whole, NULL));
    read_report(whole);
    read_layer(whole);
}
