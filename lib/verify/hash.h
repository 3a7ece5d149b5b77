/* verify/hash.h: the checks hash, which marks carry, so that changed checks are run again. */
#pragma once

#include "ledger/run.h"
#include "spec/spec.h"

typedef struct ImgChecksHasher ImgChecksHasher; /* Threads may share it. */

/* Borrows @workspace. @gpu_off says that images are passed without a GPU. */
ImgChecksHasher *img_checks_hasher_new(const ImgWorkspace *workspace, gboolean gpu_off);
void img_checks_hasher_free(ImgChecksHasher *hasher);

/* Sets the two hashes of @run, by its needs_gpu. They cover the checks' code and the waivers.
 * That of an image that uses a GPU also covers the fleet, and whether the GPU is done without. */
gboolean img_checks_hash(ImgChecksHasher *hasher, const ImgSpec *spec, ImgRun *run, GError **error);

/* The hash under which @machine passes an image of @spec. It covers that kind of machine and the
 * GPU checks, and so stays when another machine or another check changes. */
char *img_checks_hash_on(ImgChecksHasher *hasher, const ImgSpec *spec, const ImgMachine *machine,
                         GError **error);
