/* make/uv.h: keeping the wheel of uv, which the pip step downloads when it solves, on the shelf.
 * The step verifies what it is lent. Private to this folder. */
#pragma once

#include "hosts/hosts.h"

#define IMG_UV_WHEEL "uv.whl" /* Its name among what the step is given, and what it leaves. */

/* Adds it to the @orders of the pip step, if the shelf has it for the processor @arch. */
void img_uv_lend(ImgHosts *hosts, ImgTask *task, const char *arch, ImgFileSet *orders);

/* Puts @content on the shelf, unless it is another file. */
void img_uv_keep(ImgHosts *hosts, const char *arch, ImgStream content);
