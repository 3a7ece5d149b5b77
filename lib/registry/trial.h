/* registry/trial.h: finding out what a repository allows, by trying it. */
#pragma once

#include "registry/client.h"

#define IMG_TRIAL_TAG "imgctl-doctor"

/* Opens an upload and abandons it. A repository that must be created first is
 * IMG_ERROR_NOT_FOUND. */
gboolean img_trial_upload(ImgRegistry *registry, ImgTask *task, const char *repository,
                          GError **error);

/* Writes an image with no files under IMG_TRIAL_TAG, and returns its digest. Each @variant is
 * another image, and always the same one. */
char *img_trial_write(ImgRegistry *registry, ImgTask *task, const char *repository, int variant,
                      GError **error);
