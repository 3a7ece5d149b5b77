/* verb.h: what a verb of imgctl is made of. Each has a file of its own, and a line in verbs.def. */
#pragma once

#include "pipeline/command.h"

typedef enum { FLAG, TEXT, NUMBER, LIST } OptionKind;

/* Its value goes into the request under its name, with '_' for '-'. */
typedef struct {
    const char *name;
    char letter;
    OptionKind kind;
    const char *placeholder; /* "a|b|c" and TIME also say what is accepted. */
    const char *help;
} Option;

typedef struct {
    const char *home;   /* The workspace, or NULL. */
    const char *folder; /* What -C gave, or NULL. */
    json_t *request;
    ImgTask *task;
} Invocation;

enum { ANY = -1 };

typedef struct {
    const char *name, *usage, *summary;
    const char *examples;  /* One a line. */
    int least, most;       /* How many arguments it takes. */
    const Option *options; /* Ends with an empty one; may be NULL. */
    ImgCommand command;
    json_t *(*run)(const Invocation *invocation); /* Instead of a command. */
    gboolean makes_workspace;
    gboolean delegated; /* It is long work, which goes to imgd where that serves the workspace. */
    void (*print)(const json_t *result); /* May be NULL. Also gets what is known after a failure. */
} Verb;

#define VERB(name) extern const Verb verb_##name;
#include "verbs.def"
#undef VERB

#define OPTION_GPU                                                                                 \
    {                                                                                              \
        "gpu", 0, TEXT, "auto|required|off", "Override the catalog's GPU policy"                   \
    }
#define OPTION_JUNIT                                                                               \
    {                                                                                              \
        "junit", 0, TEXT, "FILE", "Also write the checks as JUnit XML"                             \
    }
#define OPTION_ALL                                                                                 \
    {                                                                                              \
        "all", 0, FLAG, NULL, "Every image of the catalog"                                         \
    }
#define OPTION_REV                                                                                 \
    {                                                                                              \
        "rev", 0, TEXT, "REV", "Use the workspace as this git commit has it"                       \
    }
#define OPTION_DRY_RUN                                                                             \
    {                                                                                              \
        "dry-run", 0, FLAG, NULL, "Only show what would be done"                                   \
    }
#define OPTION_DETACH                                                                              \
    {                                                                                              \
        "detach", 0, FLAG, NULL, "Leave it to imgd, and print the job's id"                        \
    }
