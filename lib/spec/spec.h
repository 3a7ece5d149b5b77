/* spec/spec.h: what a name asks for. Pure: nothing here does I/O. */
#pragma once

#include "config/workspace.h"

enum { IMG_NAME_LIMIT = 128 };

typedef struct {
    char *name; /* NULL in a blank spec. */
    char *project;
    json_t *system;       /* Its row of os.tsv: {codename, os, version, glibc, gcc}. */
    const char *arch;     /* x86_64, ... */
    const char *platform; /* linux/amd64, ... */
    json_t *versions;     /* component -> its version, or "" for any. */
    json_t *labels;       /* The tokens that install nothing. */
    json_t *entry;        /* Its entry in the catalog, over the catalog's defaults. */
    json_t *fleet;        /* The machines that must be able to run it. */
    json_t *nvcc_host;    /* {compiler: version} if nvcc has a compiler of its own, else {}. */
    gboolean own_cuda;    /* CUDA is installed on a plain base. */
    gboolean foreign;     /* The image at hand was not made from this spec, but is held to it. */
    json_t *problems;     /* [{severity: error|warning, rule, message}] */
} ImgSpec;

/* Reads @name and checks that its parts suit each other. Always returns a spec: what is wrong is
 * in its problems, and a name that could not be read has no @system. */
ImgSpec *img_spec_new(const ImgWorkspace *workspace, const char *name);

/* A spec that asks for nothing, for testing an image whose name is not known. */
ImgSpec *img_spec_new_blank(const ImgWorkspace *workspace);

void img_spec_free(ImgSpec *spec);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgSpec, img_spec_free)

/* Borrowed: the version of @component; "" for any; NULL if it is not asked for. */
const char *img_spec_version(const ImgSpec *spec, const char *component);

/* Whether it has CUDA or ROCm. */
gboolean img_spec_has_gpu_code(const ImgSpec *spec);

/* Whether it can pass only on a GPU: for that reason, or for a check of the user's. */
gboolean img_spec_needs_gpu(const ImgSpec *spec);

/* An error whose rule the entry lists under `allow` becomes a warning. */
void img_spec_add_problem(ImgSpec *spec, const char *severity, const char *rule, const char *format,
                          ...) G_GNUC_PRINTF(4, 5);

/* Fails with IMG_ERROR_INVALID, naming every problem that is an error. */
gboolean img_spec_accept(const ImgSpec *spec, GError **error);

/* What `explain` shows. The caller owns it. */
json_t *img_spec_describe(const ImgSpec *spec);
