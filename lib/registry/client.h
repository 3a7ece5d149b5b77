/* registry/client.h: requests to OCI registries, with login, redirects and retries. */
#pragma once

#include "http/retry.h"
#include "oci/manifest.h"
#include "registry/line.h"

typedef struct ImgRegistry ImgRegistry; /* A client for every host. Threads may share it. */

/* How one host is to be spoken to. */
typedef struct {
    gboolean plain_http;
    char *ca_file;      /* May be NULL. */
    gint64 connections; /* 0 if it is not set. */
    gint64 chunk_size;  /* 0 if it is not set. */
    gint64 timeout;     /* In seconds; -1 if it is not set. */
} ImgHostSettings;

/* Borrows @hosts, a map of ImgHostSettings, which may be NULL. */
ImgRegistry *img_registry_new(const ImgMap *hosts);
void img_registry_free(ImgRegistry *registry);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgRegistry, img_registry_free)

/* Borrowed: those of @repository's host. */
const ImgHostSettings *img_registry_settings(ImgRegistry *registry, const char *repository);

/* How many requests @repository's host should be given at once. */
guint img_registry_connections(ImgRegistry *registry, const char *repository);

/* Whether @repository's host has been spoken to without TLS. */
gboolean img_registry_is_plain(ImgRegistry *registry, const char *repository);

/* Borrowed: the line to @repository's host. */
ImgLine *img_registry_line(ImgRegistry *registry, const char *repository, GError **error);

/* Says that images are published to @repository. Quay refuses to be asked about one that does not
 * exist yet, unless the token also allows pushing, so such a token is tried after a refusal. */
void img_registry_note_own(ImgRegistry *registry, const char *repository);

/* Remembers that @repository's host has no referrers API, so that it is asked only once. */
void img_registry_note_no_referrers(ImgRegistry *registry, const char *repository);

gboolean img_registry_lacks_referrers(ImgRegistry *registry, const char *repository);

/* Remembers that @referrer has been attached to the image @digest in @repository. */
void img_registry_note_referrer(ImgRegistry *registry, const char *repository, const char *digest,
                                const ImgDescriptor *referrer);

/* Of ImgDescriptor: what this client has attached to the image @digest in @repository. */
GPtrArray *img_registry_noted_referrers(ImgRegistry *registry, const char *repository,
                                        const char *digest);

/* The manifest that was last put aside under @digest, or NULL. */
ImgManifest *img_registry_recall(ImgRegistry *registry, const char *digest);

/* Keeps @manifest among the last few, since Docker Hub counts each GET of one as a pull. */
void img_registry_put_aside(ImgRegistry *registry, const ImgManifest *manifest);

typedef struct {
    const char *repository; /* In full, with its host. */
    const char *path;       /* Under /v2/<repository>/; NULL if the registry gave request.url. */
    const char *actions;    /* What the token must allow; NULL is "pull". */
    const char *also_pull;  /* A second repository that the token must cover, or NULL. */
    ImgRequest request;     /* The last header is left for Authorization. */
    /* With a stream, or if the caller retries: the caller's, which learns of any Retry-After. */
    ImgRetry *retry;
    gboolean caller_retries;
    guint patience; /* How many times the host's `timeout` it may stay silent; 0 is once. */
    int *refusal;   /* May be NULL. Gets the status of an answer that is not 2xx. */
} ImgCall;

/* Returns a response with a status of 2xx. Only a 404 is IMG_ERROR_NOT_FOUND; a refusal is
 * IMG_ERROR_DENIED. Transient faults are retried, unless the caller retries or the body is a
 * stream, which can be read only once. The caller then gets IMG_ERROR_TRANSIENT and starts over. */
ImgResponse *img_registry_call(ImgRegistry *registry, ImgTask *task, const ImgCall *call,
                               GError **error);
