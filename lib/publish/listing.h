/* publish/listing.h: what every tag of one repository points at, kept current at little cost. */
#pragma once

#include "ledger/retention.h"
#include "registry/client.h"

typedef struct {
    ImgRegistry *registry;
    ImgTask *task;
    const char *repository;
    ImgContents contents;
    /* digest -> an ImgList of the tags of its evidence, which are left out of the contents */
    ImgMap *attached;
    ImgMap *gone; /* A set of tags that an old list may still have. */
    gsize cost;   /* How many requests it would take to count again. */
    gsize length; /* How many tags the last list had. */
} ImgListing;

/* An empty listing, which borrows its arguments. */
ImgListing img_listing_start(ImgRegistry *registry, ImgTask *task, const char *repository);
void img_listing_clear(ImgListing *listing);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ImgListing, img_listing_clear)

/* Lists the tags, and asks about those that are new or that other people may have moved. Sets
 * *@changed if anything has. */
gboolean img_listing_refresh(ImgListing *listing, gboolean *changed, GError **error);

/* Asks about each of @tags, whether or not it is listed. Sets *@changed if any has. */
gboolean img_listing_ask(ImgListing *listing, const ImgList *tags, gboolean *changed,
                         GError **error);

/* After the manifest of @tag has been deleted. */
void img_listing_forget(ImgListing *listing, const char *tag);
