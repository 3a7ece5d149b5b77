/* files/limit.h: the number of files that this process may have open. */
#pragma once

/* Raises it as far as the system lets. Each package of an image may hold a few. */
void img_limit_raise(void);
