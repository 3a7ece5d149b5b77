"""Holds results against those of earlier releases, which are kept in tests/golden.

With IMGCTL_RECORD=1, what has no record yet is written there. IMGCTL_BUILD must then name a build of
the release in which it first appeared. A record is never written over."""

import json
import os

from support.stack import ROOT

GOLDEN = ROOT / "tests/golden"
KINDS = {bool: "flag", int: "number", float: "number", str: "text"}


def recorded(name, make):
    """The text of a golden file."""
    path = GOLDEN / name
    if os.environ.get("IMGCTL_RECORD") and not path.exists():
        path.parent.mkdir(exist_ok=True)
        path.write_text(make())
    return path.read_text()


def shape(value):
    """The fields of a result and their types. A list stands for all of its items at once."""
    if isinstance(value, dict):
        return {key: shape(item) for key, item in value.items()}
    if isinstance(value, list):
        return [merge(list(map(shape, value)))] if value else []
    return KINDS.get(type(value))


def merge(shapes):
    if all(isinstance(each, dict) for each in shapes):
        keys = {key for each in shapes for key in each}
        return {key: merge([each[key] for each in shapes if key in each]) for key in keys}
    return next(filter(None, shapes), shapes[0])


def lost(old, new, where, any_items):
    """Where the new value does not hold all of the old one. It may have more fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old:
            yield from lost(old[key], new.get(key, "(absent)"), f"{where}.{key}", any_items)
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, item in enumerate(old):
            yield from lost(item, new[index], f"{where}[{index}]", any_items)
    elif old != new and not (any_items and old == [] and isinstance(new, list)):
        yield f"{where}: was {old!r}, is {new!r}"


def holds(name, value, any_items=False):
    old = recorded(f"{name}.json", lambda: json.dumps(value, indent=1, sort_keys=True) + "\n")
    missing = list(lost(json.loads(old), value, name, any_items))
    assert not missing, missing


def keeps_fields(name, result):
    """A list that was empty when it was recorded says nothing about its items."""
    holds(f"fields/{name}", shape(result), any_items=True)
