"""Writes what rules out each package in a pylock.toml that is within the cooldown. Where an older
wheel of the same version will do, the young ones are taken out of that file instead.

wheels_young.py SCRATCH PYLOCK
"""

import sys
from typing import Any, Dict

from pip_versions import is_spared, is_young, write_answer
from wheels_choice import TOML, read
from wheels_tags import choose_wheel


def is_allowed(package: Dict[str, Any], file: Dict[str, Any]) -> bool:
    return not is_young(file.get("upload-time")) or is_spared(
        package["name"], package["version"], file.get("hashes", {}).get("sha256")
    )


def main(scratch: str, pylock: str) -> None:
    lines, young = [], []
    text = read(pylock)
    for package in TOML.loads(text).get("packages", []):
        if is_allowed(package, choose_wheel(package) or package.get("sdist", {})):
            continue
        wheels = package.get("wheels", [])
        if choose_wheel({"wheels": [each for each in wheels if is_allowed(package, each)]}):
            young += [f'"{each["url"]}"' for each in wheels if not is_allowed(package, each)]
        else:
            lines.append("{name}!={version}\t{name} {version}".format(**package))
    # uv gives each of several wheels a line.
    kept = [line for line in text.splitlines(True) if not any(url in line for url in young)]
    with open(pylock, "w", encoding="utf-8") as file:
        file.writelines(kept)
    write_answer(scratch, lines)


if __name__ == "__main__":
    main(*sys.argv[1:3])
