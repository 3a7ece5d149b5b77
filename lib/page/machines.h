/* page/machines.h: images against the machines of the fleet. */
#pragma once

#include "page/html.h"

/* Adds the overview's table of @images, which are ImgImageNow, against @fleet, which are
 * ImgMachine. An image that is for no machine is left out. Returns FALSE, and adds nothing, if all
 * are. */
gboolean img_html_machine_table(ImgHtml *html, const GPtrArray *images, const GPtrArray *fleet);

/* Adds a section with each machine in @fleet, its whole reason, and the same for each platform.
 * Adds nothing if @fleet is NULL or has no machines. */
void img_html_machines(ImgHtml *html, const char *heading, const ImgJobFleet *fleet);
