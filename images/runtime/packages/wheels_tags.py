"""Which of the wheels of a package in a pylock.toml this Python would be given."""

import os
from typing import Any, Dict, Optional
from urllib.parse import unquote, urlsplit

from pip._vendor.packaging.tags import sys_tags
from pip._vendor.packaging.utils import parse_wheel_filename

RANKS = {tag: -rank for rank, tag in reversed(list(enumerate(sys_tags())))}


def file_name(url: str) -> str:
    return os.path.basename(unquote(urlsplit(url).path))


def choose_wheel(package: Dict[str, Any]) -> Optional[Dict[str, Any]]:
    """The closest tag, and then the highest build."""
    suited = []
    for number, wheel in enumerate(package.get("wheels", [])):
        name = wheel.get("name") or file_name(wheel.get("url") or wheel["path"])
        _, _, build, tags = parse_wheel_filename(name)
        ranks = [RANKS[tag] for tag in tags if tag in RANKS]
        if ranks:
            suited.append((max(ranks), build, -number))
    return dict(package["wheels"][-max(suited)[2]]) if suited else None
