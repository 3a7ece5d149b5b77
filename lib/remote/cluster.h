/* remote/cluster.h: calls about the pods of one namespace. One thread may use it at a time. Private
 * to this folder. */
#pragma once

#include "config/machine.h"
#include "http/http.h"

typedef struct ImgCluster ImgCluster;

/* Borrows @settings, and @withheld: the variables that a program which logs in does not get. */
ImgCluster *img_cluster_open(ImgTask *task, const ImgPodSettings *settings, const ImgList *withheld,
                             GError **error);
void img_cluster_free(ImgCluster *cluster);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgCluster, img_cluster_free)

/* Returns the start of a good answer to a request for @path, which follows .../pods. @body may be
 * NULL. It tries again where that may help, and logs in anew if its token has expired. What is not
 * there is IMG_ERROR_NOT_FOUND, and what is there already IMG_ERROR_FAILED. */
ImgResponse *img_cluster_start(ImgCluster *cluster, ImgTask *task, const char *method,
                               const char *path, const json_t *body, GError **error);

/* The whole answer to a request that img_cluster_start() makes. */
json_t *img_cluster_call(ImgCluster *cluster, ImgTask *task, const char *method, const char *path,
                         const json_t *body, GError **error);
