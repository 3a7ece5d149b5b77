# Leaves of C one line end for each stretch of comments and white space. Strings and characters stay whole.
s#("([^"\\]|\\.)*"|'([^'\\]|\\.)*'|[[:space:]]|^)(/\*([^*]|\*+[^*/])*\*+/|//[^\n]*|\\\n|[[:space:]])*#\1\n#g
s#[[:space:]]?\n#\n#g
