/* manage/census.h: what every tag of one repository points at, kept current at little cost. */
#pragma once

#include "registry/client.h"

typedef struct {
    ImgRegistry *registry;
    ImgTask *task;
    const char *repository;
    json_t *digests;  /* tag -> digest */
    json_t *children; /* The digest of an index -> the digests in it. */
    json_t *gone;     /* A set of tags that an old list may still have. */
    gsize cost;       /* How many requests it would take to count again. */
} ImgCensus;

/* An empty one. It borrows all three. */
ImgCensus img_census_start(ImgRegistry *registry, ImgTask *task, const char *repository);
void img_census_clear(ImgCensus *census);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ImgCensus, img_census_clear)

/* Lists the tags, and asks about those that are new or that other people may have moved. Sets
 * *@changed if anything has. */
gboolean img_census_count(ImgCensus *census, gboolean *changed, GError **error);

/* Asks about one tag, whether or not it is listed. */
gboolean img_census_ask(ImgCensus *census, const char *tag, gboolean *changed, GError **error);

/* After their manifest has been deleted. */
void img_census_forget(ImgCensus *census, const json_t *tags);
