/* hosts/packagestore.h: locked packages in the catalog's `mirror`. Each file is a blob, and each
 * set a manifest, which keeps its blobs from the registry's collector and lets them be synced. */
#pragma once

#include "files/lease.h"
#include "hosts/hosts.h"

#define IMG_PACKAGE_STORE_NAME "imgctl-packages"

/* The tag of @set's manifest; NULL if it has no files to keep. */
char *img_package_store_tag(const ImgPackageSet *set);

/* Adds to @context, for the package step @id, those files of @set that the mirror has. They are
 * downloaded into @scratch. Does nothing without a mirror or a @set. */
gboolean img_package_store_fetch(ImgHosts *hosts, ImgTask *task, const ImgPackageSet *set,
                                 const char *id, const ImgScratch *scratch, ImgFileSet *context,
                                 GError **error);

/* The pins of @set whose files the mirror lacks, as img_package_set_choose() gives them. */
ImgPackageSet *img_package_store_lacking(ImgHosts *hosts, ImgTask *task, const ImgPackageSet *set,
                                         GError **error);

/* Uploads @content as the blob @digest, unless the mirror has that. */
gboolean img_package_store_put(ImgHosts *hosts, ImgTask *task, const char *digest,
                               ImgStream content, GError **error);

/* Fails with IMG_ERROR_NOT_FOUND unless the mirror has the manifest of @set. */
gboolean img_package_store_has(ImgHosts *hosts, ImgTask *task, const ImgPackageSet *set,
                               GError **error);

/* Writes the manifest of @set. Fails with IMG_ERROR_NOT_FOUND if the mirror lacks a file of it. */
gboolean img_package_store_seal(ImgHosts *hosts, ImgTask *task, const ImgPackageSet *set,
                                GError **error);
