/* pipeline/settle.h: seeing, once an image has had its turn, that consumers are given a sound
 * build. Private to this folder. */
#pragma once

#include "pipeline/job.h"

/* For a @job that publishes, and whose result has its error if it failed. Holds what `latest` names
 * to the present checks, moves the tags, writes the marks that are owed and completes the result.
 */
void img_settle(ImgJob *job);

/* Takes the descendant @name off those builds of the @ancestor's image that fail. What becomes of
 * it is added to the ancestor's result. */
void img_settle_descendant(const ImgJob *ancestor, const char *name);
