/* layer/assembly.h: an image outside any engine or registry: its config, and those of its layers
 * that are not its base's. */
#pragma once

#include "layer/earlier.h"
#include "layer/filetree.h"
#include "layer/layer.h"
#include "oci/stack.h"

typedef struct {
    GBytes *config;
    ImgList *diff_ids; /* Of all its layers. */
    ImgMap *layers;    /* diff id -> ImgLayer */
    ImgFileTree *tree; /* What its layers are made of, or NULL. */
    ImgSpool *spool;   /* For its layers' blobs. */
} ImgAssembly;

/* The `created` of an image that must be the same whenever its files are. */
#define IMG_ASSEMBLY_TIMELESS "2000-01-01T00:00:00Z"

typedef struct {
    const ImgFileTree *tree;
    const ImgList *base_ids; /* The diff ids that it lies on. */
    const ImgStack *base;    /* For the base's history; may be NULL. */
    const char *settings;    /* The start of a config, as ImgLocalImage has it. */
    const ImgMap *labels;    /* Added to those of the settings; may be NULL. */
    const char *created;
    const ImgEarlier *earlier; /* The image that it follows; may be NULL. */
    /* May be NULL. An image of mostly the same files, whose layers need not be hashed or compressed
     * again. It gives up its spool, and can then only be freed. */
    ImgAssembly *used;
    gboolean only_large; /* It ends after the layers of the large packages. */
} ImgAssemblyRequest;

/* Splits the tree into layers. With the base's they are at most 100, if that has under 98. One that
 * the tree has finished already is not read. */
ImgAssembly *img_assembly_new(ImgTask *task, const ImgAssemblyRequest *request, GError **error);

/* A bare image of the lowest @height layers of @assembly. It has only its config and a spool. */
ImgAssembly *img_assembly_cut(const ImgAssembly *assembly, guint height, GError **error);

/* With no config and no layers, for the caller to fill in. */
ImgAssembly *img_assembly_new_empty(GError **error);

void img_assembly_free(ImgAssembly *assembly); /* Accepts NULL. */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgAssembly, img_assembly_free)

/* Its manifest, given a descriptor for each of its diff ids. It is Docker's if all of them are
 * gzip, since everything reads that, and else OCI's. */
ImgManifest *img_assembly_manifest(const ImgAssembly *assembly, const GPtrArray *blobs,
                                   GError **error);
