#include "engine/buildlog.h"

#include "core/lines.h"
#include "core/secrets.h"
#include "core/text.h"
#include "engine/fault.h"
#include "status.pb-c.h"

enum { LINE_LIMIT = 8192 };

/* How a component's step ends when an installer has failed, and the line that starts that one's
 * explanation. See images/runtime/packages/pins.sh. */
#define EXIT_CONFLICT "65"
#define EXIT_OUT_OF_REACH "69"
#define EXPLANATION_START "@imgctl:explanation"

/* What starts a line with which a long step says how far it is. */
#define PROGRESS_START "@imgctl:progress "

/* What recipe/cafile.h and recipe/activation.h put in front of a user's command. */
#define WRAPPERS                                                                                   \
    "--mount=\\S*/\\.imgctl-trust |\"/bin/sh\", \"\\S*/\\.imgctl-trust/trust\\.sh\", "             \
    "|\"bash\", \"-p\", \"/opt/imgctl/activate\\.sh\", \"[^\"]*\", \"[^\"]*\", (?!\"--record)"

typedef struct {
    ImgBuildLog *log;
    char *name;
    ImgStepPlace place;
    ImgLines lines;
    GString *tail;
    gboolean announced, is_component, has_entry_packages;
} Step;

struct ImgBuildLog {
    ImgTask *task;
    ImgList *hidden;
    GHashTable *steps; /* BuildKit's, by digest. The classic builder has one, under "". */
    Step *blamed;
    char *image, *container;
};

/* A component's step is known by the component's name; any other by its instruction. */
static void name_step(Step *step, const char *written)
{
    g_autofree char *whole = img_secrets_hide(written); /* BuildKit fills in variables. */
    g_autofree char *instruction = img_text_remove(WRAPPERS, whole);
    g_auto(GStrv) component =
        img_text_capture(".*/opt/imgctl/(?:step|part)\\.sh\"?[, ]+\"?([a-z0-9-]+).*", instruction);
    step->is_component = component != NULL;
    step->has_entry_packages = component && g_str_has_prefix(component[0], "entry-");
    g_free(step->name);
    g_auto(GStrv) compiled =
        img_text_capture(".*RUN .*/compile/run\"?[, ]+\"?([a-z0-9-]+).*", instruction);
    if (component)
        step->name = g_strconcat("install ", component[0], NULL);
    else
        step->name =
            compiled ? g_strconcat("compile ", compiled[0], NULL) : g_strndup(instruction, 120);
}

static void take_output(const char *printed, void *data)
{
    Step *step = data;
    g_autofree char *line = img_secrets_hide_words(printed, step->log->hidden);
    if (img_text_is(line, EXPLANATION_START)) {
        g_string_truncate(step->tail, 0);
        return;
    }
    if (g_str_has_prefix(line, PROGRESS_START)) {
        img_task_say(step->log->task, IMG_EVENT_STEP, "%s: %s", img_text_or(step->name, ""),
                     line + strlen(PROGRESS_START));
        return;
    }
    img_lines_keep_tail(step->tail, line);
    img_task_say(step->log->task, IMG_EVENT_OUTPUT, "%s", line);
}

static void take_classic_line(const char *coloured, void *data)
{
    Step *step = data;
    g_autoptr(GString) text = g_string_new(coloured);
    g_string_replace(text, "\x1b[91m", "", 0); /* It wraps each piece of stderr in these. */
    g_string_replace(text, "\x1b[0m", "", 0);
    g_auto(GStrv) heading =
        img_text_capture("(?:\\[[0-9/]+\\] )?(?i:step) [0-9]+/[0-9]+ ?: (.*)", text->str);
    g_auto(GStrv) container = img_text_capture(" ---> Running in ([0-9a-f]+)", text->str);
    if (heading) {
        name_step(step, heading[0]);
        step->place = img_step_place_read(text->str);
        g_string_truncate(step->tail, 0);
        img_task_say(step->log->task, IMG_EVENT_STEP, "%s", step->name);
    } else if (container) {
        img_text_assign(&step->log->container, container[0]);
    } else if (!img_text_matches("( ?--+> |Removing intermediate container ).*|", text->str)) {
        take_output(text->str, step);
    }
}

static void step_free(gpointer data)
{
    Step *step = data;
    img_lines_finish(&step->lines);
    g_string_free(step->tail, TRUE);
    g_free(step->name);
    g_free(step);
}

static Step *get_step(ImgBuildLog *log, const char *digest, ImgLineFunc take)
{
    Step *step = g_hash_table_lookup(log->steps, digest);
    if (!step) {
        step = g_new(Step, 1);
        *step = (Step){log, .lines = {take, step, .limit = LINE_LIMIT}, .tail = g_string_new(NULL)};
        g_hash_table_insert(log->steps, g_strdup(digest), step);
    }
    return step;
}

static void take_vertex(ImgBuildLog *log, const Buildkit__Vertex *vertex)
{
    Step *step = get_step(log, vertex->digest, take_output);
    name_step(step, vertex->name);
    step->place = img_step_place_read(vertex->name);
    if (*vertex->error && !log->blamed && !img_fault_is(IMG_FAULT_STEP_ABANDONED, vertex->error))
        log->blamed = step;
    if (step->announced || !vertex->started ||
        !img_text_matches("\\[.*?[0-9]+/[0-9]+\\] (?!FROM|COPY.* /opt/imgctl).*|exporting .*",
                          vertex->name))
        return;
    step->announced = TRUE;
    img_task_say(log->task, IMG_EVENT_STEP, "%s%s", step->name, vertex->cached ? " (cached)" : "");
}

static void take_trace(ImgBuildLog *log, const char *encoded)
{
    gsize size = 0;
    g_autofree guchar *bytes = g_base64_decode(encoded, &size);
    Buildkit__Status *status = buildkit__status__unpack(NULL, size, bytes);
    if (!status)
        return;
    for (size_t i = 0; i < status->n_vertexes; i++)
        take_vertex(log, status->vertexes[i]);
    for (size_t i = 0; i < status->n_logs; i++) {
        const Buildkit__Log *entry = status->logs[i];
        img_lines_feed(&get_step(log, entry->vertex, take_output)->lines, (char *)entry->text.data,
                       entry->text.len);
    }
    buildkit__status__free_unpacked(status, NULL);
}

void img_buildlog_take(const json_t *message, void *data)
{
    ImgBuildLog *log = data;
    const char *text = img_json_text(message, "stream"), *trace = img_json_text(message, "aux");
    if (text) {
        log->blamed = get_step(log, "", take_classic_line);
        img_lines_feed(&log->blamed->lines, text, strlen(text));
    }
    if (trace && img_json_is(message, "id", "moby.buildkit.trace"))
        take_trace(log, trace);
    if (img_json_text(message, "aux", "ID"))
        img_text_assign(&log->image, img_json_text(message, "aux", "ID"));
}

ImgBuildLog *img_buildlog_new(ImgTask *task, const ImgMap *secrets)
{
    ImgBuildLog *log = img_new(ImgBuildLog, .task = task, .hidden = img_list_new());
    img_map_each (secrets, secret)
        img_secrets_add_words(log->hidden, secret->item);
    log->steps = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, step_free);
    return log;
}

void img_buildlog_free(ImgBuildLog *log)
{
    g_hash_table_unref(log->steps);
    img_array_free(log->hidden);
    g_free(log->image);
    g_free(log->container);
    g_free(log);
}

const char *img_buildlog_image(const ImgBuildLog *log)
{
    return log->image;
}

const char *img_buildlog_container(const ImgBuildLog *log)
{
    return log->container;
}

ImgStepPlace img_buildlog_failed_step(const ImgBuildLog *log)
{
    return log->blamed ? log->blamed->place : (ImgStepPlace){0};
}

/* Packages that do not suit each other are the catalog's fault, and their server's trouble is the
 * host's. */
static ImgErrorCode blame(const Step *step, const char *exit_code)
{
    if (img_fault_is(IMG_FAULT_DISK_FULL_INSIDE, step->tail->str))
        return IMG_ERROR_UNAVAILABLE;
    if (step->is_component && img_text_is(exit_code, EXIT_CONFLICT))
        return IMG_ERROR_PACKAGE_CONFLICT;
    if ((step->is_component && img_text_is(exit_code, EXIT_OUT_OF_REACH)) ||
        img_fault_is(IMG_FAULT_MIRROR_SYNCING, step->tail->str))
        return IMG_ERROR_PACKAGE_SERVER;
    return step->has_entry_packages ? IMG_ERROR_ENTRY_PACKAGES : IMG_ERROR_FAILED;
}

void img_buildlog_explain(ImgBuildLog *log, GError **error)
{
    Step *step = log->blamed;
    if (!step || !img_error_is(*error, IMG_ERROR_FAILED))
        return;
    img_lines_finish(&step->lines);
    /* The engine's text repeats the whole command, where only the exit code is news. */
    g_autofree char *exit_code = img_fault_exit_code((*error)->message);
    if (exit_code && step->name) {
        g_free((*error)->message);
        (*error)->message = g_strconcat("exit code ", exit_code, NULL);
    }
    if (step->name)
        g_prefix_error(error, "step '%s' failed: ", step->name);
    if (step->tail->len > 0)
        img_error_append(error, "\n%s", step->tail->str);
    (*error)->code = blame(step, exit_code);
}
