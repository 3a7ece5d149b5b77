# Prints a line of a path, a tab and the text for each string in JSON, such as /depends/0 and python.
# Escapes stay as they are. micromamba has no other form for a solution or for a package's record, and
# a plain base has no other program that could read it.
{
    for (rest = $0; match(rest, /"([^"\\]|\\.)*"|\[|\]|[{},]/); rest = substr(rest, RSTART + RLENGTH)) {
        token = substr(rest, RSTART, RLENGTH)
        text = substr(token, 2, RLENGTH - 2)
        if (token == "{" || token == "[") {
            path[depth + 1] = depth ? path[depth] "/" place[depth] : ""
            opener[++depth] = token
            place[depth] = 0
        } else if (token == "}" || token == "]") depth--
        else if (token == ",") place[depth]++
        else if (opener[depth] == "{" && (before == "{" || before == ",")) place[depth] = text
        else print path[depth] "/" place[depth] "\t" text
        before = token
    }
}
