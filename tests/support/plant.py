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


def examine(ws, image, checks, status, *options):
    only = [f"--only={each}" for each in checks]
    return ws.json("test", image, "--gpu=off", *only, *options, status=status)


def assert_all_are_caught(ws, parent, faults, *options):
    """Plants @faults in one image, which costs less than one for each. Each has a check, what that must
    say, a script, and Dockerfile lines."""
    script = "\n".join(fault[2] for fault in faults)
    image = plant(parent, script, *(line for fault in faults for line in fault[3:]))
    result = examine(ws, image, [fault[0] for fault in faults], 1, *options)
    found = {each["id"]: each for each in result["checks"]}
    for id, said, *_ in faults:
        assert found[id]["status"] == "failed" and re.search(said, found[id]["detail"]), found[id]


def assert_rows_are_caught(ws, parent, rows, *instructions):
    """A row has a check, what that must say, a script that makes something sound, and one that breaks
    it. One image has all that is sound, and is quiet. Another has all broken."""
    checks = sorted({row[0] for row in rows.values()})
    twin = plant(parent, "\n".join(row[2] for row in rows.values()), *instructions)
    result = examine(ws, twin, checks, (0, 1))
    assert set(statuses(result).values()) == {"passed"}, result["checks"]
    broken = plant(twin, "\n".join(row[3] for row in rows.values()))
    found = {each["id"]: each for each in examine(ws, broken, checks, 1)["checks"]}
    for name, (id, said, *_) in rows.items():
        lines = [
            f"{finding['status']}: {finding['found']}. Fix: {finding.get('fix')}"
            for finding in found[id]["findings"]
        ]
        assert any(re.match(said, line) for line in lines), (name, lines)
    return twin


def statuses(result):
    return {each["id"]: each["status"] for each in result["checks"]}
