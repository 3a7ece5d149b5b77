#include "engine/buildsession.h"

#include "core/text.h"
#include "engine/wire.h"
#include "http/grpc.h"
#include "registry/credentials.h"
#include "task/thread.h"

#include <session.pb-c.h>

#define HEALTH "/grpc.health.v1.Health/Check"
#define SECRET "/moby.buildkit.secrets.v1.Secrets/GetSecret"
#define LOGIN "/moby.filesync.v1.Auth/Credentials"
#define EXPOSE "X-Docker-Expose-Session-"

enum { OPENING_LIMIT_S = 30, SERVING = 1 };

struct ImgBuildSession {
    char *id;
    const ImgMap *secrets;
    ImgTask *task;
    ImgTunnel *tunnel;
    ImgGrpc *server;
    pthread_t thread;
    gboolean has_thread;
};

static ImgGrpcStatus answer_with(const void *message, GByteArray *answer)
{
    g_byte_array_set_size(answer, protobuf_c_message_get_packed_size(message));
    protobuf_c_message_pack(message, answer->data);
    return IMG_GRPC_OK;
}

static ImgGrpcStatus give_secret(const ImgBuildSession *session, const char *id, GByteArray *answer)
{
    GBytes *value = img_map_find(session->secrets, id);
    if (!value)
        return IMG_GRPC_NOT_FOUND;
    Session__Secret secret = SESSION__SECRET__INIT;
    secret.data.data = (uint8_t *)g_bytes_get_data(value, &secret.data.len);
    return answer_with(&secret, answer);
}

/* A token comes with no name. With no login at all, the engine asks the registry as a stranger. */
static ImgGrpcStatus give_login(const ImgBuildSession *session, const char *host,
                                GByteArray *answer)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(ImgCredentials) found = img_credentials_find(
        session->task, img_text_is(host, "registry-1.docker.io") ? "docker.io" : host, &cause);
    Session__Login login = SESSION__LOGIN__INIT;
    if (!found) {
        img_task_say(session->task, IMG_EVENT_NOTE, "warning: %s", cause->message);
    } else if (found->identity_token) {
        login.secret = found->identity_token;
    } else if (found->username && found->password) {
        login.username = found->username;
        login.secret = found->password;
    }
    return answer_with(&login, answer);
}

/* BuildKit first offers to leave the fetching of tokens to us, and then does it itself. */
static ImgGrpcStatus answer_call(const char *method, GBytes *bytes, GByteArray *answer,
                                 void *session)
{
    if (img_text_is(method, HEALTH)) {
        Session__Health health = SESSION__HEALTH__INIT;
        health.status = SERVING;
        return answer_with(&health, answer);
    }
    Session__Question *question =
        session__question__unpack(NULL, g_bytes_get_size(bytes), g_bytes_get_data(bytes, NULL));
    if (!question)
        return IMG_GRPC_UNIMPLEMENTED;
    g_autofree char *subject = g_strdup(question->subject);
    session__question__free_unpacked(question, NULL);
    if (img_text_is(method, SECRET))
        return give_secret(session, subject, answer);
    if (img_text_is(method, LOGIN))
        return give_login(session, subject, answer);
    return IMG_GRPC_UNIMPLEMENTED;
}

static gboolean exchange(const ImgBuildSession *session, ImgTask *task, GError **error)
{
    char buffer[16384];
    gssize count = img_tunnel_read(session->tunnel, task, buffer, sizeof buffer, error);
    if (count < 0)
        return FALSE;
    if (count == 0)
        return img_fail(error, IMG_ERROR_UNAVAILABLE, "it hung up");
    g_autoptr(GBytes) reply = img_grpc_feed(session->server, buffer, count, error);
    if (!reply)
        return FALSE;
    return img_tunnel_write(session->tunnel, task, g_bytes_get_data(reply, NULL),
                            g_bytes_get_size(reply), error);
}

/* If the session ends early, the build says so. */
static void serve(void *data)
{
    const ImgBuildSession *session = data;
    while (exchange(session, session->task, NULL))
        continue;
}

ImgBuildSession *img_build_session_open(ImgEngine *engine, ImgTask *task, const ImgMap *secrets,
                                        GError **error)
{
    g_autoptr(ImgBuildSession) session = img_new(ImgBuildSession, g_uuid_string_random(), secrets,
                                                 .task = img_task_child(task, NULL, 0));
    session->server = img_grpc_new(answer_call, session);
    g_autoptr(ImgList) headers =
        img_list_of("Upgrade: h2c", EXPOSE "Name: imgctl", EXPOSE "Grpc-Method: " HEALTH,
                    EXPOSE "Grpc-Method: " SECRET, EXPOSE "Grpc-Method: " LOGIN);
    img_list_addf(headers, EXPOSE "Uuid: %s", session->id);

    /* A proxy may agree to the upgrade and carry nothing, so we wait for the engine's greeting. */
    g_autoptr(ImgTask) opening = img_task_child(task, NULL, img_engine_patience(OPENING_LIMIT_S));
    g_autoptr(GError) cause = NULL;
    session->tunnel = img_engine_upgrade(engine, opening, "/session", headers, &cause);
    if (session->tunnel && exchange(session, opening, &cause))
        session->has_thread = img_thread_start(&session->thread, serve, session);
    if (!img_task_check(task, error))
        return NULL;
    if (!session->has_thread)
        return img_fail_null(error, IMG_ERROR_UNAVAILABLE,
                             "the engine opens no BuildKit session (%s)",
                             cause ? cause->message : "no thread could be started");
    return g_steal_pointer(&session);
}

void img_build_session_free(ImgBuildSession *session)
{
    img_task_cancel(session->task);
    if (session->has_thread)
        pthread_join(session->thread, NULL);
    img_tunnel_free(session->tunnel);
    img_grpc_free(session->server);
    img_task_free(session->task);
    g_free(session->id);
    g_free(session);
}

const char *img_build_session_id(const ImgBuildSession *session)
{
    return session->id;
}
