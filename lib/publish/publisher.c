#include "publish/publisher.h"

#include "registry/registry.h"

ImgSurvey img_publisher_survey(const ImgPublisher *publisher)
{
    return (ImgSurvey){publisher->task, publisher->published, &publisher->run};
}

const ImgList *img_publisher_tags(const ImgPublisher *publisher)
{
    return img_catalog_tags(publisher->hosts->workspace->catalog, publisher->spec->name);
}

void img_publisher_warn(const ImgPublisher *publisher, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *warning = g_strdup_vprintf(format, args);
    va_end(args);
    img_task_say(publisher->task, IMG_EVENT_NOTE, "warning: %s", warning);
    g_ptr_array_add(publisher->warnings, warning);
}

void img_publisher_add_trouble(const ImgPublisher *publisher, GError *cause, const char *trouble,
                               GError **error)
{
    if (cause && *error)
        img_publisher_warn(publisher, "%s: %s", trouble, cause->message);
    img_error_keep_first(error, cause);
}

gboolean img_publisher_move(const ImgSurvey *survey, const ImgTagMove *move, GError **error)
{
    ImgPublished *published = survey->published;
    if (!move->digest && !img_survey_tag(survey, move->source, error))
        return FALSE;
    g_autofree char *digest =
        g_strdup(move->digest ? move->digest : img_ledger_digest(published->ledger, move->source));
    if (!digest)
        return TRUE;
    g_autofree char *whole = img_published_tag(published, move->tag);
    if (move->movable)
        img_task_say(survey->task, IMG_EVENT_STEP, "tag %s", whole);
    if (!img_registry_tag(published->registry, survey->task, published->destination->repository,
                          digest, whole, move->movable, error))
        return FALSE;
    img_ledger_learn(published->ledger, move->tag, digest);
    return TRUE;
}

gboolean img_publisher_mark(const ImgSurvey *survey, const ImgArtifact *artifact, ImgMarkKind kind,
                            const char *hash, GError **error)
{
    g_autofree char *tag = img_mark_format(kind, artifact->build, hash);
    return img_publisher_move(survey, &(ImgTagMove){tag, .digest = artifact->digest}, error);
}

void img_publisher_point_at_newest(const ImgPublisher *publisher, const ImgArtifact *artifact)
{
    ImgSurvey survey = img_publisher_survey(publisher);
    g_autofree char *tag = img_tag_of_newest(artifact->build);
    img_publisher_move(&survey, &(ImgTagMove){tag, .digest = artifact->digest, .movable = TRUE},
                       NULL);
}
