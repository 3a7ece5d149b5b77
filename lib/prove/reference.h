/* prove/reference.h: one platform of an image that a user names, which may be an index. */
#pragma once

#include "hosts/hosts.h"

/* As img_hosts_pull(), but what it returns is for @platform, unless that is NULL. An engine's tag
 * names one platform, so the others are pulled by their own digests. */
const ImgLocalImage *img_reference_pull(ImgHosts *hosts, ImgTask *task, ImgEngineRole role,
                                        const char *reference, const ImgPlatform *platform,
                                        GError **error);

/* Of ImgPlatform: those of the image that imgctl has published as @reference. NULL for any other,
 * and for a tag that the engine has. */
GPtrArray *img_reference_platforms(ImgHosts *hosts, ImgTask *task, const char *reference);
