#include "core/lines.h"
#include "engine/buildlog.h"
#include "fuzz.h"

/* Each line is tried as a message, as the classic builder's text, and as BuildKit's protobuf. */
static void take_line(const char *line, void *log)
{
    g_autofree char *encoded = g_base64_encode((const guchar *)line, strlen(line));
    g_autoptr(json_t) messages =
        json_pack("[o? {so} {ss ss}]", json_loads(line, JSON_ALLOW_NUL, NULL), "stream",
                  json_sprintf("%s\n", g_utf8_validate(line, -1, NULL) ? line : ""), "id",
                  "moby.buildkit.trace", "aux", encoded);
    img_json_each (messages, message)
        img_buildlog_take(message, log);
}

void fuzz(const char *text, gsize size)
{
    g_autoptr(ImgTask) task = img_task_new(NULL, NULL);
    g_autoptr(ImgBuildLog) log = img_buildlog_new(task, NULL);
    ImgLines lines = {take_line, log, .limit = 512};
    img_lines_feed(&lines, text, size);
    img_lines_finish(&lines);
    g_autoptr(GError) error = g_error_new_literal(IMG_ERROR, IMG_ERROR_FAILED, text);
    img_buildlog_explain(log, &error);
}
