"""Pins, and getting their files with the logins, authorities and indexes that pip has."""

import functools
import hashlib
import importlib
import logging
import os
import re
import shlex
import shutil
import subprocess
import sys
from typing import Any, Dict, List, NamedTuple, NoReturn, Optional
from urllib.parse import parse_qsl, unquote, urlencode

from pip._internal.utils.unpacking import unpack_file
from pip._vendor import requests
from pip_versions import open_finder
from wheels_tags import file_name

GIVEN = os.path.dirname(__file__)
TOML = importlib.import_module("tomllib" if sys.version_info >= (3, 11) else "pip._vendor.tomli")
INDEXED, DIRECT, SOURCE = "pip-project", "pip-direct", "pip-source"


class Pin(NamedTuple):
    call: str
    name: str
    version: str
    hash: str  # "-" for a folder or a commit.
    file: str


def refuse(text: str) -> NoReturn:
    print(text)
    sys.exit(65)


def give_up(text: str) -> NoReturn:
    """A server cannot be used."""
    print(text)
    sys.exit(69)


def fold(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def read(*path: str) -> str:
    """Empty if there is no such file."""
    if not os.path.isfile(os.path.join(*path)):
        return ""
    with open(os.path.join(*path), encoding="utf-8-sig", errors="replace") as file:
        return file.read()


def read_toml(*path: str) -> Dict[str, Any]:
    try:
        return dict(TOML.loads(read(*path)))
    except TOML.TOMLDecodeError as error:
        refuse(f"{path[-1]} cannot be read: {error}")


def write(path: str, lines: List[str], mode: str = "w") -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, mode, encoding="utf-8") as file:
        file.writelines(line + "\n" for line in lines)


def with_fragment(url: str, **members: Optional[str]) -> str:
    fragment = urlencode({name: value for name, value in members.items() if value}, safe="/")
    return url + ("#" + fragment if fragment else "")


def fragment_of(url: str) -> Dict[str, str]:
    return dict(parse_qsl(url.partition("#")[2]))


@functools.lru_cache(maxsize=None)
def connect() -> Any:
    """pip's session and its finder."""
    words = shlex.split(read(".imgctl-sources.txt"))
    return open_finder([os.path.expandvars(word) for word in words])


def list_files(name: str) -> List[Any]:
    """pip's candidates. It tells only its log that an index did not answer."""
    troubles: List[str] = []

    def note(record: logging.LogRecord) -> bool:
        if re.match(r"Could not fetch URL (?!.*40[34] Client Error)", record.getMessage()):
            troubles.append(record.getMessage())
        return False

    log = logging.getLogger("pip._internal.index.collector")
    log.setLevel(logging.DEBUG)
    log.addFilter(note)
    candidates = connect()[1].find_all_candidates(name)
    log.removeFilter(note)
    if troubles:
        give_up(troubles[0])
    return list(candidates)


def copy_url(url: str, path: str) -> None:
    try:
        headers = {"Accept-Encoding": "identity"}
        with connect()[0].get(os.path.expandvars(url), stream=True, headers=headers) as answer:
            if not answer.ok:
                give_up(f"The server of {file_name(url)} answers {answer.status_code}.")
            with open(path, "wb") as file:
                shutil.copyfileobj(answer.raw, file)
    except requests.RequestException as error:
        give_up(f"{file_name(url)} cannot be downloaded: {error}")


def hash_file(path: str, kind: str = "sha256") -> str:
    digest = hashlib.new(kind)
    with open(path, "rb") as file:
        for block in iter(lambda: file.read(1 << 20), b""):
            digest.update(block)
    return digest.hexdigest()


def download(pin: Pin, scratch: str) -> str:
    """The path of its file, from the mirror if that has it. With the hash "-", any will do."""
    path = os.path.join(scratch, "downloads", pin.name, file_name(pin.file))
    given = os.path.join(GIVEN, "files", pin.hash)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    if os.path.exists(given):
        shutil.copyfile(given, path)
    elif "://" in pin.file and not os.path.exists(path):
        copy_url(pin.file.partition("#")[0], path)
    elif not os.path.exists(path):
        links = [each.link for each in list_files(pin.name) if each.link.filename == pin.file]
        if not links:
            give_up(f"No index has {pin.file}.")
        copy_url(links[0].url_without_fragment, path)
    if pin.hash != "-" and hash_file(path) != pin.hash:
        sys.exit(f"{pin.file} does not have the SHA-256 that was locked, so it is not installed.")
    return path


def with_hash(pin: Pin, scratch: str) -> Pin:
    """A file whose index or lock gives no SHA-256 is downloaded to learn it."""
    if pin.hash != "-" or pin.file.startswith(("./", "git+")):
        return pin
    return pin._replace(hash=hash_file(download(pin, scratch)))


def clone(url: str, revision: str, folder: str) -> str:
    """Returns the commit. A login in the URL is not stored in the folder."""
    bare = re.sub(r"^(https?://)[^/]*@", r"\1", url)
    host = re.sub(r"^(\w+://[^/]*).*", r"\1/", url)
    login = f"url.{os.path.expandvars(host)}.insteadOf={re.sub(r'//[^/]*@', '//', host)}"
    git = ["git", "-C", folder, "-c", "advice.detachedHead=false", *["-c", login] * (bare != url)]

    def run(*words: str) -> bool:
        return subprocess.run([*git, *words], stdin=subprocess.DEVNULL).returncode == 0

    os.makedirs(folder)
    if not shutil.which("git"):
        refuse(f"{bare} needs git, which the image lacks; add it under `apt` or `dnf`.")
    if not run("clone", "-q", "--filter=blob:none", "--no-checkout", "--", bare, "."):
        give_up(f"{bare} cannot be cloned.")
    if revision.startswith("-") or not (
        run("checkout", "-q", revision, "--")
        or (run("fetch", "-q", "origin", revision) and run("checkout", "-q", "FETCH_HEAD"))
    ):
        refuse(f"{bare} has no {revision}.")
    if not run("submodule", "-q", "update", "--init", "--recursive"):
        give_up(f"A submodule of {bare} cannot be cloned.")
    return subprocess.check_output([*git, "rev-parse", "HEAD"], encoding="utf-8").strip()


def fetch_source(pin: Pin, folder: str, scratch: str) -> Pin:
    """Fills the new folder, and links `top` there to where the package is built. Returns the pin
    with its hash or its commit."""
    files = os.path.join(folder, "files")
    location, _, fragment = pin.file.partition("#")
    path = unquote(location)
    os.makedirs(folder)
    if location.startswith("git+"):
        url, _, revision = location[4:].rpartition("@")
        commit = clone(url, revision, files)
        pin = pin._replace(file=f"git+{url}@{commit}" + ("#" + fragment if fragment else ""))
    elif location.startswith("./") and os.path.isdir(path):
        shutil.copytree(path, files, symlinks=True)
    elif location.startswith("./") and os.path.isfile(path):
        unpack_file(path, files)
    elif location.startswith("./"):
        refuse(f"{pin.name} is at {path}, which is not in the workspace.")
    else:
        pin = with_hash(pin, scratch)
        unpack_file(download(pin, scratch), files)
    top = os.path.join(files, fragment_of(pin.file).get("subdirectory", ""))
    if not any(read(top, name) for name in ("pyproject.toml", "setup.py")):
        refuse(f"{location} has neither a pyproject.toml nor a setup.py.")
    os.symlink(top, os.path.join(folder, "top"))
    return pin
