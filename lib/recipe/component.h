/* recipe/component.h: the components of one image, each with all that its script will be told. */
#pragma once

#include "spec/spec.h"

/* In the order in which they enter the image: steps, parts, then late steps. Each is
 *   {name, id, kind: step|part|late, variables, env, paths, ldconfig, uses_base}
 * where id tells two versions of one component apart. The caller owns the result. */
json_t *img_components_choose(const ImgWorkspace *workspace, const ImgSpec *spec,
                              const json_t *base, GError **error);

/* Adds the files that installing @component reads, under runtime/ and components/<name>/.
 * Returns whether it has any of its own. */
gboolean img_component_add_files(const ImgWorkspace *workspace, const json_t *component,
                                 ImgFileSet *context);
