"""Rewrites pip's notes of where packages came from, each a direct_url.json.

    pip_notes.py SCRATCH NOTE... <SECRETS

A package that was installed from SCRATCH/urls/NAME gets back the URL in SCRATCH/urls/NAME.url,
without a login. One from elsewhere in SCRATCH loses its note, and is known by its version. SECRETS
has NAME=VALUE items, each ended by a zero byte; a value in a note becomes ${NAME}.

The image's own Python runs this, and may be 2.7, so the types are in comments.
"""

import json
import os
import re
import sys


def read(path):  # type: (str) -> bytes
    with open(path, "rb") as file:
        return file.read()


def write(path, content):  # type: (str, bytes) -> None
    with open(path, "wb") as file:
        file.write(content)


def hide(value, secrets):  # type: (object, dict[str, str]) -> object
    if isinstance(value, dict):
        return {key: hide(inner, secrets) for key, inner in value.items()}
    for name, secret in secrets.items():
        if hasattr(value, "replace"):
            value = value.replace(secret, "${" + name + "}")
    return value


def replace_record(note, is_kept):  # type: (str, bool) -> None
    """RECORD may list a file without its hash and size."""
    record = os.path.join(os.path.dirname(note), "RECORD")
    line = b"(?m)^(.*[.]dist-info/direct_url[.]json),[^\r\n]*(\r?\n|$)"
    write(record, re.sub(line, b"\\1,,\\2" if is_kept else b"", read(record)))


def mend(note, scratch, secrets):  # type: (str, str, dict[str, str]) -> None
    try:
        written = json.loads(read(note).decode("utf-8"))
        source = written["url"]
    except (ValueError, KeyError):  # It came in a package, and pip did not write it.
        return
    mended = {key: hide(value, secrets) for key, value in written.items()}
    locked = re.match(re.escape("file://" + scratch) + "/urls/([^/]+)/", source)
    if locked:
        url = read(os.path.join(scratch, "urls", locked.group(1) + ".url")).decode("utf-8")
        mended["url"] = re.sub("://[^/]*@", "://", url.strip(), count=1)
    if not locked and source.startswith("file://" + scratch + "/"):
        os.remove(note)
        replace_record(note, is_kept=False)
    elif mended != written:
        write(note, json.dumps(mended, sort_keys=True).encode("utf-8"))
        replace_record(note, is_kept=True)


def main(scratch, *notes):  # type: (str, str) -> None
    with os.fdopen(0, "rb") as given:
        items = [
            item.partition("=") for item in given.read().decode("utf-8", "replace").split("\0")
        ]
    secrets = {name: value for name, _, value in items if value}
    for note in notes:
        if os.path.exists(note):  # Two folders on Python's path may be one.
            mend(note, scratch, secrets)


if __name__ == "__main__":
    main(*sys.argv[1:])
