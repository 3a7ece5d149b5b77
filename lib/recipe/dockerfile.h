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

/* An instruction's text on one line, without its comments. The caller frees it. */
char *img_dockerfile_join_lines(const char *text);

/* The words of @text, or NULL unless it is a JSON list of them. The caller owns it. */
ImgList *img_dockerfile_read_list(const char *text);

/* The words that a RUN starts, given its @command after the flags. A heredoc alone is the script,
 * and any other is for @shell to read. The caller owns it. */
ImgList *img_dockerfile_read_command(const char *command, const char *heredocs,
                                     const ImgList *shell);

/* Hands each instruction to @take, until that fails. */
typedef gboolean (*ImgInstructionFunc)(const ImgInstruction *instruction, void *data,
                                       GError **error);
gboolean img_dockerfile_each(const char *dockerfile, ImgInstructionFunc take, void *data,
                             GError **error);
