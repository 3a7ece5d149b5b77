/* probe/say.h: results, as the lines that lib/verify/report.h describes. They alone go to standard
 * output. A probe that a script runs writes them to that script's report instead: see process.h. */
#pragma once

#include "probe/paths.h"

/* A line of the @kind, whose fields end at the first NULL. */
void img_say(const char *kind, ...) G_GNUC_NULL_TERMINATED;

/* What was found, in which file, what a user would later have seen, and the fix. All but @found
 * may be NULL. */
void img_say_failed(const char *found, const char *file, const char *later, const char *fix);
void img_say_warned(const char *found, const char *file, const char *later, const char *fix);

/* Every check ends by passing or being skipped, unless it has failed. Passing does not undo a
 * failure. */
#define img_say_passed(...) img_say("passed", img_format(__VA_ARGS__), NULL)
#define img_say_skipped(...) img_say("skipped", img_format(__VA_ARGS__), NULL)

/* The machine got in the way, so the image is not to be judged. */
#define img_say_host(...) img_say("host", img_format(__VA_ARGS__), NULL)

/* Records that @use, such as "import torch", works; or with an @error, that it does not. That is
 * no finding, but imgctl compares it with other builds and other ways to start. */
void img_say_use(const char *use, const char *error);

/* Keeps what a program printed, for the log. */
void img_say_output(const char *text);
