/* pipeline/screen.h: keeping an image that holds one of its build's secrets from going further. */
#pragma once

#include "layer/leaks.h"
#include "pipeline/plan.h"

/* What the steps of @target are given and must not keep: the entry's secrets, and the passwords of
 * the proxies. One that cannot be read here is left out. The caller owns it. */
ImgLeaks *img_screen_secrets(ImgHosts *hosts, const ImgTarget *target);
