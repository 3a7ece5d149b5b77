#include "verify/comments.h"

#include "core/text.h"

/* What matches the first part is passed over, since a comment's sign is only text in there. */
#define OUTSIDE(kept, comment) "(?s)(?:" kept ")(*SKIP)(*FAIL)|" comment

#define DOUBLE_QUOTED "\"(?:[^\"\\\\]++|\\\\.)*+\""
#define SINGLE_QUOTED "'(?:[^'\\\\]++|\\\\.)*+'"
#define TRIPLE_QUOTED "\"\"\".*?\"\"\"|'''.*?'''"
#define HERE_DOCUMENT "(?<!<)<<-? *['\"]?(\\w+)['\"]?[^\\n]*\\n.*?(?<=\\n)\\t*\\1(?=\\n)"

#define LINE_OF(comment) "(?<![^\\n])[ \\t]*(?:" comment ")?(?:\\n|\\z)"
#define HASH "#[^\\n]*"
#define SLASHES "(?://[^\\n]*|/\\*(?>.*?\\*/))"
#define DOCSTRING "(?:\\A|(?<=:\\n))\\s*(?>" TRIPLE_QUOTED ")\\n"

static const struct {
    const char *ending, *comments;
} LANGUAGES[] = {
    {"sh", OUTSIDE("\\A#![^\\n]*|\\\\.|'[^']*'|" DOUBLE_QUOTED "|" HERE_DOCUMENT,
                   LINE_OF(HASH) "|[ \\t]+" HASH)},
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
