/* commands/memory.h: what one night leaves to the next, so that nothing is told or tried twice.
 * Format 1 is
 *
 *     {"version": 1, "told": {KEY: TIME}, "broken": {KEY: TIME}}
 *
 * What has not been noted for 90 days is forgotten. */
#pragma once

#include "core/error.h"
#include "core/map.h"

/* Each is a map of times, in ISO 8601. */
typedef struct {
    ImgMap *told;   /* Advisories and news. */
    ImgMap *broken; /* See ImgUpdateRequest. */
} ImgMemory;

/* Fills the zeroed @memory. It is empty if there is no file, and also on failure. */
gboolean img_memory_load(const char *path, ImgMemory *memory, GError **error);
gboolean img_memory_save(const ImgMemory *memory, const char *path, GError **error);
void img_memory_clear(ImgMemory *memory);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ImgMemory, img_memory_clear)

/* Notes @key in @notes, one of a memory's maps. Returns whether it is new there. */
gboolean img_memory_note(ImgMap *notes, const char *key);
