"""Planting faults in images, and looking for them."""

import base64
import re
from pathlib import Path

from support.stack import derive

FUNCTIONS = Path(__file__).with_name("plant.sh")


def plant(parent, script="", *instructions, shared=None):
    """An image in which a bash script has run, with the functions of plant.sh."""
    encoded = base64.b64encode((FUNCTIONS.read_text() + script).encode()).decode()
    steps = [f"RUN echo {encoded} | base64 -d >/tmp/plant && bash /tmp/plant"] if script else []
    return derive(parent, *steps, *instructions, shared=shared)


def check(ws, image, only, status, name=None):
    """The result of one check."""
    options = ["--as", name] if name else []
    (result,) = ws.json("test", image, "--only", only, "--gpu=off", *options, status=status)[
        "checks"
    ]
    return result


def assert_caught(ws, image, only, said, name=None):
    result = check(ws, image, only, 1, name)
    assert result["status"] == "failed" and re.search(said, result["detail"]), result
    assert all(result["findings"][0][part] for part in ("found", "later", "fix"))


def statuses(result):
    return {each["id"]: each["status"] for each in result["checks"]}
