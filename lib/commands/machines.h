/* commands/machines.h: images against machines, as JSON. */
#pragma once

#include "core/json.h"
#include "publish/record.h"

/* {driver, full_driver, archs[], contents[]} of @needs, which are of ImgNeed; NULL is none. */
json_t *img_result_of_needs(const ImgWorkspace *workspace, const GPtrArray *needs);

/* Sets "fits" and "reason" of @result by whether @machine has what @needs ask. */
void img_result_set_fit(json_t *result, const ImgWorkspace *workspace, const GPtrArray *needs,
                        const ImgMachine *machine);

/* Sets "awaits", and for an image that a fleet is held against "machines" and "needs". */
void img_result_set_machines(json_t *result, const ImgHosts *hosts, const ImgRecord *record);

/* Adds what img_result_set_machines() gave one platform, @own, to the image's @whole. */
void img_result_join_machines(json_t *whole, const json_t *own);

/* Puts the checks that machines ran for @proof in the place of those that were left to them. */
void img_result_add_machine_checks(json_t *result, const ImgProof *proof);
