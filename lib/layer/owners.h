/* layer/owners.h: which package each file is from, by the records of dpkg, conda and pip. */
#pragma once

#include "layer/filetree.h"

/* Gives the files of @tree their owners, by the records that are in it. A record that cannot be
 * understood claims nothing. */
gboolean img_owners_find(ImgFileTree *tree, GError **error);

/* Whether img_owners_find() reads the file at @path. */
gboolean img_owners_is_record(const char *path);

/* The prefix of the conda package whose record is at @path, or NULL. */
char *img_owners_conda_prefix(const char *path);

/* Whether @tree has changed the database of RPMs, which only the image's own rpm can read. */
gboolean img_owners_need_rpm(const ImgFileTree *tree);

/* Gives the files in @tree to the RPMs in @list, which `rpm -qa` has printed in this format. */
#define IMG_RPM_FORMAT "%{INSTALLTID} %{NAME} %{EVR}\\n[%{FILENAMES}\\n]"
void img_owners_add_rpms(ImgFileTree *tree, const char *list);
