#include "probe/binary.h"

#include <fcntl.h>
#include <unistd.h>

enum { VERSION_INDEX = 0x7fff, CHAIN_LIMIT = 1 << 16 };

/* A table's length is seldom stated, so most spans run to the end of their segment. */
struct ImgBinaryTables {
    GMappedFile *mapped;
    ImgSpan file, strings, symbols, gnu_hash, hash, version_of, relocations[2];
    GHashTable *needs;   /* A version's index -> its place in versions_needed, from 1. */
    GHashTable *defines; /* A version's index -> its name. */
};

#define READ(span, offset, into) img_span_read(span, offset, into, sizeof *(into))

gboolean img_span_read(ImgSpan span, guint64 offset, void *into, gsize size)
{
    if (!span.bytes || offset > span.size || size > span.size - offset)
        return FALSE;
    memcpy(into, span.bytes + offset, size);
    return TRUE;
}

const char *img_span_string(ImgSpan span, guint64 offset)
{
    if (offset >= span.size || !memchr(span.bytes + offset, 0, span.size - offset))
        return NULL;
    return (const char *)span.bytes + offset;
}

static ImgSpan slice(ImgSpan span, guint64 offset, guint64 size)
{
    if (offset >= span.size)
        return (ImgSpan){0};
    return (ImgSpan){span.bytes + offset, MIN(size, span.size - offset)};
}

static gboolean read_segment(const ImgBinaryTables *tables, gsize index, Elf64_Phdr *segment)
{
    Elf64_Ehdr header;
    return READ(tables->file, 0, &header) && index < header.e_phnum &&
           READ(tables->file, header.e_phoff + index * sizeof *segment, segment);
}

static ImgSpan at_address(const ImgBinaryTables *tables, guint64 address)
{
    Elf64_Phdr segment;
    for (gsize i = 0; address && read_segment(tables, i, &segment); i++) {
        guint64 into = address - segment.p_vaddr;
        if (segment.p_type == PT_LOAD && address >= segment.p_vaddr && into < segment.p_filesz)
            return slice(tables->file, segment.p_offset + into, segment.p_filesz - into);
    }
    return (ImgSpan){0};
}

static guint64 dynamic_value(ImgSpan dynamic, gint64 tag)
{
    Elf64_Dyn entry;
    for (gsize at = 0; READ(dynamic, at, &entry) && entry.d_tag != DT_NULL; at += sizeof entry) {
        if (entry.d_tag == tag)
            return entry.d_un.d_val;
    }
    return 0;
}

static const char *name_at(const ImgBinaryTables *tables, guint64 offset)
{
    return g_intern_string(img_span_string(tables->strings, offset));
}

/* DT_AUXILIARY is left alone: the loader passes over one that it does not find. */
static void read_names(ImgBinary *binary, ImgSpan dynamic)
{
    Elf64_Dyn entry;
    for (gsize at = 0; READ(dynamic, at, &entry) && entry.d_tag != DT_NULL; at += sizeof entry) {
        if (entry.d_tag == DT_NEEDED || entry.d_tag == DT_FILTER)
            img_add_once(binary->needed, name_at(binary->tables, entry.d_un.d_val));
        else if (entry.d_tag == DT_SONAME)
            binary->soname = name_at(binary->tables, entry.d_un.d_val);
        else if (entry.d_tag == DT_RPATH)
            binary->rpath = name_at(binary->tables, entry.d_un.d_val);
        else if (entry.d_tag == DT_RUNPATH)
            binary->runpath = name_at(binary->tables, entry.d_un.d_val);
    }
}

static void read_versions_needed(ImgBinary *binary, ImgSpan table)
{
    Elf64_Verneed need;
    Elf64_Vernaux version;
    GArray *all = binary->versions_needed;
    for (guint64 at = 0; READ(table, at, &need); at += need.vn_next) {
        for (guint64 inner = at + need.vn_aux;
             all->len < CHAIN_LIMIT && READ(table, inner, &version); inner += version.vna_next) {
            ImgSymbol wanted = {NULL, name_at(binary->tables, version.vna_name),
                                name_at(binary->tables, need.vn_file)};
            if (wanted.version && wanted.library && !(version.vna_flags & VER_FLG_WEAK)) {
                g_array_append_val(all, wanted);
                g_hash_table_insert(binary->tables->needs,
                                    GUINT_TO_POINTER(version.vna_other & VERSION_INDEX),
                                    GUINT_TO_POINTER(all->len));
            }
            if (version.vna_next == 0)
                break;
        }
        if (need.vn_next == 0)
            break;
    }
}

static void read_versions_defined(const ImgBinaryTables *tables, ImgSpan table)
{
    Elf64_Verdef definition;
    Elf64_Verdaux first;
    for (guint64 at = 0; READ(table, at, &definition); at += definition.vd_next) {
        if (READ(table, at + definition.vd_aux, &first))
            g_hash_table_insert(tables->defines,
                                GUINT_TO_POINTER(definition.vd_ndx & VERSION_INDEX),
                                (void *)name_at(tables, first.vda_name));
        if (definition.vd_next == 0)
            break;
    }
}

static void read_dynamic(ImgBinary *binary, ImgSpan dynamic)
{
    ImgBinaryTables *tables = binary->tables;
    tables->strings = at_address(tables, dynamic_value(dynamic, DT_STRTAB));
    tables->symbols = at_address(tables, dynamic_value(dynamic, DT_SYMTAB));
    tables->gnu_hash = at_address(tables, dynamic_value(dynamic, DT_GNU_HASH));
    tables->hash = at_address(tables, dynamic_value(dynamic, DT_HASH));
    tables->version_of = at_address(tables, dynamic_value(dynamic, DT_VERSYM));
    /* The relative ones come first, name no symbol, and are most of a large library's. */
    ImgSpan all = slice(at_address(tables, dynamic_value(dynamic, DT_RELA)), 0,
                        dynamic_value(dynamic, DT_RELASZ));
    tables->relocations[0] =
        slice(all, dynamic_value(dynamic, DT_RELACOUNT) * sizeof(Elf64_Rela), all.size);
    tables->relocations[1] = slice(at_address(tables, dynamic_value(dynamic, DT_JMPREL)), 0,
                                   dynamic_value(dynamic, DT_PLTRELSZ));
    read_names(binary, dynamic);
    read_versions_needed(binary, at_address(tables, dynamic_value(dynamic, DT_VERNEED)));
    read_versions_defined(tables, at_address(tables, dynamic_value(dynamic, DT_VERDEF)));
}

static gboolean read_section(ImgSpan table, guint64 index, Elf64_Shdr *section)
{
    return READ(table, index * sizeof *section, section);
}

/* A count or an index that is too large for the file's header stands in the first section's. */
static void read_sections(ImgBinary *binary, const Elf64_Ehdr *header)
{
    ImgSpan file = binary->tables->file, table = slice(file, header->e_shoff, file.size);
    Elf64_Shdr section;
    if (header->e_shoff == 0 || !read_section(table, 0, &section))
        return;
    guint64 count = header->e_shnum ? header->e_shnum : section.sh_size;
    guint64 of_names = header->e_shstrndx == SHN_XINDEX ? section.sh_link : header->e_shstrndx;
    if (!read_section(table, of_names, &section))
        return;
    ImgSpan names = slice(file, section.sh_offset, section.sh_size);
    for (guint64 i = 1; i < count && read_section(table, i, &section); i++) {
        const char *name = img_span_string(names, section.sh_name);
        if (img_text_is(name, ".nv_fatbin"))
            binary->fatbin = slice(file, section.sh_offset, section.sh_size);
        else if (img_text_is(name, ".rodata"))
            binary->constants = slice(file, section.sh_offset, section.sh_size);
    }
}

static ImgBinaryState read_file(ImgBinary *binary, int machine)
{
    ImgSpan file = binary->tables->file, dynamic = {0};
    Elf64_Ehdr header;
    guint32 magic = 0;
    if (READ(file, 0, &magic) && magic == IMG_FATBIN_MAGIC)
        binary->fatbin = file;
    if (file.size < SELFMAG || memcmp(file.bytes, ELFMAG, SELFMAG) != 0)
        return IMG_BINARY_NOT_ELF;
    if (!READ(file, 0, &header))
        return IMG_BINARY_CUT_SHORT;
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != machine)
        return IMG_BINARY_FOREIGN;
    for (gsize i = 0; i < header.e_phnum; i++) {
        Elf64_Phdr segment;
        if (!read_segment(binary->tables, i, &segment))
            return IMG_BINARY_CUT_SHORT;
        ImgSpan content = slice(file, segment.p_offset, segment.p_filesz);
        if (segment.p_type == PT_LOAD && content.size < segment.p_filesz)
            return IMG_BINARY_CUT_SHORT;
        if (segment.p_type == PT_DYNAMIC)
            dynamic = content;
        if (segment.p_type == PT_INTERP)
            binary->interpreter = g_intern_string(img_span_string(content, 0));
    }
    read_dynamic(binary, dynamic);
    read_sections(binary, &header);
    return IMG_BINARY_SOUND;
}

ImgBinary *img_binary_open(const char *path, int machine)
{
    ImgBinary *binary = g_new0(ImgBinary, 1);
    ImgBinaryTables *tables = binary->tables = g_new0(ImgBinaryTables, 1);
    binary->path = g_intern_string(path);
    binary->needed = g_ptr_array_new();
    binary->versions_needed = g_array_new(FALSE, FALSE, sizeof(ImgSymbol));
    tables->needs = g_hash_table_new(NULL, NULL);
    tables->defines = g_hash_table_new(NULL, NULL);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) {
        binary->state = IMG_BINARY_UNREADABLE;
        return binary;
    }
    tables->mapped = g_mapped_file_new_from_fd(descriptor, FALSE, NULL);
    close(descriptor);
    if (tables->mapped)
        tables->file = (ImgSpan){(guint8 *)g_mapped_file_get_contents(tables->mapped),
                                 g_mapped_file_get_length(tables->mapped)};
    binary->state = read_file(binary, machine);
    return binary;
}

void img_binary_free(ImgBinary *binary)
{
    g_clear_pointer(&binary->tables->mapped, g_mapped_file_unref);
    g_hash_table_unref(binary->tables->needs);
    g_hash_table_unref(binary->tables->defines);
    g_free(binary->tables);
    g_ptr_array_unref(binary->needed);
    g_array_unref(binary->versions_needed);
    g_free(binary);
}

static guint version_index(const ImgBinaryTables *tables, guint64 symbol)
{
    Elf64_Versym index = VER_NDX_GLOBAL;
    READ(tables->version_of, symbol * sizeof index, &index);
    return index & VERSION_INDEX;
}

static void add_if_undefined(const ImgBinary *binary, guint64 index, GArray *undefined)
{
    const ImgBinaryTables *tables = binary->tables;
    Elf64_Sym entry;
    if (index == 0 || !READ(tables->symbols, index * sizeof entry, &entry) ||
        entry.st_shndx != SHN_UNDEF || ELF64_ST_BIND(entry.st_info) != STB_GLOBAL)
        return;
    guint place = GPOINTER_TO_UINT(
        g_hash_table_lookup(tables->needs, GUINT_TO_POINTER(version_index(tables, index))));
    ImgSymbol symbol = {0};
    if (place > 0)
        symbol = g_array_index(binary->versions_needed, ImgSymbol, place - 1);
    symbol.name = img_span_string(tables->strings, entry.st_name);
    if (symbol.name)
        g_array_append_val(undefined, symbol);
}

GArray *img_binary_undefined(const ImgBinary *binary)
{
    GArray *undefined = g_array_new(FALSE, FALSE, sizeof(ImgSymbol));
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(binary->tables->relocations); i++) {
        Elf64_Rela relocation;
        for (gsize at = 0; READ(binary->tables->relocations[i], at, &relocation);
             at += sizeof relocation) {
            guint64 index = ELF64_R_SYM(relocation.r_info);
            if (g_hash_table_add(seen, GUINT_TO_POINTER(index)))
                add_if_undefined(binary, index, undefined);
        }
    }
    return undefined;
}

static gboolean matches(const ImgBinaryTables *tables, guint64 index, const ImgSymbol *symbol)
{
    Elf64_Sym entry;
    if (!READ(tables->symbols, index * sizeof entry, &entry) || entry.st_shndx == SHN_UNDEF ||
        !img_text_is(img_span_string(tables->strings, entry.st_name), symbol->name))
        return FALSE;
    guint version = version_index(tables, index);
    const char *defined = g_hash_table_lookup(tables->defines, GUINT_TO_POINTER(version));
    return !symbol->version || version <= VER_NDX_GLOBAL || !defined || defined == symbol->version;
}

static guint32 gnu_hash(const char *name)
{
    guint32 hash = 5381;
    for (; *name; name++)
        hash = hash * 33 + (guint8)*name;
    return hash;
}

static guint32 old_hash(const char *name)
{
    guint32 hash = 0;
    for (; *name; name++) {
        hash = (hash << 4) + (guint8)*name;
        hash ^= (hash >> 24) & 0xf0;
    }
    return hash & 0xfffffff;
}

static gboolean in_gnu_hash(const ImgBinaryTables *tables, const ImgSymbol *symbol)
{
    struct {
        guint32 buckets, first, filter_words, shift;
    } head;
    if (!READ(tables->gnu_hash, 0, &head) || head.buckets == 0)
        return FALSE;
    guint32 hash = gnu_hash(symbol->name), index = 0, link = 0;
    guint64 buckets = sizeof head + (guint64)head.filter_words * sizeof(guint64);
    guint64 chain = buckets + (guint64)head.buckets * sizeof index;
    READ(tables->gnu_hash, buckets + (guint64)(hash % head.buckets) * sizeof index, &index);
    if (index == 0 || index < head.first)
        return FALSE;
    for (guint64 i = index;
         !(link & 1) && READ(tables->gnu_hash, chain + (i - head.first) * sizeof link, &link);
         i++) {
        if ((link | 1) == (hash | 1) && matches(tables, i, symbol))
            return TRUE;
    }
    return FALSE;
}

static gboolean in_old_hash(const ImgBinaryTables *tables, const ImgSymbol *symbol)
{
    guint32 buckets = 0, index = 0;
    if (!READ(tables->hash, 0, &buckets) || buckets == 0)
        return FALSE;
    guint64 word = 2 + old_hash(symbol->name) % buckets;
    for (int steps = 0;
         steps < CHAIN_LIMIT && READ(tables->hash, word * sizeof index, &index) && index; steps++) {
        if (matches(tables, index, symbol))
            return TRUE;
        word = 2 + (guint64)buckets + index;
    }
    return FALSE;
}

gboolean img_binary_defines(const ImgBinary *binary, const ImgSymbol *symbol)
{
    if (binary->tables->gnu_hash.bytes)
        return in_gnu_hash(binary->tables, symbol);
    return in_old_hash(binary->tables, symbol);
}

static gboolean is_same(G_GNUC_UNUSED void *index, void *name, void *wanted)
{
    return name == wanted;
}

gboolean img_binary_has_version(const ImgBinary *binary, const char *version)
{
    GHashTable *defines = binary->tables->defines;
    return g_hash_table_size(defines) == 0 || g_hash_table_find(defines, is_same, (void *)version);
}

/* These libraries are numbered as CUDA is. */
guint img_binary_linked_cuda(const ImgBinary *binary)
{
    guint cuda = 0;
    img_foreach (const char *, name, binary->needed) {
        const char *major =
            img_group("lib(?:cudart|cublas|cublasLt|nvrtc)(?:-\\w+)?\\.so\\.([0-9]+).*", name, 0);
        cuda = MAX(cuda, img_number(major));
    }
    return cuda;
}

/* The name of a library that ends a string, with its ".so" at @at; or NULL. */
static const char *name_around(ImgSpan constants, gsize at)
{
    enum { STEM_LIMIT = 64 };
    gsize start = at;
    while (start > 0 && at - start < STEM_LIMIT && g_ascii_isgraph(constants.bytes[start - 1]) &&
           constants.bytes[start - 1] != '/')
        start--;
    return img_group("(lib[\\w+-]+\\.so(?:\\.[0-9]+)*)", img_span_string(constants, start), 0);
}

GPtrArray *img_binary_named_libraries(const ImgBinary *binary)
{
    GPtrArray *names = g_ptr_array_new();
    ImgSpan constants = binary->constants;
    for (gsize at = 0; at < constants.size; at++) {
        const guint8 *found = memmem(constants.bytes + at, constants.size - at, ".so", 3);
        if (!found)
            break;
        at = found - constants.bytes;
        img_add_once(names, name_around(constants, at));
    }
    return names;
}

gboolean img_binary_names(const ImgBinary *binary, const char *text)
{
    ImgSpan constants = binary->constants;
    return constants.bytes && memmem(constants.bytes, constants.size, text, strlen(text));
}
