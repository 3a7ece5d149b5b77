/* page/needs.h: what a build needs of a machine, and its CUDA contents. */
#pragma once

#include "page/html.h"

/* Adds the section @id with the needs in @fleet, and those of each of its platforms. Adds nothing
 * if
 * @fleet is NULL or has none. */
void img_html_needs(ImgHtml *html, const char *id, const char *heading, const ImgJobFleet *fleet);
