#include "task/parallel.h"

#include "task/mutex.h"
#include "task/thread.h"

#include <pthread.h>
#include <stdatomic.h>

/* These use POSIX threads directly, since ThreadSanitizer cannot see into GLib's locks. */
typedef struct {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
} Monitor;

static void monitor_init(Monitor *monitor)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&monitor->changed, &attributes);
    pthread_condattr_destroy(&attributes);
    pthread_mutex_init(&monitor->mutex, NULL);
}

/* Wakes now and then, so that a cancelled task is noticed. */
static gboolean monitor_wait(Monitor *monitor, ImgTask *task, GError **error)
{
    gint64 until = g_get_monotonic_time() + G_USEC_PER_SEC / 10;
    struct timespec time = {until / G_USEC_PER_SEC, until % G_USEC_PER_SEC * 1000};
    pthread_cond_timedwait(&monitor->changed, &monitor->mutex, &time);
    return img_task_check(task, error);
}

typedef struct {
    atomic_size_t next;
    gsize count;
    void (*work)(gsize index, void *data);
    void *data;
} Batch;

static void work_through(void *data)
{
    Batch *batch = data;
    for (gsize index = batch->next++; index < batch->count; index = batch->next++)
        batch->work(index, batch->data);
}

void img_parallel(gsize count, guint threads, void (*work)(gsize index, void *data), void *data)
{
    Batch batch = {.count = count, .work = work, .data = data};
    gsize wanted = MIN(count, threads), started = 0;
    g_autofree pthread_t *helpers = g_new(pthread_t, wanted);
    while (started + 1 < wanted && img_thread_start(&helpers[started], work_through, &batch))
        started++;
    work_through(&batch);
    while (started > 0)
        pthread_join(helpers[--started], NULL);
}

typedef struct {
    gboolean (*work)(gsize index, void *data, GError **error);
    void *data;
    GError **errors; /* One for each index. */
} Attempts;

static void attempt(gsize index, void *data)
{
    const Attempts *attempts = data;
    attempts->work(index, attempts->data, &attempts->errors[index]);
}

gboolean img_parallel_try(gsize count, guint threads,
                          gboolean (*work)(gsize index, void *data, GError **error), void *data,
                          GError **error)
{
    g_autofree GError **errors = g_new0(GError *, count);
    img_parallel(count, threads, attempt, &(Attempts){work, data, errors});
    g_autoptr(GError) first = NULL;
    for (gsize i = 0; i < count; i++)
        img_error_keep_first(&first, errors[i]);
    if (first)
        return img_pass_on(error, first);
    return TRUE;
}

struct ImgGate {
    Monitor monitor;
    _Atomic guint places;
    guint inside;
    guint urgent; /* The waiters that are not in the background. */
};

ImgGate *img_gate_new(guint places)
{
    ImgGate *gate = img_new(ImgGate, .places = MAX(places, 1));
    monitor_init(&gate->monitor);
    return gate;
}

guint img_gate_size(const ImgGate *gate)
{
    return gate->places;
}

void img_gate_resize(ImgGate *gate, guint places)
{
    gate->places = MAX(places, 1);
}

gboolean img_gate_enter(ImgGate *gate, ImgTask *task, GError **error)
{
    gboolean urgent = !img_task_is_background(task);
    IMG_LOCKED(&gate->monitor.mutex);
    gate->urgent += urgent;
    gboolean go_on = img_task_check(task, error);
    while (go_on && (gate->inside >= gate->places || (!urgent && gate->urgent > 0)))
        go_on = monitor_wait(&gate->monitor, task, error);
    gate->urgent -= urgent;
    gate->inside += go_on;
    return go_on;
}

void img_gate_leave(ImgGate *gate)
{
    IMG_LOCKED(&gate->monitor.mutex);
    gate->inside--;
    pthread_cond_broadcast(&gate->monitor.changed);
}

void img_gate_free(ImgGate *gate)
{
    g_free(gate);
}

typedef struct {
    Monitor monitor;
    gpointer result;
    GDestroyNotify result_free;
    GError *error;
    gboolean claimed;
    gint64 forget_at;
} Answer;

struct ImgOnce {
    pthread_mutex_t mutex;
    GHashTable *answers;
};

static void answer_free(gpointer data)
{
    Answer *answer = data;
    if (answer->result && answer->result_free)
        answer->result_free(answer->result);
    g_clear_error(&answer->error);
    g_free(answer);
}

ImgOnce *img_once_new(void)
{
    return img_new(ImgOnce, PTHREAD_MUTEX_INITIALIZER,
                   g_hash_table_new_full(g_str_hash, g_str_equal, g_free, answer_free));
}

static Answer *find_answer(ImgOnce *once, const char *key)
{
    IMG_LOCKED(&once->mutex);
    Answer *answer = g_hash_table_lookup(once->answers, key);
    if (!answer) {
        answer = g_new0(Answer, 1);
        monitor_init(&answer->monitor);
        g_hash_table_insert(once->answers, g_strdup(key), answer);
    }
    return answer;
}

/* Whether the caller is to do the work. */
static gboolean claim(Answer *answer)
{
    IMG_LOCKED(&answer->monitor.mutex);
    gboolean may_have_passed = img_error_status(answer->error) >= IMG_STATUS_UNAVAILABLE &&
                               g_get_monotonic_time() > answer->forget_at;
    if (answer->claimed && !may_have_passed)
        return FALSE;
    g_clear_error(&answer->error);
    answer->claimed = TRUE;
    return TRUE;
}

gpointer img_once(ImgOnce *once, const char *key, ImgTask *task, ImgOnceWork work, void *data,
                  GDestroyNotify result_free, GError **error)
{
    Answer *answer = find_answer(once, key);
    gboolean first = claim(answer);
    gint64 start = g_get_monotonic_time();
    GError *failure = NULL;
    gpointer result = NULL;
    if (first)
        result = work(task, data, &failure);

    IMG_LOCKED(&answer->monitor.mutex);
    if (first) {
        answer->result = result;
        answer->result_free = result_free;
        answer->error = failure;
        answer->forget_at = 2 * g_get_monotonic_time() - start;
        pthread_cond_broadcast(&answer->monitor.changed);
    }
    gboolean go_on = TRUE;
    while (go_on && !answer->result && !answer->error)
        go_on = monitor_wait(&answer->monitor, task, error);
    if (go_on && answer->error)
        g_propagate_error(error, g_error_copy(answer->error));
    return go_on ? answer->result : NULL;
}

void img_once_free(ImgOnce *once)
{
    if (!once)
        return;
    g_hash_table_unref(once->answers);
    g_free(once);
}
