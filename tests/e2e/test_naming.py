"""A catalog's name is never taken for one of Docker Hub's."""

import json

import pytest

from support.cases import repeats
from support.proxy import Answer
from support.stack import unique


@pytest.fixture
def name(ws):
    """Whatever would leave this machine ends at a closed port."""
    ws.env["HTTPS_PROXY"] = "http://127.0.0.1:9"
    return f"{unique()}-linux-bookworm"


def test_inventory_and_diff_take_a_names_published_image(quick, name, small_base, engine):
    engine.on(f"/images/create.*fromImage=(docker.io|{name})", Answer(404))
    quick.set(images=[name])
    quick.run("sync", small_base, quick.published(name).name)
    quick.published(name).retag("12", "latest")
    document = json.loads(quick.run("inventory", name).stdout)
    assert "dpkg" in [component["name"] for component in document["components"]]
    assert quick.json("diff", name, f"{name}:12")["changes"] == []


@pytest.mark.parametrize(
    "command",
    [
        "inventory {}",
        "test {}",
        "sync {} oci:out",
        *repeats(
            "inventory {}:latest",
            "diff {0} {0}",
            "shell {0} --as {0}",
            "size {}",
            "verify {} --key ci.pub",
        ),
    ],
)
def test_a_name_that_is_published_nowhere_is_refused(ws, name, engine, command):
    pulls = engine.on("/images/create", Answer(404))
    ws.set(images=[name])
    said = ws.run(*command.format(name).split(), status=2).stderr
    assert "docker.io" not in said and "ci.pub" not in said and not pulls


def test_a_dockerfile_that_starts_from_a_name_follows_that_image(paper, name):
    paper.write("own/Dockerfile", f"FROM {name}\n")
    paper.set(images=[name, {"name": "own-linux-bookworm", "dockerfile": "own/Dockerfile"}])
    key = paper.one("plan", "own-*")["key"]
    paper.set(images=[{"name": name, "run": ["true"]}, paper.catalog["images"][1]])
    assert paper.one("plan", "own-*")["key"] != key
    paper.set(images=paper.catalog["images"][1:])
    assert "with `from`" in paper.run("plan", "own-*", status=2).stderr


@pytest.mark.parametrize("text", ["# images:\n", *repeats("", "\n \n", "---\n")])
def test_an_empty_catalog_is_refused(ws, name, text):
    ws.write("images/catalog.yaml", text)
    assert "catalog.yaml is empty" in ws.run("plan", name, status=2).stderr
