/* core/memory.h: for a process that is about to sleep for long. */
#pragma once

/* Gives the system back the free heap, and the pages of program and library code. Those are clean,
 * so the kernel maps them again when they are next used. */
void img_memory_release(void);
