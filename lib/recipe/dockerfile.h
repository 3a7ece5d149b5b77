/* recipe/dockerfile.h: writing Dockerfile instructions in which users' text stays text, and
 * reading which images a user's Dockerfile starts from. */
#pragma once
#include "core/error.h"
#include "core/map.h"

/* Appends "@instruction name="value" ...", or nothing if there are no @pairs. The values of @ahead,
 * which may be NULL, are put in front of what their variables hold already. */
void img_dockerfile_assign(GString *text, const char *instruction, const ImgMap *pairs,
                           const ImgMap *ahead);

/* Appends a RUN of a script under /opt/imgctl, with no shell in between. */
void img_dockerfile_run(GString *text, const ImgMap *variables, const char *script,
                        const char *argument);

typedef struct {
    guint line, last_line;
    const char *text; /* With the lines that continue it. A comment or an empty line is one too. */
    const char *heredocs; /* The lines after those that belong to it; mostly none. */
} ImgInstruction;

/* Hands each instruction to @take, until that fails. */
typedef gboolean (*ImgInstructionFunc)(const ImgInstruction *instruction, void *data,
                                       GError **error);
gboolean img_dockerfile_each(const char *dockerfile, ImgInstructionFunc take, void *data,
                             GError **error);

/* Gives what to write in place of an image's @reference, or NULL with @error set. */
typedef char *(*ImgImageRewriter)(const char *reference, void *data, GError **error);

/* A copy of @dockerfile with every image of FROM, COPY --from and "# syntax=" rewritten, after
 * filling in ARGs from @arguments and from their defaults. Stages and scratch are left alone. */
char *img_dockerfile_rewrite_images(const char *dockerfile, const ImgMap *arguments,
                                    ImgImageRewriter rewrite, void *data, GError **error);
