#include "task/thread.h"

#include "core/new.h"

#include <signal.h>

enum { SPARE_STACK_SIZE = 64 << 10 };

typedef struct {
    void (*work)(void *data);
    void *data;
} Start;

void img_thread_guard(void (*work)(void *data), void *data)
{
    g_autofree char *spare = g_malloc(SPARE_STACK_SIZE); /* Untouched, it takes no memory. */
    stack_t before;
    sigaltstack(&(stack_t){.ss_sp = spare, .ss_size = SPARE_STACK_SIZE}, &before);
    work(data);
    sigaltstack(&before, NULL);
}

static void *run(void *data)
{
    g_autofree Start *start = data;
    img_thread_guard(start->work, start->data);
    return NULL;
}

gboolean img_thread_start(pthread_t *thread, void (*work)(void *data), void *data)
{
    Start *start = img_new(Start, work, data);
    if (pthread_create(thread, NULL, run, start) == 0)
        return TRUE;
    g_free(start);
    return FALSE;
}
