"""Asks pip's indexes which versions they have, and since when.

    pip_versions.py least|young SCRATCH OPTION...

It reads the file `question` in SCRATCH, and writes `answer` there. The options are pip's.

  least   For each aim with the sign least or next: the name, and the version that it comes to.
  young   For each pin that is within the cooldown: what rules it out, and others like it.
"""

import calendar
import functools
import importlib
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Dict, FrozenSet, List, Optional, Tuple

from pip._internal.commands import create_command
from pip._vendor.packaging.version import InvalidVersion, Version

GIVEN = os.path.dirname(__file__)
JSON = "application/vnd.pypi.simple.v1+json"


def read_rows(*path: str) -> List[List[str]]:
    with open(os.path.join(*path), encoding="utf-8") as file:
        return [line.split() for line in file if line.strip()]


def write_answer(scratch: str, lines: List[str]) -> None:
    with open(os.path.join(scratch, "answer"), "w", encoding="utf-8") as file:
        file.writelines(line + "\n" for line in lines)


def open_finder(words: List[str]) -> Tuple[Any, Any]:
    """pip's session and its finder, as `pip download` has them with those options."""
    command: Any = create_command("download")
    options, _ = command.parse_args([*words, "--no-cache-dir"])
    session = command._build_session(options)
    finder = command._build_package_finder(options=options, session=session)
    reader = importlib.import_module("pip._internal.req.req_file")
    for path in options.requirements:
        list(reader.parse_requirements(path, session=session, finder=finder, options=options))
    return session, finder


@functools.lru_cache(maxsize=None)
def cutoff() -> Optional[int]:
    """What was published later is too young."""
    has_one = os.path.exists(os.path.join(GIVEN, "cooldown"))
    return int(read_rows(GIVEN, "cooldown")[0][0]) if has_one else None


@functools.lru_cache(maxsize=None)
def spared() -> FrozenSet[Tuple[str, ...]]:
    return frozenset(tuple(row[1:]) for row in read_rows(GIVEN, "spared.tsv") if row[0] == "pip")


def is_young(time: Any) -> bool:
    """@time is in UTC, as an index or a pylock.toml has it; or None."""
    limit = cutoff()
    numbers = [int(each) for each in re.findall(r"\d+", str(time))[:6]]
    return limit is not None and len(numbers) == 6 and calendar.timegm(tuple(numbers)) > limit


def is_same(one: str, other: str) -> bool:
    try:
        return bool(Version(Version(one).public) == Version(Version(other).public))
    except InvalidVersion:
        return one == other


def is_spared(name: str, version: str, digest: Optional[str]) -> bool:
    """With no @digest, any locked file of that version counts."""
    return any(
        row[0] == name
        and (row[1] == "*" or is_same(row[1], version))
        and (len(row) == 2 or digest in (None, row[2]))
        for row in spared()
    )


def rule_out(name: str, version: str) -> str:
    return f"{name}!={version}\t{name} {version}"


def read_times(session: Any, finder: Any, name: str) -> Dict[str, Any]:
    """A file's name -> when it was uploaded. Only the JSON form of an index says."""
    times = {}
    for url in finder.search_scope.get_index_urls_locations(name):
        page = session.get(url, headers={"Accept": f"{JSON}, text/html; q=0.1"})
        if page.status_code == 429 or page.status_code >= 500:
            page.raise_for_status()
        if page.ok and page.headers.get("Content-Type", "").startswith(JSON):
            times.update(
                {each["filename"]: each.get("upload-time") for each in page.json()["files"]}
            )
    return times


def keep_old(session: Any, finder: Any, name: str, files: List[Any]) -> List[Any]:
    """Those of pip's candidates for @name that the cooldown allows."""
    times = read_times(session, finder, name) if cutoff() else {}
    return [
        each
        for each in files
        if not is_young(times.get(each.link.filename))
        or is_spared(name, str(each.version), each.link.hash)
    ]


def list_young(finder: Any, name: str, times: Dict[str, Any]) -> List[str]:
    """The constraints against each version that has only young files."""
    ages: Dict[str, bool] = {}
    for each in finder.find_all_candidates(name):
        version = str(each.version)
        ages[version] = ages.get(version, True) and is_young(times.get(each.link.filename))
    young = [version for version in ages if ages[version]]
    return [rule_out(name, each) for each in young if not is_spared(name, each, None)]


def find_young(session: Any, finder: Any, pins: List[List[str]]) -> List[str]:
    """A file that was named by its path or URL is no index's."""
    pins = [pin for pin in pins if "/" not in pin[3] and not is_spared(*pin[:3])]
    with ThreadPoolExecutor(8) as pool:
        all_times = list(pool.map(lambda pin: read_times(session, finder, pin[0]), pins))
    lines = []
    for (name, version, _, file), times in zip(pins, all_times):
        if is_young(times.get(file)):
            lines += [rule_out(name, version), *list_young(finder, name, times)]
    return lines


def find_least(finder: Any, name: str, sign: str, floor: str) -> List[str]:
    least = Version(floor)
    files = [each for each in finder.find_all_candidates(name) if not each.link.is_yanked]
    versions = [Version(each.version.public) for each in files]
    later = [each for each in versions if each > Version(least.public) and not each.is_prerelease]
    later += [each for each in versions if sign == "least" and each == Version(least.public)]
    return [f"{name} {min(later)}"] if later else []


def main(question: str, scratch: str, *words: str) -> None:
    session, finder = open_finder(list(words))
    rows = read_rows(scratch, "question")
    if question == "young":
        write_answer(scratch, find_young(session, finder, rows))
    else:
        write_answer(scratch, [line for row in rows for line in find_least(finder, *row)])


if __name__ == "__main__":
    main(*sys.argv[1:])
