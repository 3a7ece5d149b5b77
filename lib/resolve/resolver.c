#include "resolve/resolver.h"

#include "core/text.h"
#include "core/version.h"
#include "oci/ref.h"
#include "registry/registry.h"
#include "resolve/basetags.h"
#include "task/parallel.h"

struct ImgResolver {
    const ImgWorkspace *workspace;
    ImgRegistry *registry;
    ImgOnce *once;
};

typedef struct {
    ImgResolver *resolver;
    const ImgSpec *spec;
    const char *subject, *platform;
    json_t *other_platforms; /* Gets the tags that would suit, but are not made for ours. */
} Question;

ImgResolver *img_resolver_new(const ImgWorkspace *workspace, ImgRegistry *registry)
{
    ImgResolver *resolver = g_new(ImgResolver, 1);
    *resolver = (ImgResolver){workspace, registry, img_once_new()};
    return resolver;
}

void img_resolver_free(ImgResolver *resolver)
{
    if (!resolver)
        return;
    img_once_free(resolver->once);
    g_free(resolver);
}

static gboolean wants_cuda_base(const ImgSpec *spec)
{
    return img_spec_version(spec, "cuda") && !spec->own_cuda;
}

static char *base_repository(const ImgWorkspace *workspace, const ImgSpec *spec)
{
    const char *kind = wants_cuda_base(spec) ? "cuda" : img_json_text(spec->system, "os");
    char *repository =
        g_strdup(img_text_or(img_json_text(workspace->settings, "bases", kind), kind));
    if (g_str_has_suffix(repository, "/"))
        repository[strlen(repository) - 1] = '\0';
    return repository;
}

char *img_resolver_question(const ImgWorkspace *workspace, const ImgSpec *spec)
{
    g_autofree char *repository = base_repository(workspace, spec);
    GString *question = g_string_new(NULL);
    g_string_printf(question, "%s %s%s %s", repository, img_json_text(spec->system, "os"),
                    img_json_text(spec->system, "version"), spec->platform);
    if (wants_cuda_base(spec))
        g_string_append_printf(question, " cuda%s", img_spec_version(spec, "cuda"));
    if (wants_cuda_base(spec) && img_spec_version(spec, "cudnn"))
        g_string_append_printf(question, " cudnn%s", img_spec_version(spec, "cudnn"));
    return g_string_free(question, FALSE);
}

/* {pin, cudnn}: the pin, and the version of cuDNN that the image's config states. */
static gpointer look_up(ImgTask *task, void *data, GError **error)
{
    const Question *question = data;
    ImgRegistry *registry = question->resolver->registry;
    g_autoptr(ImgRef) ref = img_ref_parse(question->subject, error);
    if (!ref)
        return NULL;
    g_autofree char *digest = ref->digest ? g_strdup(ref->digest)
                                          : img_registry_digest(registry, task, ref->repository,
                                                                img_ref_version(ref), error);
    g_autoptr(json_t) image = digest ? img_registry_image(registry, task, ref->repository, digest,
                                                          question->platform, error)
                                     : NULL;
    if (!image)
        return NULL;
    /* A digest that was written stays in the name, since then the tag may move freely. */
    g_autofree char *name =
        ref->tag && ref->digest
            ? g_strconcat(ref->repository, ":", ref->tag, "@", ref->digest, NULL)
            : img_ref_format(ref->repository, img_ref_version(ref));
    const char *cudnn =
        img_text_or(img_json_text(image, "env", "NV_CUDNN_VERSION"),
                    img_text_or(img_json_text(image, "labels", "com.nvidia.cudnn.version"),
                                img_json_text(image, "env", "CUDNN_VERSION")));
    return json_pack("{s{ss ss sO sO* sO*} ss*}", "pin", "ref", name, "digest", digest, "manifest",
                     json_object_get(image, "manifest"), "requires",
                     img_json_get(image, "env", "NVIDIA_REQUIRE_CUDA"), "disables_require",
                     img_json_get(image, "env", "NVIDIA_DISABLE_REQUIRE"), "cudnn", cudnn);
}

static json_t *look_up_once(ImgResolver *resolver, ImgTask *task, const char *ref,
                            const char *platform, GError **error)
{
    g_autofree char *key = g_strjoin(" ", "image", ref, platform, NULL);
    return img_once(resolver->once, key, task, look_up,
                    &(Question){resolver, NULL, ref, platform, NULL}, (GDestroyNotify)json_decref,
                    error);
}

json_t *img_resolver_pin(ImgResolver *resolver, ImgTask *task, const char *ref,
                         const char *platform, GError **error)
{
    return json_object_get(look_up_once(resolver, task, ref, platform, error), "pin");
}

static gpointer list_tags(ImgTask *task, void *data, GError **error)
{
    const Question *question = data;
    g_autoptr(ImgRef) ref = img_ref_parse(question->subject, error);
    return ref ? img_registry_tags(question->resolver->registry, task, ref->repository, error)
               : NULL;
}

typedef enum { WITH_WANTED_CUDNN, WITHOUT_CUDNN, WITH_ANY_CUDNN } Kind;

/* The pin of the newest candidate of one @kind. NULL with no error if there is none. */
static json_t *choose(const Question *question, ImgTask *task, const json_t *candidates, Kind kind,
                      GError **error)
{
    const char *wanted = img_spec_version(question->spec, "cudnn");
    img_json_each (candidates, candidate) {
        const char *stated = img_json_text(candidate, "cudnn");
        if ((kind == WITHOUT_CUDNN) != !stated ||
            (kind == WITH_WANTED_CUDNN && img_version_compare_written(stated, wanted) != 0))
            continue;
        g_autofree char *ref = img_ref_format(question->subject, img_json_text(candidate, "tag"));
        g_autoptr(GError) cause = NULL;
        const json_t *found =
            look_up_once(question->resolver, task, ref, question->platform, &cause);
        if (img_error_is(cause, IMG_ERROR_NOT_FOUND))
            continue; /* Deleted since it was listed. */
        if (cause && strstr(cause->message, "has no image for")) {
            json_array_append(question->other_platforms, json_object_get(candidate, "tag"));
            continue;
        }
        if (!found)
            return img_pass_on_null(error, cause);
        if (kind == WITH_WANTED_CUDNN && !img_version_matches(wanted, stated) &&
            !img_version_matches(wanted, img_text_or(img_json_text(found, "cudnn"), "")))
            continue;
        json_t *pin = json_copy(json_object_get(found, "pin"));
        json_object_set(pin, "cuda", json_object_get(candidate, "cuda"));
        if (kind == WITH_WANTED_CUDNN)
            json_object_set(pin, "cudnn", json_object_get(found, "cudnn"));
        json_object_set_new(pin, "has_cudnn", json_boolean(kind == WITH_WANTED_CUDNN));
        return pin;
    }
    return NULL;
}

static gpointer find_cuda_base(ImgTask *task, void *data, GError **error)
{
    const Question *question = data;
    const ImgSpec *spec = question->spec;
    const json_t *tags = img_once(question->resolver->once, question->subject, task, list_tags,
                                  data, (GDestroyNotify)json_decref, error);
    if (!tags)
        return NULL;
    g_autoptr(json_t) candidates = img_basetags_candidates(tags, spec);
    const char *cudnn = img_spec_version(spec, "cudnn");
    g_autoptr(GError) cause = NULL;
    json_t *pin =
        choose(question, task, candidates, cudnn ? WITH_WANTED_CUDNN : WITHOUT_CUDNN, &cause);
    if (!pin && !cause)
        pin = choose(question, task, candidates, cudnn ? WITHOUT_CUDNN : WITH_ANY_CUDNN, &cause);
    if (pin || cause)
        return pin ? pin : img_pass_on_null(error, cause);
    g_autofree char *others = img_json_join(question->other_platforms, ", ");
    if (*others)
        return img_fail_null(
            error, IMG_ERROR_NOT_FOUND,
            "%s has %s, but not for %s. `with: [cuda]` in the image's entry installs "
            "CUDA on a plain base instead",
            question->subject, others, spec->platform);
    g_autoptr(json_t) nearest = img_basetags_nearest(tags, spec);
    g_autofree char *list = img_json_join(nearest, ", ");
    return img_fail_null(
        error, IMG_ERROR_NOT_FOUND,
        "%s has no devel tag for CUDA %s%s%s on %s%s (%s); NVIDIA deletes old tags. %s%s. "
        "`with: [cuda]` in the image's entry installs CUDA on a plain base instead",
        question->subject, img_spec_version(spec, "cuda"), cudnn ? " that suits cuDNN " : "",
        cudnn ? cudnn : "", img_json_text(spec->system, "os"),
        img_json_text(spec->system, "version"), spec->platform,
        *list ? "The nearest that exist: " : "It has no devel tags at all", list);
}

json_t *img_resolver_base(ImgResolver *resolver, ImgTask *task, const ImgSpec *spec, GError **error)
{
    g_autofree char *repository = base_repository(resolver->workspace, spec);
    if (wants_cuda_base(spec)) {
        g_autofree char *key = img_resolver_question(resolver->workspace, spec);
        g_autoptr(json_t) others = json_array();
        return img_once(resolver->once, key, task, find_cuda_base,
                        &(Question){resolver, spec, repository, spec->platform, others},
                        (GDestroyNotify)json_decref, error);
    }
    g_autofree char *ref = img_ref_format(repository, img_json_text(spec->system, "version"));
    json_t *pin = img_resolver_pin(resolver, task, ref, spec->platform, error);
    if (!pin)
        g_prefix_error(error, "cannot find the base %s: ", ref);
    return pin;
}

char *img_pin_mirror(const ImgWorkspace *workspace, const json_t *pin)
{
    const char *mirror = img_json_text(workspace->settings, "mirror");
    g_autoptr(ImgRef) ref = img_ref_parse(img_json_text(pin, "ref"), NULL);
    g_autofree char *joined =
        mirror ? g_build_path("/", mirror, img_ref_path(ref->repository), NULL) : NULL;
    g_autoptr(ImgRef) mirrored = joined ? img_ref_parse(joined, NULL) : NULL;
    if (!mirrored)
        return NULL;
    char *repository = g_strdup(mirrored->repository);
    /* On Docker Hub a path is an owner and a name, and nothing deeper. */
    if (g_str_has_prefix(repository, "docker.io/"))
        g_strdelimit(strchr(img_ref_path(repository), '/') + 1, "/", '-');
    return repository;
}

char *img_pin_source(const ImgWorkspace *workspace, const json_t *pin)
{
    g_autoptr(ImgRef) ref = img_ref_parse(img_json_text(pin, "ref"), NULL);
    g_autofree char *mirror =
        img_json_flag(pin, "mirrored") ? img_pin_mirror(workspace, pin) : NULL;
    return img_ref_format(img_text_or(mirror, ref->repository), img_json_text(pin, "manifest"));
}
