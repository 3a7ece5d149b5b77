/* What of a check's source counts for the checks hash. */
#include "verify/comments.h"
#include "tests.h"

static const struct {
    const char *path, *text, *code;
} sources[] = {
    {"a.sh", "#!/bin/sh\n# it's so\n\n  #x\nrun # don't\nend\n#", "#!/bin/sh\nrun\nend\n"},
    {"a.sh", "echo ${#a} $# a#b \\# ' # x' \"\\\" # y\"\n", NULL},
    {"a.sh", "cat <<'END' >a\n# kept\n\nEND\n# gone\nx <<<y # z\ny\n",
     "cat <<'END' >a\n# kept\n\nEND\nx <<<y\ny\n"},
    {"a.sh", "[ \"$(grep -c \" #x\" /f)\" = 1 ] || fail # y\n",
     "[ \"$(grep -c \" #x\" /f)\" = 1 ] || fail\n"},
    {"a.sh", "v=${v%% #*}; w=`a #b`; x=$'\\' #'; $((1 << 2)) # y\n",
     "v=${v%% #*}; w=`a #b`; x=$'\\' #'; $((1 << 2))\n"},
    {"a.sh", "need a \\\n\nb\n", NULL},
    {"a.sh", "cat <<END-1\n# kept\nEND-1\n", NULL},
    {"a.sh", "x=$(case it's in\n# kept\n", NULL},
    {"a.sh", "awk '\n# kept\n'\n", NULL},
    {"a.py", "\"\"\"Doc.\"\"\"\n\ndef f():\n    \"\"\"It's\n    so.\"\"\"\n    x = '#'  # y\n",
     "def f():\n    x = '#'\n"},
    {"a.py", "CODE = \"\"\"\n#include <a>\n\n\"\"\"\n", NULL},
    {"a.cu", "/* a\n b */\n#include <a>\nf(\"//\", '\"'); /* c */ g(); // d\n",
     "#include <a>\nf(\"//\", '\"'); g();\n"},
    {"a.h", "/* a */ int b; /* c */\n", " int b;\n"},
    {"a.tsv", "# a\nid\t#1\n", "id\t#1\n"},
    {"a.txt", "# a\n\n", NULL},
};

START_TEST(comments_go_and_all_else_stays)
{
    g_autofree char *code = img_comments_remove(sources[_i].path, sources[_i].text);
    ck_assert_str_eq(code, img_text_or(sources[_i].code, sources[_i].text));
}
END_TEST

void add_comment_tests(TCase *tests)
{
    add_rows(tests, comments_go_and_all_else_stays, sources);
}
