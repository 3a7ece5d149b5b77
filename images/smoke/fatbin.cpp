// Reads paths from standard input, and says whether the GPU code in each library can run on the
// architectures given as arguments: "has - <targets> <path>" or "lacks <arch> <targets> <path>".
#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PTX = 1, CUBIN = 2, ARCH_LIMIT = 256 };

// The section .nv_fatbin is a row of containers, each a header and then entries.
struct Container {
    uint32_t magic;
    uint16_t version, header_size;
    uint64_t size;
};

struct Entry {
    uint16_t kind, version;
    uint32_t header_size;
    uint64_t size;
    uint32_t unread[3], arch;
};

template <typename T> static bool read_at(int file, uint64_t offset, T *into)
{
    return pread(file, into, sizeof *into, static_cast<off_t>(offset)) == sizeof *into;
}

static void read_section(int file, uint64_t at, uint64_t end, unsigned char *kinds)
{
    Container container;
    while (at < end && read_at(file, at, &container)) {
        if (container.magic != 0xBA55ED50 || container.header_size == 0 ||
            container.size > end - at) {
            at += 8; // Padding.
            continue;
        }
        at += container.header_size;
        const uint64_t next = at + container.size;
        Entry entry;
        for (; at < next && read_at(file, at, &entry) && entry.header_size &&
               entry.size < container.size;
             at += entry.header_size + entry.size) {
            if (entry.arch < ARCH_LIMIT && entry.kind <= CUBIN)
                kinds[entry.arch] |= entry.kind;
        }
        at = next;
    }
}

static void read_library(int file, unsigned char *kinds)
{
    Elf64_Ehdr elf;
    Elf64_Shdr names, section;
    if (!read_at(file, 0, &elf) || memcmp(elf.e_ident, ELFMAG, SELFMAG) != 0 ||
        !read_at(file, elf.e_shoff + elf.e_shstrndx * sizeof names, &names))
        return;
    for (unsigned i = 0;
         i < elf.e_shnum && read_at(file, elf.e_shoff + i * sizeof section, &section); i++) {
        char name[sizeof ".nv_fatbin"];
        if (read_at(file, names.sh_offset + section.sh_name, &name) &&
            memcmp(name, ".nv_fatbin", sizeof name) == 0)
            read_section(file, section.sh_offset, section.sh_offset + section.sh_size, kinds);
    }
}

// Native code runs on later GPUs of its own major version; PTX on any later one.
static bool runs_on(const unsigned char *kinds, long gpu)
{
    for (int arch = 0; arch <= gpu && arch < ARCH_LIMIT; arch++) {
        if ((kinds[arch] & PTX) || ((kinds[arch] & CUBIN) && arch / 10 == gpu / 10))
            return true;
    }
    return false;
}

int main(int argc, char **argv)
{
    for (char path[4096]; fgets(path, sizeof path, stdin);) {
        path[strcspn(path, "\n")] = '\0';
        unsigned char kinds[ARCH_LIMIT] = {0};
        const int file = open(path, O_RDONLY);
        read_library(file, kinds);
        close(file);
        char targets[ARCH_LIMIT * 16] = "";
        for (int arch = 0, length = 0; arch < ARCH_LIMIT; arch++) {
            if (kinds[arch])
                length +=
                    sprintf(targets + length, ",sm_%d%s", arch, kinds[arch] & PTX ? "+PTX" : "");
        }
        if (!*targets)
            continue;
        printf("has - %s %s\n", targets + 1, path);
        for (int i = 1; i < argc; i++) {
            if (!runs_on(kinds, strtol(argv[i], 0, 10)))
                printf("lacks %s %s %s\n", argv[i], targets + 1, path);
        }
    }
    return 0;
}
