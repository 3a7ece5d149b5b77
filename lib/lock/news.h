/* lock/news.h: the releases of CUDA and cuDNN that are newer than those that images ask for. */
#pragma once

#include "hosts/hosts.h"

/* An image that would not do with the newer release as it is written. */
typedef struct {
    char *name, *reason;
} ImgMisfit;

typedef struct {
    const char *component; /* "cuda" or "cudnn". */
    char *from, *to;
    ImgList *images;    /* The names that could take it. */
    char *command;      /* The `bump` that would; NULL if none can. */
    GPtrArray *misfits; /* Of ImgMisfit. */
} ImgNews;

/* Of ImgNews, for the images of @names: the newest CUDA of the major version that each has, the
 * newest of all, and the newest cuDNN for its CUDA. A registry that cannot be asked has none. */
GPtrArray *img_news_find(ImgHosts *hosts, ImgTask *task, const ImgList *names);

/* One line. It starts with the words of img_news_headline(). */
char *img_news_tell(const ImgNews *news);

/* Such as "CUDA 12.8 is newer than 12.6". */
char *img_news_headline(const ImgNews *news);
