#include "oci/ref.h"

#include "core/digest.h"
#include "core/text.h"

#define HOST "(?:[A-Za-z0-9][A-Za-z0-9.-]*|\\[[0-9a-fA-F:]+\\])(?::[0-9]{1,5})?"
#define SEGMENT "[a-z0-9]++(?:(?:[._]|__|-++)[a-z0-9]++)*+"

enum { NAME_LIMIT = 255 };

/* Cuts @text at @at, if there is one, and returns a copy of what followed. */
static char *cut(char *at)
{
    if (!at)
        return NULL;
    *at = '\0';
    return g_strdup(at + 1);
}

static const char *find_fault(const ImgRef *ref, const char *host, const char *path)
{
    if (ref->digest && !img_digest_is_valid(ref->digest))
        return "a digest is sha256: and 64 hex digits";
    if (ref->tag && !img_text_matches(IMG_TAG_PATTERN, ref->tag))
        return "a tag is 1 to 128 letters, digits, '.', '_' and '-'";
    if (strlen(host) + strlen(path) >= NAME_LIMIT)
        return "a repository's name has at most 255 characters";
    if (!img_text_matches(HOST, host))
        return "the registry's host is malformed";
    if (!img_text_matches(SEGMENT "(?:/" SEGMENT ")*", path))
        return "a repository's name is lower-case letters and digits, parted by '.', '_', '-' or "
               "'/'";
    return NULL;
}

ImgRef *img_ref_parse(const char *text, GError **error)
{
    if (strstr(text, "://"))
        return img_fail_null(error, IMG_ERROR_INVALID,
                             "an image reference has no scheme: leave out '%.*s://'",
                             (int)strcspn(text, ":"), text);
    g_autofree char *name = g_strstrip(g_strdup(text));
    g_autoptr(ImgRef) ref = img_new(ImgRef, .digest = cut(strchr(name, '@')));
    char *last = strrchr(name, '/');
    ref->tag = cut(strchr(last ? last : name, ':'));

    gsize first = strcspn(name, "/");
    gboolean has_host =
        last && (strcspn(name, ".:") < first || g_str_has_prefix(name, "localhost/"));
    g_autofree char *host = has_host ? g_ascii_strdown(name, (gssize)first) : g_strdup("docker.io");
    const char *path = has_host ? name + first + 1 : name;
    const char *fault = find_fault(ref, host, path);
    if (fault)
        return img_fail_null(error, IMG_ERROR_INVALID, "image reference '%s': %s", text, fault);

    gboolean hub = img_text_matches("(index\\.|registry-1\\.)?docker\\.io", host);
    ref->repository = g_strconcat(hub ? "docker.io" : host,
                                  hub && !strchr(path, '/') ? "/library/" : "/", path, NULL);
    return g_steal_pointer(&ref);
}

const char *img_ref_version(const ImgRef *ref)
{
    return img_text_or(ref->digest, img_text_or(ref->tag, "latest"));
}

void img_ref_free(ImgRef *ref)
{
    if (!ref)
        return;
    g_free(ref->repository);
    g_free(ref->tag);
    g_free(ref->digest);
    g_free(ref);
}

char *img_ref_host(const char *repository)
{
    return g_strndup(repository, strcspn(repository, "/"));
}

const char *img_ref_path(const char *repository)
{
    return strchr(repository, '/') + 1;
}

char *img_ref_format(const char *repository, const char *version)
{
    return g_strconcat(repository, strchr(version, ':') ? "@" : ":", version, NULL);
}
