/* advisory/audit.h: one inventory, held against the advisories. */
#pragma once

#include "advisory/databases.h"
#include "verify/packages.h"

/* From the most urgent. */
typedef enum {
    IMG_EXPOSURE_MALICIOUS,
    IMG_EXPOSURE_MENDABLE,
    IMG_EXPOSURE_UNFIXED,
    IMG_EXPOSURE_ACCEPTED,
    IMG_EXPOSURE_STATES
} ImgExposureState;

/* An advisory that affects a package of the image. It borrows all that it points to. */
typedef struct {
    const ImgPackage *package;
    const ImgHit *hit;
    ImgExposureState state;
    const ImgAcceptance *acceptance; /* The catalog's, even if it has run out; or NULL. */
} ImgExposure;

/* Packages of which nothing is known. */
typedef struct {
    char *kind, *reason;
    ImgList *names;
} ImgGap;

typedef struct {
    GPtrArray *exposures; /* Of ImgExposure, the most urgent first. */
    GPtrArray *gaps;      /* Of ImgGap. */
    /* Of ImgExposure: those of the kernel's headers. They match each flaw of a kernel that no image
     * runs. */
    GPtrArray *of_headers;
} ImgAudit;

/* Borrows @packages, which are of ImgPackage, and from @databases and @settings. */
ImgAudit *img_audit(ImgDatabases *databases, ImgTask *task, const ImgSettings *settings,
                    const GPtrArray *packages, GError **error);
void img_audit_free(ImgAudit *audit);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgAudit, img_audit_free)

/* The Python package that has @package inside it as a copy, or NULL. */
char *img_package_find_carrier(const ImgPackage *package);

/* Whether it calls for action: it can be mended or is malicious, and is not accepted. */
gboolean img_exposure_is_urgent(const ImgExposure *exposure);
