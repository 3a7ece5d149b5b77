/* recipe/step.h: a Dockerfile as a list of steps, one for each instruction. Pure.
 *
 * The functions that add a step return it, borrowed, for the rest of its fields to be filled in.
 * After that it is immutable, and lists may share it. Users' words stay text in all of them. */
#pragma once

#include "core/map.h"

typedef enum {
    /* Settings, which neither read nor change a file. */
    IMG_STEP_ARG,
    IMG_STEP_CMD,
    IMG_STEP_ENTRYPOINT,
    IMG_STEP_ENV,
    IMG_STEP_EXPOSE,
    IMG_STEP_HEALTHCHECK,
    IMG_STEP_LABEL,
    IMG_STEP_USER,
    IMG_STEP_LAST_SETTING = IMG_STEP_USER,

    IMG_STEP_ADD,
    IMG_STEP_COPY,
    IMG_STEP_FROM,
    IMG_STEP_ONBUILD,
    IMG_STEP_RUN,
    IMG_STEP_SHELL,
    IMG_STEP_WORKDIR,
    IMG_STEP_OTHER,   /* An instruction that nothing here tells apart. */
    IMG_STEP_COMMENT, /* Or empty lines. */
} ImgStepKind;

/* The keyword of each kind before IMG_STEP_OTHER, and then NULL. */
extern const char *const IMG_STEP_KEYWORDS[];

/* The stage with the image whose Python a twin is lent. */
#define IMG_SHIPPED "shipped"

/* How much a step needs the entry's secrets, from least to most. */
typedef enum { IMG_SECRETS_UNUSED, IMG_SECRETS_OPTIONAL, IMG_SECRETS_REQUIRED } ImgSecretsNeed;

typedef struct {
    ImgStepKind kind;
    char *text;      /* As it is written, with the lines that continue it and the last one's end. */
    char *heredocs;  /* The lines after the text that belong to it; mostly "". */
    ImgList *flags;  /* Such as --mount=type=cache,target=/x. */
    char *arguments; /* What follows the flags. */
    ImgList *words;  /* The arguments if they are a JSON list; else NULL. */

    guint line, last_line; /* Where the text is in the file that it was read from; else 0. */
    int stage;             /* The number of its stage in that file; -1 before the first FROM. */

    const struct ImgPart *part;            /* The part that it copies in, or NULL. */
    const struct ImgPackageStep *packages; /* Whose folder its first flag mounts, or NULL. */
    const char
        *borrows; /* The folder of the stage IMG_SHIPPED that its last flag mounts, or NULL. */
    ImgSecretsNeed secrets;
    gboolean mounts_cache;
    gboolean stands_alone;       /* It uses no part, no wheel and no network. */
    gboolean is_addition;        /* See recipe/additions.h. */
    gboolean records_activation; /* See recipe/activation.h. */
} ImgStep;

typedef GPtrArray ImgSteps; /* Of ImgStep. */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgSteps, img_array_free)

/* An empty list. */
ImgSteps *img_steps_new(void);

/* Adds @step, which another list holds. */
void img_steps_share(ImgSteps *steps, const ImgStep *step);

/* Adds a step that has only its kind and its text, which may be a comment or an empty line. */
ImgStep *img_steps_add_text(ImgSteps *steps, ImgStepKind kind, const char *text);

/* Adds an instruction whose @arguments are written as they are. @flags may be NULL. */
ImgStep *img_steps_add(ImgSteps *steps, ImgStepKind kind, const ImgList *flags,
                       const char *arguments);

/* Adds an instruction without flags, whose arguments are @format filled in. */
ImgStep *img_steps_addf(ImgSteps *steps, ImgStepKind kind, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Adds an instruction whose arguments are @words as a JSON list. @flags may be NULL. */
ImgStep *img_steps_add_words(ImgSteps *steps, ImgStepKind kind, const ImgList *flags,
                             const ImgList *words);

/* Adds a HEALTHCHECK that runs @words, or with none turns it off. */
void img_steps_add_healthcheck(ImgSteps *steps, const ImgList *flags, const ImgList *words);

/* Adds an ENV or a LABEL, unless both maps are empty or NULL. The values of @ahead are put in front
 * of what their variables hold already. @escape is the Dockerfile's escape character. */
void img_steps_add_pairs(ImgSteps *steps, ImgStepKind kind, const ImgMap *pairs,
                         const ImgMap *ahead, char escape);

/* Adds a WORKDIR. @escape is the Dockerfile's escape character. */
void img_steps_add_workdir(ImgSteps *steps, const char *folder, char escape);

/* Adds a COPY from @stage, or with NULL from the context, where a backslash is the escape. @owner
 * may be NULL. */
void img_steps_add_copy(ImgSteps *steps, const char *stage, const char *source, const char *target,
                        const char *owner);

/* Adds a COPY from @stage. @paths are the source and the target. */
ImgStep *img_steps_add_copy_from(ImgSteps *steps, const char *stage, const char *paths);

/* Adds empty lines, so that the last step, which stands in for @original, takes up as many. */
void img_steps_pad(ImgSteps *steps, const ImgStep *original);

/* Whether the image that is built of the first @count steps, and their ARGs, are all that those
 * leave behind, so that another Dockerfile can go on from that image. */
gboolean img_steps_can_resume(const ImgSteps *steps, gsize count);

/* The Dockerfile of the first @count steps. */
char *img_steps_text(const ImgSteps *steps, gsize count);

/* The words that the RUN @step starts. A heredoc alone is the script, and any other is for @shell
 * to read. */
ImgList *img_step_command(const ImgStep *step, const ImgList *shell);
