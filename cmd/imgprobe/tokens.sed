# Leaves of C only what is neither a comment nor white space. Strings and characters stay whole.
s#("([^"\\]|\\.)*"|'([^'\\]|\\.)*')|/\*([^*]|\*+[^*/])*\*+/|//[^\n]*|\\\n|[[:space:]]+#\1#g
