/* publish/kit.h: a build's *kit*: that image with one more layer, which holds the GPU checks. Any
 * runtime can pull it and run them. Private to this folder. */
#pragma once

#include "plan/target.h"
#include "publish/listing.h"

/* Pushes @artifact, a build of @target, with @files on top, and returns the digest. Equal files
 * give an equal kit, which is pushed once in a run. */
char *img_kit_push(ImgHosts *hosts, ImgTask *task, const ImgTarget *target,
                   const ImgArtifact *artifact, const ImgFileSet *files, GError **error);

/* The tags of the kits in @listing that no run is likely to be using: all but those of candidates
 * that are younger than @policy's min_age. */
ImgList *img_kit_list_spent(const ImgListing *listing, const ImgRetention *policy);

/* Deletes the kits with these @tags. */
gboolean img_kit_delete(ImgListing *listing, const ImgList *tags, GError **error);
