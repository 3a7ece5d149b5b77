"""Rewrites pip's notes of where packages came from, each a direct_url.json.

    pip_notes.py SCRATCH NOTE... <SECRETS

A package that was installed from SCRATCH/urls/NAME gets back the URL in SCRATCH/urls/NAME.url,
without a login. One from elsewhere in SCRATCH loses its note, and is known by its version. SECRETS
has NAME=VALUE items, each ended by a zero byte; a value in a note becomes ${NAME}.
"""

import json
import os
import re
import sys
from pathlib import Path
from typing import Any, Dict


def hide(value: Any, secrets: Dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: hide(inner, secrets) for key, inner in value.items()}
    if isinstance(value, str):
        for name, secret in secrets.items():
            value = value.replace(secret, "${" + name + "}")
    return value


def replace_record(note: Path, is_kept: bool) -> None:
    """RECORD may list a file without its hash and size."""
    record = note.with_name("RECORD")
    line = rb"(?m)^(.*\.dist-info/direct_url\.json),[^\r\n]*(\r?\n|$)"
    record.write_bytes(re.sub(line, rb"\1,,\2" if is_kept else b"", record.read_bytes()))


def mend(note: Path, scratch: str, secrets: Dict[str, str]) -> None:
    written = json.loads(note.read_text(encoding="utf-8"))
    mended = hide(written, secrets)
    locked = re.match(re.escape(f"file://{scratch}/urls/") + "([^/]+)/", written["url"])
    if locked:
        url = Path(scratch, "urls", locked.group(1) + ".url").read_text(encoding="utf-8")
        mended["url"] = re.sub("://[^/]*@", "://", url.strip(), count=1)
    if mended["url"].startswith(f"file://{scratch}/"):
        note.unlink()
        replace_record(note, is_kept=False)
    elif mended != written:
        note.write_text(json.dumps(mended, sort_keys=True), encoding="utf-8")
        replace_record(note, is_kept=True)


def main(scratch: str, *notes: str) -> None:
    items = [item.partition("=") for item in os.fsdecode(sys.stdin.buffer.read()).split("\0")]
    secrets = {name: value for name, _, value in items if value}
    for note in map(Path, notes):
        if note.exists():  # Two folders on Python's path may be one.
            mend(note, scratch, secrets)


if __name__ == "__main__":
    main(*sys.argv[1:])
