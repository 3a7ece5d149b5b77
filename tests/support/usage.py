"""Which verbs, options and catalog fields the end-to-end tests give to the programs.

The tests note them in the file IMGCTL_USAGE. As a program, this names those that none has used.
"""

import json
import os
import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def note(words):
    if "IMGCTL_USAGE" in os.environ:
        with open(os.environ["IMGCTL_USAGE"], "a") as file:
            test = os.environ.get("PYTEST_CURRENT_TEST")
            file.write(json.dumps({"test": test, "words": sorted(words)}) + "\n")


def note_command(arguments):
    note(str(argument).split("=")[0] for argument in arguments)


def note_catalog(catalog):
    words = {f"{key}:" for key in catalog}
    words |= {f"{k}.{inner}:" for k, v in catalog.items() if isinstance(v, dict) for inner in v}
    entries = [*catalog.get("images", []), catalog.get("defaults")]
    note(words | {f"entry.{key}:" for entry in entries if isinstance(entry, dict) for key in entry})


def offered():
    """For each thing that a user can say, the words that say it."""
    for verb in re.findall(
        r"^VERB\(\w+, (\w+)", (ROOT / "lib/commands/verbs.def").read_text(), re.M
    ):
        yield [verb]
    options = (ROOT / "lib/commands/options.def").read_text()
    for name, letter, place in re.findall(
        r"^OPTION\((\w+), '?(\w).*?, (BOTH|CLI|API)\b", options, re.M | re.S
    ):
        if place != "API":
            yield ["--" + name.replace("_", "-"), f"-{letter}"]
    schema = json.loads((ROOT / "images/catalog.schema.json").read_text())
    for key, setting in schema["properties"].items():
        yield [f"{key}:"]
        yield from ([f"{key}.{inner}:"] for inner in setting.get("properties", []))
    yield from ([f"entry.{key}:"] for key in schema["definitions"]["entry"]["properties"])


if __name__ == "__main__":
    lines = Path(os.environ["IMGCTL_USAGE"]).read_text().splitlines()
    used = {word for line in lines for word in json.loads(line)["words"]}
    unused = [words[0] for words in offered() if used.isdisjoint(words)]
    sys.exit(f"No test in CI uses: {' '.join(unused)}" if unused else 0)
