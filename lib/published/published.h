/* published/published.h: one name's place in a registry, with the ledger of what is there. */
#pragma once

#include "config/destination.h"
#include "hosts/hosts.h"
#include "ledger/move.h"
#include "registry/image.h"

typedef struct {
    ImgRegistry *registry; /* Borrowed. */
    ImgDestination *destination;
    ImgLedger *ledger;
    GPtrArray *owed;      /* Of ImgTagMove: marks that the ledger has, and the registry not yet. */
    GPtrArray *ancestors; /* For a child, if they were looked up: see published/ancestry.h. */
} ImgPublished;

/* What was published of @name when this run first listed its tags. */
ImgPublished *img_published_find(ImgHosts *hosts, ImgTask *task, const char *name, GError **error);

/* A copy that learns on its own, or NULL for NULL. */
ImgPublished *img_published_copy(const ImgPublished *published);

ImgPublished *img_published_ref(const ImgPublished *published);
void img_published_unref(ImgPublished *published);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgPublished, img_published_unref)

/* The image for @platform, which may be NULL, at or under @digest. */
ImgRemoteImage *img_published_image(const ImgPublished *published, ImgTask *task,
                                    const char *digest, const ImgPlatform *platform,
                                    GError **error);

/* The layers of the image for @platform at or under @digest; NULL if @digest is, or if they cannot
 * be read. */
ImgStack *img_published_stack(const ImgPublished *published, ImgTask *task, const char *digest,
                              const ImgPlatform *platform);

/* One of the ledger's tags as the registry has it. */
char *img_published_tag(const ImgPublished *published, const char *tag);

/* The reference by which one of the ledger's tags is pulled. */
char *img_published_reference(const ImgPublished *published, const char *tag);

/* Has the ledger take a mark on @build for a fact, and adds it to those owed unless it is there.
 * @hash may be NULL. */
void img_published_owe(ImgPublished *published, ImgMarkKind kind, const char *build,
                       const char *hash, const char *digest);

/* Asks by HEAD what @tag, which is without its prefix, names at @destination. Sets *@digest, which
 * the caller frees, unless the tag is not there. */
gboolean img_published_ask(ImgRegistry *registry, ImgTask *task, const ImgDestination *destination,
                           const char *tag, char **digest, GError **error);

/* An image that others can be pointed to. Immutable. */
typedef struct {
    char *ref;   /* repository@digest */
    char *build; /* <key>-<stamp>. This and the digest are NULL if only the engine has it. */
    char *digest;
} ImgArtifact;

/* The artifact of a build whose digest the ledger has learnt. */
ImgArtifact *img_artifact_new(const ImgPublished *published, const ImgBuild *build);
ImgArtifact *img_artifact_copy(const ImgArtifact *artifact); /* NULL for NULL. */
void img_artifact_free(ImgArtifact *artifact);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgArtifact, img_artifact_free)
