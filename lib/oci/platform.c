#include "oci/platform.h"

#include "core/text.h"

ImgPlatform img_platform_make(const char *os, const char *architecture, const char *variant)
{
    ImgPlatform platform;
    g_strlcpy(platform.os, img_text_or(os, ""), sizeof platform.os);
    g_strlcpy(platform.architecture, img_text_or(architecture, ""), sizeof platform.architecture);
    g_strlcpy(platform.variant, img_text_or(variant, ""), sizeof platform.variant);
    return platform;
}

ImgPlatform img_platform_parse(const char *text)
{
    g_autoptr(ImgList) words = img_list_split(text, "/");
    return img_platform_make(img_at(words, 0), img_at(words, 1), img_at(words, 2));
}

char *img_platform_format(const ImgPlatform *platform)
{
    if (!platform)
        return NULL;
    return g_strjoin("/", platform->os, platform->architecture,
                     img_text_or(platform->variant, NULL), NULL);
}

gboolean img_platform_matches(const ImgPlatform *platform, const ImgPlatform *wanted)
{
    return img_text_is(platform->os, wanted->os) &&
           img_text_is(platform->architecture, wanted->architecture) &&
           (!*wanted->variant || img_text_is(platform->variant, wanted->variant));
}
