"""Prints the name, version, SHA-256 and file of each package in a report of `pip install`."""

import json
import os
import re
import sys
from typing import Any, Dict, Tuple
from urllib.parse import quote, unquote, urlsplit


def locate(item: Dict[str, Any]) -> Tuple[str, str]:
    """The hash is "-" unless it is one file from a server, and "unknown" if the index has none."""
    source = item["download_info"]
    url = source["url"]
    path = unquote(urlsplit(url).path)
    inner = f"#subdirectory={quote(source['subdirectory'])}" if "subdirectory" in source else ""
    if "vcs_info" in source:
        vcs = source["vcs_info"]
        return "-", f"{vcs['vcs']}+{url}@{vcs['commit_id']}{inner}"
    if url.startswith("file:") and (item["is_direct"] or path.startswith(os.getcwd() + "/")):
        return "-", "./" + quote(os.path.relpath(path))
    kind, _, value = source["archive_info"].get("hash", "").partition("=")
    hashes = source["archive_info"].get("hashes", {kind: value})
    file = url + inner if item["is_direct"] else os.path.basename(path)
    return hashes.get("sha256", "unknown"), file


def main(report: str) -> None:
    with open(report, encoding="utf-8") as file:
        items = json.load(file)["install"]
    for item in items:
        name = re.sub(r"[-_.]+", "-", item["metadata"]["name"]).lower()
        print(name, item["metadata"]["version"], *locate(item), sep="\t")


if __name__ == "__main__":
    main(sys.argv[1])
