/* remote/kubeconfig.h: where a cluster's API is, and who we are to it. Private to this folder. */
#pragma once

#include "config/machine.h"
#include "task/task.h"

/* All but the server and the namespace may be NULL. Certificates and keys are PEM. */
typedef struct {
    char *server, *namespace;
    char *authorities;
    char *token, *certificate, *key;
} ImgKubeLogin;

/* Goes by the kubeconfig that @settings name, else by kubectl's, else by the service account of the
 * pod that this is. A token may soon expire; a new call gives a new one. A program that hands
 * it out does not get the variables @withheld. */
ImgKubeLogin *img_kube_login(ImgTask *task, const ImgPodSettings *settings, const ImgList *withheld,
                             GError **error);

void img_kube_login_free(ImgKubeLogin *login); /* Accepts NULL. */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgKubeLogin, img_kube_login_free)
