/* publish/settle.h: seeing, once an image has had its turn, that consumers are given a sound
 * build. Private to this folder. */
#pragma once

#include "publish/promote.h"

/* Holds what `latest` names to the present checks, moves the tags, writes the marks that are owed
 * and completes the promotion. That has its error already if the image's own work failed. */
void img_settle(ImgPromoter *promoter);
