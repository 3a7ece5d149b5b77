"""Newer releases of CUDA and cuDNN, and `bump` for some images."""

import json

import pytest
import yaml

from support.golden import keeps_fields
from support.pages import Site
from support.proxy import Answer, Proxy

A, B = "a-linux-jammy-cuda12.4", "b-linux-jammy-cuda12.4-cudnn8"


@pytest.fixture
def cuda(paper, repo):
    tags, plain = repo("cuda"), repo("ubuntu")
    tags.image("12.4.0-devel-ubuntu22.04")
    tags.image("12.4.0-cudnn8-devel-ubuntu22.04")
    plain.image("22.04")
    paper.set(bases={"cuda": tags.name, "ubuntu": plain.name, "micromamba": f"{plain}:22.04"})
    return tags


def test_bases_names_what_is_newer_with_its_bump_and_what_would_not_suit(paper, cuda):
    paper.set(images=[{"name": A + "-py3.11", "pip": ["torch==2.5.0+cu124"]}])
    assert paper.json("bases")["news"] == []
    cuda.image("12.9.0-devel-ubuntu24.04")
    cuda.image("12.9.0-runtime-ubuntu22.04")
    cuda.image("12.4.1-cudnn-devel-ubuntu22.04", env=["NV_CUDNN_VERSION=9.1.0.70-1"])
    for version in ("12.5.0", "12.6.2", "13.0.0"):
        cuda.image(f"{version}-devel-ubuntu22.04")
    fleet = [{"name": "v100", "arch": "sm_70", "driver": "560.35.03"}]
    paper.set(images=[*paper.catalog["images"], B], fleet=fleet)
    result = paper.json("bases")
    keeps_fields("bases-news", result)
    minor, major, cudnn = result["news"]
    assert [news["bump"] for news in result["news"]] == [
        "imgctl bump cuda 12.4 12.6",
        "imgctl bump cuda 12.4 13.0",
        "imgctl bump cudnn 8 9",
    ]
    assert "torch==2.5.0+cu124" in json.dumps(minor["incompatible"])
    assert "v100" in json.dumps(major["incompatible"]) and cudnn["images"] == [B]
    assert "CUDA 12.6 is newer than 12.4" in paper.run("bases").stdout

    (command, *_) = (news["bump"].split()[1:] for news in paper.json("bases", "a-*")["news"])
    paper.run(*command)
    assert paper.run("list").stdout.split() == ["a-linux-jammy-cuda12.6-py3.11", B]


def test_the_webhook_hears_news_once_and_the_page_keeps_it(paper, cuda, later):
    chat = later(Proxy())
    chat.on("", lambda _: Answer(403 if len(chat.requests) == 1 else 200))
    paper.env.update(IMGCTL_WEBHOOK=f"http://{chat.host}/", DOCKER_HOST="unix:///no/engine")
    cuda.image("12.6.0-devel-ubuntu22.04")
    paper.set(images=[A])
    site = later(Site(paper))
    for _ in range(3):
        site.wait(site.submit("nightly"))
    command = "imgctl bump cuda 12.4 12.6"
    assert [command in request.body.decode() for request in chat.requests] == [True, True, False]
    assert command in site.page().text


MATRICES = {
    "block": """images:
  # Stays.
  - name: m-linux-jammy-cuda{v}-gcc{g}
    matrix:
      v: [12.4]
      g: [11, 12]
    env: {NOTE: "é: {g}"}
""",
    "flow": 'images: [{name: "m-linux-jammy-cuda12.4-gcc{g}", "matrix": {g: [11, 12]}}]\n',
    "rules": """images:
- matrix: {g: [10, 11, 12]}
  exclude:
    - g: 10
  name: m-linux-jammy-cuda12.4-gcc{g}
""".replace("\n", "\r\n"),
}


@pytest.mark.parametrize("form", MATRICES)
def test_one_image_of_a_matrix_goes_first(paper, cuda, form):
    file = paper.write("images/catalog.yaml", yaml.safe_dump(paper.catalog) + MATRICES[form])
    paper.run("bump", "cuda", "12.4", "12.6", "*-gcc12")
    names = ["m-linux-jammy-cuda12.6-gcc12", "m-linux-jammy-cuda12.4-gcc11"]
    assert paper.run("list").stdout.split() == names
    assert (
        ("# Stays." in file.read_text())
        == ('NOTE: "é: 12"' in file.read_text())
        == (form == "block")
    )


def test_what_names_a_bumped_image_follows_it(paper, cuda):
    child = {"name": "c-linux-jammy-cuda12.4", "from": A}
    copier = {"name": "d-linux-jammy-cuda12.4", "copy": {"/a": {"from": A}, "/b": {"from": B}}}
    paper.set(images=[A, B, child, copier])
    assert f"from {A}" in paper.run("bump", "cuda", "12.4", "12.6", "c-*", status=2).stderr
    assert "'x-*'" in paper.run("bump", "cuda", "12.4", "12.6", "x-*", status=2).stderr
    paper.run("bump", "cuda", "12.4", "12.6", A)
    new = A.replace("12.4", "12.6")
    assert yaml.safe_load((paper.path / "images/catalog.yaml").read_text())["images"] == [
        new,
        B,
        {"name": "c-linux-jammy-cuda12.6", "from": new},
        {**copier, "copy": {"/a": {"from": new}, "/b": {"from": B}}},
    ]
    paper.set(images=["a-linux-jammy", "b-linux-jammy"], defaults={"python": "3.11"})
    assert "`defaults`" in paper.run("bump", "python", "3.11", "3.12", "a-*", status=2).stderr
