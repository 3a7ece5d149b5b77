/* oci/stack.h: an image as a stack of layers, and what it costs to go from one to another.
 * A layer has two names: the digest of its blob, and its *diff id*, that of its plain tar. */
#pragma once

#include "oci/manifest.h"

/* Immutable; threads may share it. */
typedef struct {
    char *repository; /* That holds its blobs; NULL if none does. */
    ImgManifest *manifest;
    GBytes *config;
    ImgList *diff_ids, *made_by; /* One for each of the manifest's layers. */
    ImgPlatform platform;
} ImgStack;

ImgStack *img_stack_new(const char *repository, const ImgManifest *manifest, GBytes *config,
                        GError **error);
void img_stack_free(ImgStack *stack); /* Accepts NULL. */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgStack, img_stack_free)

/* Borrowed: the blob with @diff_id, or NULL. @stack may be NULL. */
const ImgDescriptor *img_stack_find(const ImgStack *stack, const char *diff_id);

/* How many diff ids two images have in common, from the bottom. */
guint img_stack_common(const ImgList *a, const ImgList *b);

/* Whether a runner that has @before, which may be NULL, must pull this layer of @stack. */
gboolean img_stack_is_new(const ImgStack *stack, guint index, const ImgStack *before);

/* In bytes of layers' blobs. */
typedef struct {
    gint64 compressed, to_pull;
    gint64
        to_pull_classic; /* Docker's classic store keeps a layer only over the same lower ones. */
} ImgCost;

ImgCost img_stack_cost(const ImgStack *stack, const ImgStack *before);
