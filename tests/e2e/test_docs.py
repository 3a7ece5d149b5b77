"""Runs each page's `sh` blocks in order, with its catalog, on stand-in bases."""

import re

import pytest
import yaml

from support.cases import sampled
from support.stack import BUILD, BUILD_SETTINGS, REGISTRY, ROOT, derive, sh, unique

PAGES = {
    page.name: page
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    if "```sh" in page.read_text()
}


@pytest.fixture(scope="session")
def stand_ins(small_base, bases):
    place = f"{REGISTRY}/stand-in"
    for tag in [
        "ubuntu:22.04",
        "cuda:12.4.1-cudnn-devel-ubuntu22.04",
        "cuda:12.6.3-cudnn-devel-ubuntu22.04",
    ]:
        derive(small_base, "ENV NV_CUDNN_VERSION=9.1.0.70", tag=f"{place}/{tag}", push=True)
    return {**bases, "cuda": f"{place}/cuda", "ubuntu": f"{place}/ubuntu"}


@pytest.mark.parametrize("name", sampled(PAGES, "README.md"))
def test_the_commands_on_a_page_work(ws, stand_ins, imgd, name):
    page = PAGES[name]
    settings = yaml.safe_dump({"bases": stand_ins, "build": BUILD_SETTINGS, "gpu": "off"})
    for manifest in (ROOT / "images/components").glob("*/component.yaml"):
        kept = {
            key: value
            for key, value in yaml.safe_load(manifest.read_text()).items()
            if key in ("token", "version", "always", "internal")
        }
        if manifest.parent.name != "user":
            ws.component(manifest.parent.name, "", **kept)
            (ws.path / f"images/components/{manifest.parent.name}/check.sh").write_text("")
    ws.only_checks("python-abi")
    catalog = ws.write("images/catalog.yaml", settings)
    ws.env.update(
        PATH=f"{BUILD}:{ws.env['PATH']}",
        EMAIL="test@example.invalid",
        GIT_AUTHOR_NAME="Test",
        GIT_COMMITTER_NAME="Test",
    )
    text = (
        page.read_text()
        .replace("registry.example.com", f"{REGISTRY}/{unique()}")
        .replace("nvidia/cuda", stand_ins["cuda"])
    )
    for kind, block in re.findall(r"```(sh|yaml)\n(.*?)```", text, re.S):
        if kind == "yaml":
            catalog.write_text(block + settings)
            if page.name == "daemon.md":
                imgd(ws)
            continue
        if "imgctl init" in block:
            catalog.unlink()
            ws.write("settings.yaml", settings)
            block = re.sub(
                "(imgctl init .*)", r"\1\ncat settings.yaml >>images/catalog.yaml", block
            )
        sh("bash", "-ec", block, cwd=ws.path, env=ws.env)


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target in re.findall(r"\]\(([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page, target)


def test_each_folder_uses_only_those_above_it():
    table = (ROOT / "docs/architecture.md").read_text().split("| In `lib/` | Job |")[1]
    cells = re.findall(r"^\| (`.*?) \|", table, re.M)
    order = re.findall(r"`(\w+)`", " ".join(cells))
    assert sorted(order) == sorted(folder.name for folder in (ROOT / "lib").iterdir())
    for source in ROOT.glob("lib/*/*.[ch]"):
        for used in re.findall(r'#include "(\w+)/', source.read_text()):
            assert order.index(used) <= order.index(source.parent.name), (source, used)
