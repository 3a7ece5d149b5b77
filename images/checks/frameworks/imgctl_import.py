"""Imports as a user would, and reports on each. Any Python from 2.6 on runs this.

An argument is a MODULE; a command's MODULE:FUNCTION; or MODULE:* for the names that it imports only
once they are used. One that starts with + is imported only for the sake of those after it."""

import os
import sys

SAMPLE = 8


def say(*fields):
    # type: (str) -> None
    # Before Python 3.7.6, the mode "a" fails on a pipe.
    with os.fdopen(os.open(os.environ["IMGCTL_REPORT"], os.O_WRONLY | os.O_APPEND), "w") as report:
        report.write("\037".join(fields) + "\036")


def describe(error):
    # type: (BaseException) -> str
    text = " ".join(str(error).encode("ascii", "replace").decode().split())
    if len(text) > 600:
        text = text[:200] + " ... " + text[-400:]
    return type(error).__name__ + ": " + text


def touch_lazy_names(module):
    # type: (object) -> None
    """Some may need an optional package, so it takes most of a sample to fail."""
    names = sorted(set(getattr(module, "__all__", ())) - set(getattr(module, "__dict__", ())))
    names = [name for name in names if not name.startswith("__")]  # attrs lists some that are gone.
    sample = names[:: len(names) // SAMPLE + 1] if hasattr(module, "__getattr__") else []
    errors = []
    for name in sample:
        try:
            getattr(module, name)
        except Exception as error:
            errors.append(error)
    if 2 * len(errors) > len(sample) > 1:
        raise errors[0]


def load(target):
    # type: (str) -> None
    module, _, function = target.partition(":")
    __import__(module)
    found = sys.modules.get(module)
    if function == "*":
        return touch_lazy_names(found)
    for name in filter(None, function.split(".")):
        found = getattr(found, name)


def attempt(target):
    # type: (str) -> str
    """Gives the error, or nothing. A module may be a program that ends over its options."""
    try:
        load(target)
    except SystemExit as end:
        return "" if end.code in (None, 0, 2) else describe(end)
    except BaseException as error:
        return describe(error)
    return ""


def main():
    # type: () -> None
    targets, sys.argv = sys.argv[1:], sys.argv[:1]
    for target in targets:
        error = attempt(target.lstrip("+"))
        say("tried", target, error)
        if not error and ":" not in target:
            with open("/proc/self/maps") as maps:
                say("mapped", target, *set(line.split(None, 5)[-1].strip() for line in maps))
    os._exit(0)  # Cleaning up is no part of importing.


if __name__ == "__main__":
    main()
