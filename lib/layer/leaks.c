#include "layer/leaks.h"

#include "core/secrets.h"
#include "core/text.h"
#include "files/untar.h"

enum { PIECE = 1 << 18, SHORTEST = 4, SMALL_FILE = 4 << 10 };

/* A value that no package holds by chance. Others, such as `__token__` or a user's name, count only
 * as whole words, and only in small files outside these folders. */
static const char OPAQUE[] = ".{16,}|(?=.*[0-9])(?=.*[A-Za-z]).{8,}";
static const char PACKAGED[] =
    "(usr/(?!local/(s?bin|etc|src)/|src/)|var/lib/(dpkg|apt|rpm)/|opt/conda/"
    "|opt/imgctl/|etc/(pam|security|login|sudoers|sub[ug]id|passwd|group"
    "|g?shadow)|.*/(site-packages|dist-packages|node_modules)/).*";

typedef struct {
    char *title;
    GBytes *bytes;
    gboolean is_opaque;
} Needle;

struct ImgLeaks {
    GPtrArray *needles;
    gsize longest;
};

static void needle_free(Needle *needle)
{
    g_free(needle->title);
    g_bytes_unref(needle->bytes);
    g_free(needle);
}

ImgLeaks *img_leaks_new(void)
{
    return img_new(ImgLeaks, .needles = img_array_new(needle_free));
}

void img_leaks_free(ImgLeaks *leaks)
{
    img_array_free(leaks->needles);
    g_free(leaks);
}

gboolean img_leaks_is_empty(const ImgLeaks *leaks)
{
    return leaks->needles->len == 0;
}

static void add_needle(ImgLeaks *leaks, const char *title, const void *bytes, gsize size,
                       gboolean is_opaque)
{
    g_ptr_array_add(leaks->needles,
                    img_new(Needle, g_strdup(title), g_bytes_new(bytes, size), is_opaque));
    leaks->longest = MAX(leaks->longest, size);
}

/* base64 ends a line after 76 characters, and its last ones depend on what follows the value. */
static char *start_in_base64(const char *text)
{
    enum { LINE_BYTES = 57 };
    return g_base64_encode((const guchar *)text, MIN(strlen(text) / 3 * 3, LINE_BYTES));
}

void img_leaks_add(ImgLeaks *leaks, const char *title, GBytes *value)
{
    gsize size = 0;
    const char *bytes = g_bytes_get_data(value, &size);
    if (size < SHORTEST)
        return;
    if (memchr(bytes, '\0', size)) {
        add_needle(leaks, title, bytes, size, TRUE);
        return;
    }
    g_autofree char *text = g_strstrip(img_text_clean(bytes, size));
    g_autofree char *written = g_strstrip(g_strndup(bytes, size));
    g_autoptr(ImgList) words = img_secrets_find_passwords(text), forms = img_list_new();
    img_list_add_once(words, text);
    img_list_add_once(words, written);
    img_list_each (words, word) {
        g_autofree char *escaped = g_uri_escape_string(word, NULL, FALSE);
        /* The start of a file of settings, or of a key, is like that of any other. */
        g_autofree char *encoded = strchr(word, '\n')
                                       ? g_base64_encode((guchar *)word, strlen(word) / 3 * 3)
                                       : start_in_base64(word);
        img_list_add_once(forms, word);
        img_list_add_once(forms, escaped);
        if (img_text_matches(OPAQUE, word))
            img_list_add_once(forms, encoded);
    }
    img_list_each (forms, form) {
        if (strlen(form) >= SHORTEST)
            add_needle(leaks, title, form, strlen(form), img_text_matches(OPAQUE, form));
    }
}

static gboolean holds(const Needle *needle, const char *bytes, gsize size)
{
    gsize length = 0;
    const char *wanted = g_bytes_get_data(needle->bytes, &length), *end = bytes + size;
    for (const char *at = bytes; (at = memmem(at, end - at, wanted, length)); at++) {
        gboolean starts_word = at == bytes || !g_ascii_isalnum(at[-1]);
        gboolean ends_word = at + length == end || !g_ascii_isalnum(at[length]);
        if (needle->is_opaque || (starts_word && ends_word))
            return TRUE;
    }
    return FALSE;
}

typedef struct {
    const ImgLeaks *leaks;
    ImgTask *task;
    char *buffer;
    const char *place;   /* What is being searched, */
    gboolean takes_weak; /* and whether values that are not opaque count there. */
} Search;

static gboolean check_bytes(const Search *search, const char *bytes, gsize size, GError **error)
{
    img_foreach (const Needle *, needle, search->leaks->needles) {
        if ((needle->is_opaque || search->takes_weak) && holds(needle, bytes, size))
            return img_fail(error, IMG_ERROR_FAILED,
                            "%s is in %s, where anyone who pulls the image could read it. Use it "
                            "where it is mounted, or delete the copy in the command that makes it",
                            needle->title, search->place);
    }
    return TRUE;
}

/* Each piece starts with the end of the one before, so that no value is missed between two. */
static gboolean check_stream(ImgStream content, void *data, GError **error)
{
    const Search *search = data;
    for (gsize kept = 0;;) {
        gssize count = content.read(content.source, search->buffer + kept, PIECE, error);
        if (count <= 0)
            return count == 0;
        gsize size = kept + count;
        if (!check_bytes(search, search->buffer, size, error) ||
            !img_task_check(search->task, error))
            return FALSE;
        kept = MIN(size, search->leaks->longest);
        memmove(search->buffer, search->buffer + size - kept, kept);
    }
}

/* A file that only has the name of a compressed one is no fault. */
static gboolean check_compressed(Search *search, ImgStream content, GError **error)
{
    g_autoptr(GError) cause = NULL;
    img_untar_uncompress(content, check_stream, search, &cause);
    if (cause && !img_error_is(cause, IMG_ERROR_UNAVAILABLE))
        return img_pass_on(error, cause);
    return TRUE;
}

static gboolean check_node(const ImgNode *node, ImgStream content, void *data, GError **error)
{
    Search *search = data;
    g_autofree char *folder = g_path_get_dirname(node->path);
    g_autofree char *in_folder = g_strconcat("the name of a file or a link in /", folder, NULL);
    g_autofree char *names = g_strconcat(node->path, "\n", node->target, NULL);
    search->place = in_folder;
    search->takes_weak = FALSE;
    if (!check_bytes(search, names, strlen(names), error))
        return FALSE;

    g_autofree char *rooted = g_strconcat("/", node->path, NULL);
    search->place = rooted;
    search->takes_weak = node->size <= SMALL_FILE && !img_text_matches(PACKAGED, node->path);
    if (node->size > 0 && img_text_matches(".*\\.(gz|tgz|zst)", node->path))
        return check_compressed(search, content, error);
    return node->size == 0 || check_stream(content, search, error);
}

gboolean img_leaks_check(const ImgLeaks *leaks, ImgTask *task, const ImgAssembly *image,
                         GError **error)
{
    if (img_leaks_is_empty(leaks))
        return TRUE;
    g_autofree char *buffer = g_malloc(leaks->longest + PIECE);
    Search search = {leaks, task, buffer, .place = "the image's variables or labels"};
    if (!check_bytes(&search, g_bytes_get_data(image->config, NULL),
                     g_bytes_get_size(image->config), error))
        return FALSE;
    img_map_each (image->layers, layer) {
        if (((const ImgLayer *)layer->item)->is_known)
            continue;
        g_auto(ImgLayerReader) reader = {0};
        if (!img_untar_nodes(img_layer_open(layer->item, &reader), check_node, &search, error))
            return FALSE;
    }
    return TRUE;
}
