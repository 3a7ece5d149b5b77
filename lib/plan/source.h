/* plan/source.h: the source hash, format 1: a hash of all that the user wrote for one image,
 * and of nothing that came with imgctl. Every release must come to the same one, so that
 * ledger/claim.h can lead a runner from its checkout to a build that another release made.
 *
 * What a later release adds to the catalog may count only where it is written. */
#pragma once

#include "plan/plan.h"

/* A hash of what the user wrote for @spec alone, without its lock. No format fixes it. */
char *img_source_hash_entry(const ImgWorkspace *workspace, const ImgSpec *spec);

/* For the planner: sets the two source hashes and the release in the runs of @plan and of its
 * targets. The plan may be refused. They stay "" if a file that the entry names cannot be read. */
void img_source_set(const ImgHosts *hosts, const ImgPlanInputs *inputs, ImgPlan *plan);
