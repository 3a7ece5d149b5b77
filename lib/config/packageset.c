#include "config/packageset.h"

#include "core/counted.h"
#include "core/digest.h"
#include "core/text.h"

enum { HASH_LENGTH = 16, COLUMNS = 4 };

static const char *const KINDS[] = {"apt", "dnf", "conda", "pip", "file"};

static const char *kind_of(const char *call)
{
    for (gsize i = 0; i < G_N_ELEMENTS(KINDS); i++) {
        if (g_str_has_prefix(call, KINDS[i]))
            return KINDS[i];
    }
    return NULL;
}

static gboolean is_systems(const char *call)
{
    return g_str_has_prefix(call, "apt") || g_str_has_prefix(call, "dnf");
}

const char *img_package_pin_kind(const ImgPackagePin *pin)
{
    return kind_of(pin->call);
}

char *img_package_pin_format(const ImgPackagePin *pin)
{
    return g_strjoin(" ", pin->name, pin->version, img_text_or(pin->digest, "-"), pin->file,
                     pin->replaces, NULL);
}

void img_package_pin_append_columns(const ImgPackagePin *pin, GString *text)
{
    const char *columns[] = {pin->call, pin->name, pin->version,
                             pin->digest ? img_digest_hex(pin->digest) : "-", pin->file};
    for (gsize i = 0; i < G_N_ELEMENTS(columns); i++)
        g_string_append(g_string_append(text, i > 0 ? "\t" : ""), columns[i]);
}

static void pin_free(ImgPackagePin *pin)
{
    g_free(pin->call);
    g_free(pin->name);
    g_free(pin->version);
    g_free(pin->digest);
    g_free(pin->file);
    g_free(pin->replaces);
    g_free(pin);
}

ImgPackageSet *img_package_set_new(const char *name, const char *platform)
{
    return img_counted_new(ImgPackageSet, g_strdup(name), .platform = g_strdup(platform),
                           .pins = img_array_new(pin_free));
}

gboolean img_package_set_add(ImgPackageSet *set, const char *call, const char *line, GError **error)
{
    g_autoptr(ImgList) words = img_list_split(line, " \t\n");
    const char *digest = img_at(words, 2);
    gboolean has_digest = img_digest_is_valid(digest);
    /* A file that has no digest is installed unchecked, which the system's never are. */
    gboolean replaces = g_str_has_suffix(call, IMG_CALL_UPGRADE) && words->len > COLUMNS;
    if (!kind_of(call) || words->len != (guint)(COLUMNS + replaces) ||
        (!has_digest && (!img_text_is(digest, "-") || is_systems(call))))
        return img_fail(error, IMG_ERROR_INVALID,
                        "%s: '%.200s' is not a package's name, version, SHA-256 and file", call,
                        line);
    ImgPackagePin *pin = img_new(ImgPackagePin, g_strdup(call), g_strdup(words->pdata[0]),
                                 g_strdup(words->pdata[1]), g_strdup(has_digest ? digest : NULL),
                                 g_strdup(words->pdata[3]), g_strdup(img_at(words, COLUMNS)));
    g_ptr_array_add(set->pins, pin);
    return TRUE;
}

static int compare_pins(gconstpointer a, gconstpointer b)
{
    const ImgPackagePin *one = *(ImgPackagePin *const *)a, *other = *(ImgPackagePin *const *)b;
    int order = strcmp(one->call, other->call);
    if (order == 0)
        order = strcmp(one->name, other->name);
    return order ? order : strcmp(one->file, other->file);
}

void img_package_set_finish(ImgPackageSet *set)
{
    g_ptr_array_sort(set->pins, compare_pins);
    g_autoptr(GString) text = g_string_new(NULL);
    img_foreach (const ImgPackagePin *, pin, set->pins) {
        img_package_pin_append_columns(pin, text);
        g_string_append_c(text, '\n');
        /* A download needs curl, which may or may not be in the base. */
        set->on_base |= is_systems(pin->call) || g_str_has_prefix(pin->call, "file");
    }
    g_autofree char *digest = img_digest_of(text->str, text->len);
    set->hash = g_strndup(img_digest_hex(digest), HASH_LENGTH);
}

gboolean img_package_pin_is_wheel(const ImgPackagePin *pin)
{
    return img_text_matches("[^?#]*\\.whl([?#].*)?", pin->file);
}

gboolean img_package_pin_is_tool(const ImgPackagePin *pin)
{
    return g_str_has_suffix(pin->call, "-build");
}

char *img_package_pin_path(const ImgPackagePin *pin)
{
    return g_str_has_prefix(pin->file, "./") ? g_uri_unescape_string(pin->file + 2, NULL) : NULL;
}

gboolean img_package_set_has_call(const ImgPackageSet *set, const char *call)
{
    img_foreach (const ImgPackagePin *, pin, set->pins) {
        if (img_text_is(pin->call, call))
            return TRUE;
    }
    return FALSE;
}

ImgPackageSet *img_package_set_of(const char *name, const char *platform, const GPtrArray *pins)
{
    ImgPackageSet *set = img_package_set_new(name, platform);
    img_foreach (const ImgPackagePin *, pin, pins) {
        g_autofree char *line = img_package_pin_format(pin);
        img_package_set_add(set, pin->call, line, NULL);
    }
    img_package_set_finish(set);
    return set;
}

ImgPackageSet *img_package_set_choose(const ImgPackageSet *set, const GPtrArray *chosen)
{
    g_autoptr(GPtrArray) pins = g_ptr_array_new();
    img_foreach (ImgPackagePin *, pin, set->pins) {
        if (img_package_pin_is_tool(pin) || g_ptr_array_find((GPtrArray *)chosen, pin, NULL))
            g_ptr_array_add(pins, pin);
    }
    return img_package_set_of(set->name, set->platform, pins);
}

static void clear_set(ImgPackageSet *set)
{
    g_free(set->name);
    g_free(set->wants);
    g_free(set->sources);
    g_free(set->platform);
    g_free(set->hash);
    img_array_free(set->pins);
}
IMG_DEFINE_COUNTED(ImgPackageSet, img_package_set, set, clear_set)

gboolean img_package_sets_equal(const ImgPackageSet *a, const ImgPackageSet *b)
{
    return a == b || (a && b && img_text_is(a->hash, b->hash));
}

const ImgPackagePin *img_package_set_find(const ImgPackageSet *set, const ImgPackagePin *like)
{
    const ImgPackagePin *found = NULL;
    img_foreach (const ImgPackagePin *, pin, set ? set->pins : NULL) {
        /* A name may be there twice, as a tool that two source packages are built with. */
        if (img_text_is(pin->name, like->name) && img_text_is(pin->call, like->call) &&
            (!found || img_text_is(pin->file, like->file)))
            found = pin;
    }
    return found;
}

const ImgPackagePin *img_package_set_find_same(const ImgPackageSet *set, const ImgPackagePin *like)
{
    const ImgPackagePin *found = img_package_set_find(set, like);
    if (found || !set || !is_systems(like->call))
        return found;
    img_foreach (const ImgPackagePin *, pin, set->pins) {
        if (is_systems(pin->call) && img_text_is(pin->name, like->name))
            return pin;
    }
    return NULL;
}

gboolean img_package_pin_is_upgrade(const ImgPackagePin *pin)
{
    return g_str_has_suffix(pin->call, IMG_CALL_UPGRADE);
}
