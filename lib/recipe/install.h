/* recipe/install.h: the components of one image, each with all that its script will be told. */
#pragma once

#include "config/pin.h"
#include "config/requested.h"
#include "spec/spec.h"

/* In the order in which they enter an image. */
typedef enum { IMG_INSTALL_STEP, IMG_INSTALL_PART, IMG_INSTALL_LATE_STEP } ImgInstallKind;

typedef struct {
    const char *role;              /* The name of the component that was asked for. */
    const ImgComponent *component; /* The component that installs it. */
    char *id;                      /* Tells two versions of one component apart. */
    ImgInstallKind kind;
    gboolean uses_base, on_rpm;
    gboolean is_inherited; /* The parent has it, so it is not run. */
    ImgMap *variables;     /* For its script. */
    ImgMap *circumstances; /* Variables on which a lock's answer does not depend; or NULL. */
    ImgMap *arguments;     /* Those of the entry's `args` that it uses; or NULL. */
    ImgList *lent;         /* The finished image's variables, as step.sh takes them; or NULL. */
    ImgMap *env, *paths;   /* For the image. Each is NULL if it would be empty. */
} ImgInstall;

/* Of ImgInstall, in their order. */
GPtrArray *img_installs_choose(const ImgWorkspace *workspace, const ImgSpec *spec,
                               const ImgPin *base, const ImgRequested *requested, GError **error);

/* Borrowed: the one that was asked for as @role, or NULL. */
ImgInstall *img_installs_find(const GPtrArray *installs, const char *role);

/* Tells its script something on which a lock's answer does not depend. */
void img_install_add_circumstance(ImgInstall *install, const char *name, const char *value);

/* Whether it takes wheels from an index, although it is not an entry's `pip`. */
gboolean img_install_uses_index(const ImgInstall *install);

/* Its text in a hash: see core/canonical.h. */
char *img_install_canonical(const ImgInstall *install);

/* Adds the files that @install reads, under runtime/ and components/<name>/. Returns whether it has
 * any of its own. */
gboolean img_install_add_files(const ImgWorkspace *workspace, const ImgInstall *install,
                               ImgFileSet *context);
