#include "core/memory.h"

#include <glib.h>
#include <link.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

static int release_code(struct dl_phdr_info *object, G_GNUC_UNUSED size_t size,
                        G_GNUC_UNUSED void *data)
{
    uintptr_t page = sysconf(_SC_PAGESIZE);
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        /* Only whole pages: a neighbour that shares one may have been written to. */
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        uintptr_t first = (start + page - 1) / page, last = (start + segment->p_memsz) / page;
        if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W) && first < last)
            madvise((void *)(first * page), (last - first) * page, MADV_DONTNEED);
    }
    return 0;
}

void img_memory_release(void)
{
    malloc_trim(0);
    dl_iterate_phdr(release_code, NULL);
}
