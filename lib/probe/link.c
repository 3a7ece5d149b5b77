#include "probe/link.h"

#define DRIVER_SYMBOL "(cu[A-Z]|cuvid|cudbg|nvml|Nv|optix).*"

typedef struct {
    const ImgScope *scope;
    gboolean neighbours_first;
    GPtrArray *loaded;   /* Of ImgLoaded, in the order in which symbols are looked up. */
    GHashTable *by_name; /* Each name that something was loaded under -> it. */
    ImgLink *link;
} Linker;

const char *img_link_damage(const ImgBinary *binary)
{
    switch (binary ? binary->state : IMG_BINARY_UNREADABLE) {
    case IMG_BINARY_CUT_SHORT:
        return "is cut short";
    case IMG_BINARY_NOT_ELF:
        return "is not a library";
    case IMG_BINARY_UNREADABLE:
        return binary ? "is unreadable for the image's user" : "is missing";
    case IMG_BINARY_FOREIGN:
        return "is for another processor";
    default:
        return NULL;
    }
}

static void note(ImgLink *link, ImgTrouble trouble, const char *subject, const char *found,
                 const char *later)
{
    if (link->trouble)
        return;
    link->trouble = trouble;
    link->subject = g_intern_string(subject);
    link->found = found;
    link->later = later;
}

static const ImgLoaded *load(Linker *linker, const char *path, const ImgLoaded *opener)
{
    const ImgBinary *binary = img_loader_open(linker->scope->loader, path);
    img_foreach (const ImgLoaded *, known, linker->loaded) {
        if (known->binary == binary)
            return known;
    }
    ImgLoaded *loaded = img_new(ImgLoaded, binary, path, opener);
    g_ptr_array_add(linker->loaded, loaded);
    if (binary->soname && !g_hash_table_contains(linker->by_name, binary->soname))
        g_hash_table_insert(linker->by_name, (void *)binary->soname, loaded);
    return loaded;
}

static const char *borrow(const Linker *linker, const char *name)
{
    img_foreach (const char *, path, linker->scope->neighbours) {
        const ImgBinary *binary = img_loader_open(linker->scope->loader, path);
        if (!binary || binary->state == IMG_BINARY_FOREIGN || strstr(path, "/stubs/"))
            continue;
        if (binary->soname == name || strcmp(strrchr(path, '/') + 1, name) == 0) {
            img_add_once(linker->link->borrowed, path);
            return path;
        }
    }
    return NULL;
}

static const char *find(const Linker *linker, const char *name, const ImgLoaded *opener)
{
    const char *path = linker->neighbours_first ? borrow(linker, name) : NULL;
    if (!path)
        path = img_loader_find(linker->scope->loader, name, opener);
    return path ? path : borrow(linker, name);
}

static void load_driver(const Linker *linker, const char *name, const ImgLoaded *opener)
{
    const char *path = img_path_real(img_loader_find(linker->scope->loader, name, opener));
    img_add_once(linker->link->of_driver, name);
    if (path && strstr(path, "/stubs/"))
        note(linker->link, IMG_TROUBLE_STUB, name,
             img_format("would load a stub in place of the driver, %s", path),
             "error 34: CUDA driver is a stub library");
}

static void load_needed(Linker *linker, const char *name, const ImgLoaded *opener)
{
    if (g_hash_table_contains(linker->by_name, name))
        return;
    if (img_roles_find(linker->scope->roles, name) == IMG_ROLE_DRIVER) {
        load_driver(linker, name, opener);
        return;
    }
    const char *path = find(linker, name, opener);
    if (!path) {
        img_add_once(linker->link->missing, name);
        note(linker->link, IMG_TROUBLE_MISSING, name,
             img_format("needs %s, which the loader does not find", name),
             img_format("%s: cannot open shared object file", name));
        return;
    }
    const ImgLoaded *loaded = load(linker, path, opener);
    g_hash_table_insert(linker->by_name, (void *)name, (void *)loaded);
    const char *damage = img_link_damage(loaded->binary);
    if (damage)
        note(linker->link, IMG_TROUBLE_DAMAGED, name,
             img_format("needs %s, which %s", loaded->binary->path, damage),
             "an error from the loader, or a bus error");
}

/* Breadth first, as the loader goes. */
static const ImgLoaded *load_with_needs(Linker *linker, const char *path, const ImgLoaded *opener)
{
    guint next = linker->loaded->len;
    const ImgLoaded *first = load(linker, path, opener);
    while (next < linker->loaded->len) {
        const ImgLoaded *loaded = linker->loaded->pdata[next++];
        img_foreach (const char *, name, loaded->binary->needed)
            load_needed(linker, name, loaded);
    }
    return first;
}

static void check_versions(const Linker *linker, const ImgLoaded *loaded)
{
    const GArray *needs = loaded->binary->versions_needed;
    for (guint i = 0; i < needs->len; i++) {
        const ImgSymbol *need = &g_array_index(needs, ImgSymbol, i);
        const ImgLoaded *library = g_hash_table_lookup(linker->by_name, need->library);
        if (!library || img_binary_has_version(library->binary, need->version))
            continue;
        const char *error = img_format("%s: version `%s' not found", library->path, need->version);
        note(linker->link, IMG_TROUBLE_VERSION, need->version, img_format("cannot load: %s", error),
             error);
    }
}

static gboolean bind_symbol(const Linker *linker, const ImgSymbol *symbol)
{
    img_foreach (const ImgLoaded *, loaded, linker->loaded) {
        if (img_binary_defines(loaded->binary, symbol))
            return TRUE;
    }
    if (linker->link->of_driver->len > 0 && img_text_matches(DRIVER_SYMBOL, symbol->name))
        return TRUE;
    img_foreach (const char *, path, linker->link->borrowed) {
        if (img_binary_defines(img_loader_open(linker->scope->loader, path), symbol))
            return TRUE;
    }
    /* A second copy of a library that is loaded never lends its symbols. */
    img_foreach (const char *, path, linker->scope->neighbours) {
        const ImgBinary *binary = img_loader_open(linker->scope->loader, path);
        if (binary && !g_hash_table_contains(linker->by_name, binary->soname) &&
            img_binary_defines(binary, symbol)) {
            img_add_once(linker->link->borrowed, path);
            return TRUE;
        }
    }
    return FALSE;
}

static void bind_symbols(const Linker *linker, const ImgLoaded *loaded, const ImgLoaded *first)
{
    GHashTable *bound = linker->scope->bound;
    if (bound && loaded != first && g_hash_table_contains(bound, loaded->binary))
        return;
    g_autoptr(GArray) undefined = img_binary_undefined(loaded->binary);
    for (guint i = 0; i < undefined->len; i++) {
        const ImgSymbol *symbol = &g_array_index(undefined, ImgSymbol, i);
        if (bind_symbol(linker, symbol))
            continue;
        const char *whose = loaded == first ? "" : img_format(" in %s", loaded->path);
        note(linker->link, IMG_TROUBLE_SYMBOL, symbol->name,
             img_format("cannot load: undefined symbol%s: %s", whose, symbol->name),
             img_format("undefined symbol: %s", symbol->name));
        return;
    }
    if (bound)
        g_hash_table_add(bound, (void *)loaded->binary);
}

static ImgLink *attempt(const ImgScope *scope, const char *path, gboolean neighbours_first)
{
    ImgLink *link = img_new(ImgLink, .missing = g_ptr_array_new(), .borrowed = g_ptr_array_new(),
                            .of_driver = g_ptr_array_new());
    const char *damage = img_link_damage(img_loader_open(scope->loader, path));
    if (damage) {
        note(link, IMG_TROUBLE_DAMAGED, img_path_name(path), damage,
             "an error from the loader, or a bus error");
        return link;
    }
    g_autoptr(GPtrArray) loaded = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) by_name = g_hash_table_new(NULL, NULL);
    Linker linker = {scope, FALSE, loaded, by_name, link};
    const ImgLoaded *program = NULL;
    if (scope->program && img_loader_open(scope->loader, scope->program))
        program = load_with_needs(&linker, scope->program, NULL);
    guint own = loaded->len;
    linker.neighbours_first = neighbours_first;
    const ImgLoaded *first = load_with_needs(&linker, path, program);
    for (guint i = own; i < loaded->len && !link->trouble; i++)
        check_versions(&linker, loaded->pdata[i]);
    for (guint i = own; i < loaded->len && !link->trouble; i++)
        bind_symbols(&linker, loaded->pdata[i], first);
    return link;
}

/* Where the search finds a library that does not suit, a neighbour of that name may have come
 * first. */
ImgLink *img_link_try(const ImgScope *scope, const char *path)
{
    g_autoptr(ImgLink) link = attempt(scope, path, FALSE);
    if (!scope->neighbours || link->trouble < IMG_TROUBLE_VERSION)
        return g_steal_pointer(&link);
    g_autoptr(ImgLink) preloaded = attempt(scope, path, TRUE);
    return preloaded->trouble ? g_steal_pointer(&link) : g_steal_pointer(&preloaded);
}

void img_link_free(ImgLink *link)
{
    g_ptr_array_unref(link->missing);
    g_ptr_array_unref(link->borrowed);
    g_ptr_array_unref(link->of_driver);
    g_free(link);
}
