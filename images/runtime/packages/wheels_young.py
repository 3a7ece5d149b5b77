"""Writes what rules out each package in a pylock.toml that is within the cooldown.

wheels_young.py SCRATCH PYLOCK
"""

import sys

from pip_versions import is_spared, is_young, rule_out, write_answer
from wheels_choice import TOML, read
from wheels_tags import choose_wheel


def main(scratch: str, pylock: str) -> None:
    lines = []
    for package in TOML.loads(read(pylock)).get("packages", []):
        file = choose_wheel(package) or package.get("sdist", {})
        if not is_young(file.get("upload-time")):
            continue
        name, version = package["name"], package["version"]
        if not is_spared(name, version, file.get("hashes", {}).get("sha256")):
            lines.append(rule_out(name, version))
    write_answer(scratch, lines)


if __name__ == "__main__":
    main(*sys.argv[1:3])
