#include "resolve/resolver.h"

#include "config/named.h"
#include "core/text.h"
#include "core/version.h"
#include "oci/ref.h"
#include "registry/image.h"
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
    const char *subject;
    const ImgPlatform *platform;
    ImgList *other_platforms; /* Gets the tags that would suit, but are not made for ours. */
} Question;

typedef struct {
    ImgPin *pin;
    char *cudnn; /* The version that the image's config states, or NULL. */
} Found;

ImgResolver *img_resolver_new(const ImgWorkspace *workspace, ImgRegistry *registry)
{
    return img_new(ImgResolver, workspace, registry, img_once_new());
}

void img_resolver_free(ImgResolver *resolver)
{
    if (!resolver)
        return;
    img_once_free(resolver->once);
    g_free(resolver);
}

char *img_resolver_question(const ImgWorkspace *workspace, const ImgSpec *spec)
{
    g_autofree char *repository = img_spec_base_repository(workspace->settings, spec);
    GString *question = g_string_new(NULL);
    g_string_printf(question, "%s %s%s %s", repository, spec->system->os, spec->system->version,
                    spec->platform_name);
    if (img_spec_has_cuda_base(spec))
        g_string_append_printf(question, " cuda%s", img_spec_version(spec, "cuda"));
    if (img_spec_has_cuda_base(spec) && img_spec_version(spec, "cudnn"))
        g_string_append_printf(question, " cudnn%s", img_spec_version(spec, "cudnn"));
    if (img_spec_has_cuda_base(spec) && spec->flavour != IMG_FLAVOUR_DEVEL)
        g_string_append_printf(question, " %s", IMG_FLAVOURS[spec->flavour]);
    return g_string_free(question, FALSE);
}

static void found_free(Found *found)
{
    img_pin_unref(found->pin);
    g_free(found->cudnn);
    g_free(found);
}

/* A digest that was written stays in the name, since then the tag may move freely. */
static char *name_pin(const ImgRef *ref)
{
    if (ref->tag && ref->digest)
        return g_strconcat(ref->repository, ":", ref->tag, "@", ref->digest, NULL);
    return img_ref_format(ref->repository, img_ref_version(ref));
}

static const char *stated_cudnn(const ImgRemoteImage *image)
{
    const char *older = img_text_or(img_map_get(image->labels, "com.nvidia.cudnn.version"),
                                    img_map_get(image->env, "CUDNN_VERSION"));
    return img_text_or(img_map_get(image->env, "NV_CUDNN_VERSION"), older);
}

static gpointer look_up(ImgTask *task, void *data, GError **error)
{
    const Question *question = data;
    ImgRegistry *registry = question->resolver->registry;
    g_autoptr(ImgRef) ref = img_ref_parse(question->subject, error);
    if (!ref)
        return NULL;
    g_autofree char *digest = g_strdup(ref->digest);
    if (!digest)
        digest = img_registry_digest(registry, task, ref->repository, img_ref_version(ref), error);
    if (!digest)
        return NULL;
    g_autoptr(ImgRemoteImage) image =
        img_registry_image(registry, task, ref->repository, digest, question->platform, error);
    if (!image)
        return NULL;

    Found *found = img_new(Found, img_pin_new(), g_strdup(stated_cudnn(image)));
    found->pin->ref = name_pin(ref);
    found->pin->digest = g_steal_pointer(&digest);
    found->pin->manifest = g_strdup(image->manifest);
    found->pin->requirement = g_strdup(img_map_get(image->env, "NVIDIA_REQUIRE_CUDA"));
    found->pin->disables_require = g_strdup(img_map_get(image->env, "NVIDIA_DISABLE_REQUIRE"));
    return found;
}

static const Found *look_up_once(ImgResolver *resolver, ImgTask *task, const char *ref,
                                 const ImgPlatform *platform, GError **error)
{
    g_autofree char *key =
        g_strjoin(" ", "image", ref, platform->os, platform->architecture, platform->variant, NULL);
    return img_once(resolver->once, key, task, look_up,
                    &(Question){resolver, NULL, ref, platform, NULL}, (GDestroyNotify)found_free,
                    error);
}

const ImgPin *img_resolver_pin(ImgResolver *resolver, ImgTask *task, const char *ref,
                               const ImgPlatform *platform, GError **error)
{
    if (img_named_is(ref))
        return img_fail_null(error, IMG_ERROR_INVALID,
                             "that is an image's name, which Docker would look for on Docker Hub; "
                             "build on it with `from`, or write it with its registry");
    const Found *found = look_up_once(resolver, task, ref, platform, error);
    return found ? found->pin : NULL;
}

static gpointer list_tags(ImgTask *task, void *data, GError **error)
{
    const Question *question = data;
    g_autoptr(ImgRef) ref = img_ref_parse(question->subject, error);
    if (!ref)
        return NULL;
    return img_registry_tags(question->resolver->registry, task, ref->repository, error);
}

static const ImgList *list_tags_once(ImgResolver *resolver, ImgTask *task, const char *repository,
                                     GError **error)
{
    return img_once(resolver->once, repository, task, list_tags,
                    &(Question){resolver, .subject = repository}, (GDestroyNotify)img_array_free,
                    error);
}

ImgList *img_resolver_list_cudas(ImgResolver *resolver, ImgTask *task, const ImgSpec *spec)
{
    g_autofree char *repository = img_spec_base_repository(resolver->workspace->settings, spec);
    return img_basetags_cudas(list_tags_once(resolver, task, repository, NULL), spec);
}

/* Each manifest counts towards Docker Hub's limit, so only the newest tag's is read. */
ImgList *img_resolver_list_cudnns(ImgResolver *resolver, ImgTask *task, const ImgSpec *spec)
{
    g_autofree char *repository = img_spec_base_repository(resolver->workspace->settings, spec);
    g_autoptr(GPtrArray) tags =
        img_basetags_candidates(list_tags_once(resolver, task, repository, NULL), spec);
    ImgList *cudnns = img_list_new();
    const ImgBaseTag *newest = NULL;
    img_foreach (const ImgBaseTag *, tag, tags) {
        img_list_add_once(cudnns, img_text_or(tag->cudnn, NULL));
        if (!newest && tag->cudnn)
            newest = tag;
    }
    g_autofree char *ref = newest ? img_ref_format(repository, newest->tag) : NULL;
    const Found *found = ref ? look_up_once(resolver, task, ref, spec->platform, NULL) : NULL;
    img_list_add(cudnns, found ? found->cudnn : NULL);
    return cudnns;
}

typedef enum { WITH_WANTED_CUDNN, WITHOUT_CUDNN, WITH_ANY_CUDNN } Kind;

static gboolean may_be_of_kind(const ImgBaseTag *tag, Kind kind, const char *wanted)
{
    if (kind == WITHOUT_CUDNN)
        return !tag->cudnn;
    return tag->cudnn &&
           (kind == WITH_ANY_CUDNN || img_version_compare_written(tag->cudnn, wanted) == 0);
}

/* The pin of the newest candidate of one @kind. NULL with no error if there is none. */
static ImgPin *choose(const Question *question, ImgTask *task, const GPtrArray *candidates,
                      Kind kind, GError **error)
{
    const char *wanted = img_spec_version(question->spec, "cudnn");
    img_foreach (const ImgBaseTag *, candidate, candidates) {
        if (!may_be_of_kind(candidate, kind, wanted))
            continue;
        g_autofree char *ref = img_ref_format(question->subject, candidate->tag);
        g_autoptr(GError) cause = NULL;
        const Found *found =
            look_up_once(question->resolver, task, ref, question->platform, &cause);
        if (img_error_is(cause, IMG_ERROR_NOT_FOUND))
            continue; /* Deleted since it was listed. */
        if (img_error_is(cause, IMG_ERROR_NO_PLATFORM)) {
            img_list_add(question->other_platforms, candidate->tag);
            continue;
        }
        if (!found)
            return img_pass_on_null(error, cause);
        if (kind == WITH_WANTED_CUDNN && !img_version_matches(wanted, candidate->cudnn) &&
            !img_version_matches(wanted, img_text_or(found->cudnn, "")))
            continue;

        ImgPin *pin = img_pin_copy(found->pin);
        pin->cuda = g_strdup(candidate->cuda);
        pin->has_cudnn = kind == WITH_WANTED_CUDNN;
        pin->cudnn = g_strdup(pin->has_cudnn ? found->cudnn : NULL);
        return pin;
    }
    return NULL;
}

static gpointer refuse_cuda_base(const Question *question, const ImgList *tags, GError **error)
{
    const ImgSpec *spec = question->spec;
    g_autofree char *others = img_list_join(question->other_platforms, ", ");
    if (*others)
        return img_fail_null(error, IMG_ERROR_NOT_FOUND,
                             "%s has %s, but not for %s. `with: [cuda]` in the image's entry "
                             "installs CUDA on a plain base instead",
                             question->subject, others, spec->platform_name);

    const char *cudnn = img_spec_version(spec, "cudnn");
    g_autoptr(ImgList) nearest = img_basetags_nearest(tags, spec);
    g_autofree char *list = img_list_join(nearest, ", ");
    return img_fail_null(
        error, IMG_ERROR_NOT_FOUND,
        "%s has no %s tag for CUDA %s%s%s on %s%s (%s); NVIDIA deletes old tags. %s%s. "
        "`with: [cuda]` in the image's entry installs CUDA on a plain base instead",
        question->subject, IMG_FLAVOURS[spec->flavour], img_spec_version(spec, "cuda"),
        cudnn ? " that suits cuDNN " : "", cudnn ? cudnn : "", spec->system->os,
        spec->system->version, spec->platform_name,
        *list                                ? "The nearest that exist: "
        : spec->flavour == IMG_FLAVOUR_DEVEL ? "It has no devel tags at all"
                                             : "It has no such tags at all",
        list);
}

static gpointer find_cuda_base(ImgTask *task, void *data, GError **error)
{
    const Question *question = data;
    const ImgList *tags = list_tags_once(question->resolver, task, question->subject, error);
    if (!tags)
        return NULL;

    g_autoptr(GPtrArray) candidates = img_basetags_candidates(tags, question->spec);
    const char *cudnn = img_spec_version(question->spec, "cudnn");
    Kind preferred[] = {cudnn ? WITH_WANTED_CUDNN : WITHOUT_CUDNN,
                        cudnn ? WITHOUT_CUDNN : WITH_ANY_CUDNN};
    for (gsize i = 0; i < G_N_ELEMENTS(preferred); i++) {
        g_autoptr(GError) cause = NULL;
        ImgPin *pin = choose(question, task, candidates, preferred[i], &cause);
        if (pin)
            return pin;
        if (cause)
            return img_pass_on_null(error, cause);
    }
    return refuse_cuda_base(question, tags, error);
}

const ImgPin *img_resolver_base(ImgResolver *resolver, ImgTask *task, const ImgSpec *spec,
                                GError **error)
{
    g_autofree char *repository = img_spec_base_repository(resolver->workspace->settings, spec);
    if (img_spec_has_cuda_base(spec)) {
        g_autofree char *key = img_resolver_question(resolver->workspace, spec);
        g_autoptr(ImgList) others = img_list_new();
        return img_once(resolver->once, key, task, find_cuda_base,
                        &(Question){resolver, spec, repository, spec->platform, others},
                        (GDestroyNotify)img_pin_unref, error);
    }

    const char *usual = img_settings_base(resolver->workspace->settings, spec->system->os)
                            ? NULL
                            : spec->system->base;
    g_autofree char *ref =
        usual ? g_strdup(usual) : img_ref_format(repository, spec->system->version);
    const ImgPin *pin = img_resolver_pin(resolver, task, ref, spec->platform, error);
    if (!pin)
        g_prefix_error(error, "cannot find the base %s: ", ref);
    return pin;
}
