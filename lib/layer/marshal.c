#include "layer/marshal.h"

#include "core/list.h"

#include <string.h>

enum { SHARED = 0x80, DEPTH_LIMIT = 400, PYTHON_3_8 = 3410, PYTHON_3_11 = 3450 };

/* A code object has numbers, these many objects, its first line's number, and more objects. */
enum { BEFORE_LINE = 8, WORD = 4 };

typedef struct Object {
    guint8 type;
    const guint8 *bytes; /* Its value, or a code object's first numbers. */
    guint32 size;
    const guint8 *line;
    guint32 count;
    struct Object **items;
    guint hash, uses;
    gint64 reference; /* Its number once it has been written as shared, else -1. */
} Object;

typedef struct {
    const guint8 *at, *end;
    guint version;
    GPtrArray *all, *references;
    GHashTable *distinct;
} Reader;

static void object_free(Object *object)
{
    g_free(object->items);
    g_free(object);
}

static guint hash_object(gconstpointer object)
{
    return ((const Object *)object)->hash;
}

/* Equal items are one object by now. No two code objects are equal. */
static gboolean are_equal(gconstpointer one, gconstpointer other)
{
    const Object *a = one, *b = other;
    if (a->type != b->type || a->size != b->size || a->count != b->count || a->type == 'c')
        return a == b;
    if (a->size > 0 && memcmp(a->bytes, b->bytes, a->size) != 0)
        return FALSE;
    return a->count == 0 || memcmp(a->items, b->items, a->count * sizeof *a->items) == 0;
}

static int compare(const void *one, const void *other)
{
    const Object *a = *(Object *const *)one, *b = *(Object *const *)other;
    if (a->type != b->type)
        return a->type - b->type;
    if (a->size != b->size)
        return a->size < b->size ? -1 : 1;
    if (a->count != b->count)
        return a->count < b->count ? -1 : 1;
    int order = a->size > 0 ? memcmp(a->bytes, b->bytes, a->size) : 0;
    for (guint32 i = 0; order == 0 && a != b && i < a->count; i++)
        order = compare(&a->items[i], &b->items[i]);
    return order;
}

static const guint8 *take(Reader *reader, gint64 size)
{
    if (size < 0 || size > reader->end - reader->at)
        return NULL;
    reader->at += size;
    return reader->at - size;
}

/* Of one byte or of four, little-endian; -1 past the end. */
static gint64 take_number(Reader *reader, int width)
{
    const guint8 *bytes = take(reader, width);
    guint32 number = 0;
    if (!bytes)
        return -1;
    memcpy(&number, bytes, width);
    return GUINT32_FROM_LE(number);
}

static gboolean take_bytes(Reader *reader, Object *object, guint8 type, gint64 size)
{
    object->type = type;
    object->bytes = take(reader, size);
    object->size = size;
    return object->bytes != NULL;
}

static Object *read_object(Reader *reader, guint depth);

static gboolean take_items(Reader *reader, Object *object, gint64 count, guint depth)
{
    if (count < 0 || count > reader->end - reader->at)
        return FALSE;
    object->count = count;
    object->items = g_new(Object *, count);
    for (guint32 i = 0; i < count; i++) {
        if (object->type == 'c' && i == BEFORE_LINE) {
            object->line = take(reader, WORD);
            if (!object->line)
                return FALSE;
        }
        object->items[i] = read_object(reader, depth + 1);
        if (!object->items[i])
            return FALSE;
    }
    return TRUE;
}

/* Its count of digits has the number's sign, and is kept with them. */
static gboolean take_long(Reader *reader, Object *object)
{
    gint64 digits = take_number(reader, WORD);
    if (digits < 0)
        return FALSE;
    reader->at -= WORD;
    return take_bytes(reader, object, 'l', WORD + 2 * ABS((gint64)(gint32)digits));
}

static gboolean take_code(Reader *reader, Object *object, guint depth)
{
    gboolean is_new = reader->version >= PYTHON_3_11;
    int numbers = reader->version >= PYTHON_3_8 && !is_new ? 6 : 5;
    if (!take_bytes(reader, object, 'c', numbers * WORD))
        return FALSE;
    return take_items(reader, object, BEFORE_LINE + (is_new ? 2 : 1), depth);
}

/* Gives it the one type that stands for all its spellings. */
static gboolean read_value(Reader *reader, Object *object, guint depth)
{
    switch (object->type) {
    case 'N': /* None, False, True and the ellipsis. */
    case 'F':
    case 'T':
    case '.':
        return TRUE;
    case 'i':
        return take_bytes(reader, object, 'i', WORD);
    case 'g':
        return take_bytes(reader, object, 'g', sizeof(double));
    case 'y':
        return take_bytes(reader, object, 'y', 2 * sizeof(double));
    case 'l':
        return take_long(reader, object);
    case 's':
        return take_bytes(reader, object, 's', take_number(reader, WORD));
    case 't':
    case 'u':
        return take_bytes(reader, object, 'u', take_number(reader, WORD));
    case 'a':
    case 'A':
        return take_bytes(reader, object, 'a', take_number(reader, WORD));
    case 'z':
    case 'Z':
        return take_bytes(reader, object, 'a', take_number(reader, 1));
    case ')':
        object->type = '(';
        return take_items(reader, object, take_number(reader, 1), depth);
    case '(':
    case '>':
        return take_items(reader, object, take_number(reader, WORD), depth);
    case ':':
        return take_items(reader, object, 3, depth);
    case 'c':
        return take_code(reader, object, depth);
    default:
        return FALSE;
    }
}

/* Returns the first object that was read with its value. */
static Object *settle(Reader *reader, Object *object)
{
    if (object->type == '>' && object->count > 1)
        qsort(object->items, object->count, sizeof *object->items, compare);
    object->hash = object->type;
    for (guint32 i = 0; i < object->size; i++)
        object->hash = object->hash * 33 + object->bytes[i];
    for (guint32 i = 0; i < object->count; i++)
        object->hash = object->hash * 33 + object->items[i]->hash;

    Object *first = g_hash_table_lookup(reader->distinct, object);
    if (first)
        return first;
    g_hash_table_add(reader->distinct, object);
    for (guint32 i = 0; i < object->count; i++)
        object->items[i]->uses++;
    return object;
}

static Object *read_object(Reader *reader, guint depth)
{
    gint64 tag = take_number(reader, 1);
    if (tag < 0 || depth > DEPTH_LIMIT)
        return NULL;
    if (tag == 'r')
        return img_at(reader->references, take_number(reader, WORD));

    Object *object = img_new(Object, .type = tag & ~SHARED, .reference = -1);
    g_ptr_array_add(reader->all, object);
    guint reference = reader->references->len;
    if (tag & SHARED)
        g_ptr_array_add(reader->references, NULL);
    if (!read_value(reader, object, depth))
        return NULL;
    object = settle(reader, object);
    if (tag & SHARED)
        reader->references->pdata[reference] = object;
    return object;
}

static void put_number(GByteArray *out, guint32 number, guint width)
{
    number = GUINT32_TO_LE(number);
    g_byte_array_append(out, (guint8 *)&number, width);
}

static void write_object(Object *object, guint32 *references, GByteArray *out)
{
    if (object->reference >= 0) {
        put_number(out, 'r', 1);
        put_number(out, object->reference, WORD);
        return;
    }
    guint8 type = object->type;
    guint32 length = object->size + object->count;
    if (type == 'a' && length <= G_MAXUINT8)
        type = 'z';
    if (type == '(' && length <= G_MAXUINT8)
        type = ')';
    gboolean is_shared = object->uses > 1 && !strchr("NFT.", type);
    if (is_shared)
        object->reference = (*references)++;

    put_number(out, is_shared ? type | SHARED : type, 1);
    if (strchr("z)", type))
        put_number(out, length, 1);
    else if (strchr("sua(>", type))
        put_number(out, length, WORD);
    if (object->size > 0)
        g_byte_array_append(out, object->bytes, object->size);
    for (guint32 i = 0; i < object->count; i++) {
        if (type == 'c' && i == BEFORE_LINE)
            g_byte_array_append(out, object->line, WORD);
        write_object(object->items[i], references, out);
    }
}

gboolean img_marshal_settle(const guint8 *data, gsize size, guint version, GByteArray *out)
{
    g_autoptr(GPtrArray) all = img_array_new(object_free), references = g_ptr_array_new();
    g_autoptr(GHashTable) distinct = g_hash_table_new(hash_object, are_equal);
    Reader reader = {data, data + size, version, all, references, distinct};
    Object *object = read_object(&reader, 0);
    if (!object || reader.at != reader.end)
        return FALSE;
    guint32 written = 0;
    write_object(object, &written, out);
    return TRUE;
}
