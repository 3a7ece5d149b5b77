/* recipe/dockerfile.h: writing Dockerfile instructions in which users' text stays text, and
 * reading a user's Dockerfile instruction by instruction. */
#pragma once
#include "core/error.h"
#include "core/map.h"

/* The arguments that BuildKit fills in by itself. */
#define IMG_PLATFORM_ARGUMENT "(?:TARGET|BUILD)(?:PLATFORM|OS|ARCH|VARIANT)"

/* Appends "@instruction name="value" ...", or nothing if there are no @pairs. The values of @ahead,
 * which may be NULL, are put in front of what their variables hold already. */
void img_dockerfile_assign(GString *text, const char *instruction, const ImgMap *pairs,
                           const ImgMap *ahead);

/* Appends a RUN of a script under /opt/imgctl, with no shell in between. */
void img_dockerfile_run(GString *text, const char *flags, const ImgMap *variables,
                        const char *script, const char *argument);

/* Appends @start, such as "RUN ", and @words as a list. */
void img_dockerfile_exec(GString *text, const char *start, const ImgList *words);

void img_dockerfile_workdir(GString *text, const char *folder);

/* @owner may be NULL. */
void img_dockerfile_copy(GString *text, const char *source, const char *target, const char *owner);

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
