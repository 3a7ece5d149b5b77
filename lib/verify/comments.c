#include "verify/comments.h"

#include "core/text.h"

/* What matches the first part is passed over, since a comment's sign is only text in there. */
#define OUTSIDE(kept, comment) "(?s)(?:" kept ")(*SKIP)(*FAIL)|" comment

#define DOUBLE_QUOTED "\"(?:[^\"\\\\]++|\\\\.)*+\""
#define SINGLE_QUOTED "'(?:[^'\\\\]++|\\\\.)*+'"
#define TRIPLE_QUOTED "\"\"\".*?\"\"\"|'''.*?'''"

/* The shell's quotes and expansions nest. Where one of them or a here-document cannot be read, all
 * the rest is kept. Group 1 is a word's piece, and 2 a here-document's last line. */
#define SHELL_PIECE                                                                                \
    "(\\\\.|\\$'(?:[^'\\\\]|\\\\.)*+'|'[^']*+'|`[^`]*+`"                                           \
    "|\"(?:[^\"\\\\$`]++|(?=[\\\\`]|\\$[({])(?1)|\\$(?![({]))*+\""                                 \
    "|\\$?\\((?:[^()'\"\\\\$`]++|(?1)|\\$(?![({]))*+\\)"                                           \
    "|\\$\\{(?:[^}'\"\\\\$`]++|(?1)|\\$(?![({]))*+\\})"
#define HERE_DOCUMENT "<<-? *['\"\\\\]?(\\w+)(?![\\w.-])[^\\n]*\\n.*?(?<=\\n)\\t*\\2(?=\\n)"
#define SHELL_TEXT                                                                                 \
    "\\A#![^\\n]*|\\\\\\n[ \\t]*(?:#[^\\n]*)?\\n|(?!\\()" SHELL_PIECE "|<<<|" HERE_DOCUMENT        \
    "|(?:[\"'`]|\\$[({]|<<).*"

#define LINE_OF(comment) "(?<![^\\n])[ \\t]*(?:" comment ")?(?:\\n|\\z)"
#define HASH "#[^\\n]*"
#define SLASHES "(?://[^\\n]*|/\\*(?>.*?\\*/))"
#define DOCSTRING "(?:\\A|(?<=:\\n))\\s*(?>" TRIPLE_QUOTED ")\\n"

static const struct {
    const char *ending, *comments;
} LANGUAGES[] = {
    {"sh", OUTSIDE(SHELL_TEXT, LINE_OF(HASH) "|[ \\t]+" HASH)},
    {"py", "(?s)" DOCSTRING "|" OUTSIDE(TRIPLE_QUOTED "|" DOUBLE_QUOTED "|" SINGLE_QUOTED,
                                        LINE_OF(HASH) "|[ \\t]*" HASH)},
    {"c|cpp|cu|h|hip",
     OUTSIDE(DOUBLE_QUOTED "|" SINGLE_QUOTED, LINE_OF(SLASHES) "|[ \\t]*" SLASHES)},
    {"tsv", LINE_OF(HASH)},
};

char *img_comments_remove(const char *path, const char *text)
{
    const char *dot = strrchr(path, '.');
    for (gsize i = 0; dot && i < G_N_ELEMENTS(LANGUAGES); i++) {
        if (img_text_matches(LANGUAGES[i].ending, dot + 1))
            return img_text_remove(LANGUAGES[i].comments, text);
    }
    return g_strdup(text);
}
