#include "advisory/ecosystem.h"

#include "core/text.h"

#define NUMBERED "():([0-9]+)"

const ImgEcosystem IMG_PYPI = {"PyPI", "pypi", NULL, NUMBERED, 0};

static const ImgEcosystem SYSTEMS[] = {
    {"Debian", "deb", "debian", NUMBERED, 1},
    {"Ubuntu", "deb", "ubuntu", "(:Pro)?:([0-9.]+)(?::LTS)?", 2},
    {"Rocky Linux", "rpm", "rocky", NUMBERED, 1},
    {"AlmaLinux", "rpm", "almalinux", NUMBERED, 1},
    {"Red Hat", "rpm", "rhel", "():enterprise_linux:([0-9]+)(?:[.:].*)?", 1},
};

const ImgEcosystem *img_ecosystem_of_system(const char *system)
{
    for (gsize i = 0; i < G_N_ELEMENTS(SYSTEMS); i++) {
        if (img_text_is(SYSTEMS[i].system, system))
            return &SYSTEMS[i];
    }
    return NULL;
}

char *img_ecosystem_read_release(const ImgEcosystem *ecosystem, const char *written)
{
    if (!written || !g_str_has_prefix(written, ecosystem->name))
        return NULL;
    const char *rest = written + strlen(ecosystem->name);
    if (!*rest)
        return g_strdup("");
    g_auto(GStrv) parts = img_text_capture(ecosystem->suffix, rest);
    return parts ? g_strconcat(*parts[0] ? IMG_PAID : "", parts[1], NULL) : NULL;
}
