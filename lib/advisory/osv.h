/* advisory/osv.h: one record in OSV's format, and the versions that it affects. Pure. */
#pragma once

#include "core/json.h"

typedef struct {
    char *id;
    ImgList *aliases;         /* Its other names, and those of the flaws that it is about. */
    char *summary, *severity; /* Each is "" if the record has none. */
} ImgAdvisory;

/* NULL if @record has no id. @is_systems says that it is a distribution's. */
ImgAdvisory *img_advisory_read(const json_t *record, gboolean is_systems);
void img_advisory_free(ImgAdvisory *advisory);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgAdvisory, img_advisory_free)

/* Whether it has @name as its id or an alias, in any case. */
gboolean img_advisory_is_named(const ImgAdvisory *advisory, const char *name);

/* Borrowed: the name that it shares with other records of the same flaw. That is its CVE, if it has
 * just one. */
const char *img_advisory_title(const ImgAdvisory *advisory);

/* Whether it says that the package itself is an attack. */
gboolean img_advisory_is_malicious(const ImgAdvisory *advisory);

/* Some affected versions of one package: either a stretch, or those that are @listed. */
typedef struct {
    char *first;  /* "0" is before everything. NULL if it is a list. */
    char *fixed;  /* The version that ends the stretch, and is not in it; or NULL. */
    char *last;   /* The last version that is in it; or NULL. */
    char *listed; /* Each between spaces; or NULL. */
} ImgSpan;

ImgSpan *img_span_new(const char *first, const char *fixed, const char *last, const char *listed);
void img_span_free(ImgSpan *span);

/* Of ImgSpan: those of one item of a record's "affected". @kind is as for core/order.h. */
GPtrArray *img_spans_read(const json_t *affected, const char *kind);

/* Whether @version is in one of @spans. A local build, such as 2.5.0+cu128, is where 2.5.0 is. */
gboolean img_spans_hold(const GPtrArray *spans, const char *kind, const char *version);

/* Specifiers of PEP 440 that no version of @span meets. They cannot say "before or after", so of a
 * stretch with two ends they name only its start. */
ImgList *img_span_list_bans(const ImgSpan *span);

/* Whether an RPM's @span can be about @version. Modules have several streams of one package, and a
 * record does not name its own, so the first number of a version stands for that. */
gboolean img_span_suits_stream(const ImgSpan *span, const char *version);

/* Borrowed, or NULL: the first fix in @spans that is newer than @version, and is in none of them.
 */
const char *img_spans_find_fix(const GPtrArray *spans, const char *kind, const char *version);
