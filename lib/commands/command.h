/* commands/command.h: what a user asks for, on imgctl's command line or through imgd's API. Both
 * are read by the tables in verbs.def and options.def, so both programs do and say the same. */
#pragma once

#include "core/error.h"
#include "core/list.h"

typedef enum {
#define VERB(id, ...) IMG_VERB_##id,
#include "commands/verbs.def"
#undef VERB
    IMG_VERB_NONE,
} ImgVerb;

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the order is the help's. */
typedef struct {
    ImgVerb verb;
    ImgList *arguments;

    /* A member for each row of options.def. One that is not given is zero. */
#define IMG_TYPE_FLAG gboolean
#define IMG_TYPE_NUMBER gint64
#define IMG_TYPE_TEXT char *
#define IMG_TYPE_LIST ImgList *
#define OPTION(member, letter, kind, ...) IMG_TYPE_##kind member;
#define OPTION_AGAIN(...)
#include "commands/options.def"
#undef OPTION
#undef OPTION_AGAIN

    /* What the daemon knows of a job. See img_inputs_start_run() for the last three. */
    char *commit; /* What the workspace had checked out when it was copied. */
    gboolean inventory;
    gint64 submitted;
    char *stale_because;
    gint64 stale_since;
} ImgCommand;

/* It has no verb, arguments or options. */
ImgCommand *img_command_new(void);
void img_command_free(ImgCommand *command);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgCommand, img_command_free)

/* Borrowed; NULL past the last. */
const char *img_command_argument(const ImgCommand *command, gsize index);

typedef struct ImgCommandCall ImgCommandCall; /* See commands/call.h. */
typedef gboolean (*ImgHandler)(const ImgCommandCall *call, GError **error);

typedef enum {
    IMG_KIND_PLAIN,
    IMG_KIND_JOB,          /* Long work, which goes to imgd where that serves the workspace. */
    IMG_KIND_NO_WORKSPACE, /* Its handler gets no hosts. */
} ImgVerbKind;

typedef struct {
    const char *name;
    ImgVerbKind kind;
    gsize least, most; /* How many arguments it takes. */
    const char *usage, *summary;
    const char *examples; /* One a line. */
} ImgVerbRow;

extern const ImgVerbRow IMG_VERBS[IMG_VERB_NONE];

/* IMG_VERB_NONE if there is none of that @name, which may be NULL. */
ImgVerb img_verb_find(const char *name);

typedef enum { IMG_OPTION_FLAG, IMG_OPTION_NUMBER, IMG_OPTION_TEXT, IMG_OPTION_LIST } ImgOptionKind;
typedef enum { IMG_ON_CLI = 1, IMG_ON_API = 2, IMG_ON_BOTH = 3 } ImgOptionReach;

#define IMG_EVERY_VERB G_MAXUINT64

typedef struct {
    const char *member; /* Also its name in the API. */
    gsize offset;
    char letter;
    ImgOptionKind kind;
    const char *placeholder;
    guint64 verbs; /* A bit for each ImgVerb. */
    ImgOptionReach reach;
    const char *help;
} ImgOptionRow;

/* Ends with an empty one. */
extern const ImgOptionRow IMG_OPTIONS[];

gboolean img_option_applies(const ImgOptionRow *option, ImgVerb verb, ImgOptionReach reach);

/* Whether @text is among the choices of @option, or that has none. */
gboolean img_option_allows(const ImgOptionRow *option, const char *text);

/* The member of @command that holds @option, whose kind must suit @type. */
#define img_option_value(type, command, option) G_STRUCT_MEMBER(type, command, (option)->offset)
