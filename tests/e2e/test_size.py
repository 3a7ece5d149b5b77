"""`size`, on images that imgctl did not make."""

import dbm.ndbm
import io
import sqlite3
import tarfile
from contextlib import closing

import pytest

from support.oci import Repository
from support.rpms import Dnf
from support.stack import REGISTRY, derive, docker, sh, unique

SITE = "/opt/venv/lib/python3.11/site-packages"
WASTEFUL = f"""RUN fill() {{ mkdir -p "${{2%/*}}" && yes | head -c "$1"000000 >"$2"; }}; \\
    fill 5 /usr/lib/x86_64-linux-gnu/libcudnn_ops.so.9; fill 4 {SITE}/nvidia/cudnn/lib/libcudnn_ops.so.9; \\
    fill 3 /usr/local/cuda/lib64/libcublas_static.a; fill 9 /usr/local/cuda/lib64/libcudart_static.a; \\
    fill 2 /root/.cache/pip/wheel; fill 6 /download/archive; \\
    mkdir {SITE}/nvidia_cudnn_cu12-9.1.dist-info; \\
    echo nvidia/cudnn/lib/libcudnn_ops.so.9,, >{SITE}/nvidia_cudnn_cu12-9.1.dist-info/RECORD"""


@pytest.fixture(scope="module")
def wasteful(small_base):
    return derive(small_base, WASTEFUL, "RUN rm -r /download", push=True)


def test_size_says_what_the_bytes_are_and_which_are_waste(ws, wasteful, small_base):
    size = ws.json("size", wasteful, small_base)
    repository, tag = wasteful.rsplit(":", 1)
    sizes = [layer["size"] for layer in Repository(repository).manifest(tag)["layers"]]
    assert [layer["compressed"] for layer in size["layers"]] == sizes
    assert (size["compressed"], size["to_pull"]) == (sum(sizes), sum(sizes[2:]))
    assert [layer["new"] for layer in size["layers"]] == [False, False, True, True]
    assert size["layers"][2]["packages"] == [
        {"kind": "pip", "name": "nvidia-cudnn-cu12", "version": "9.1", "bytes": 4_000_000}
    ]
    assert "coreutils" in [package["name"] for package in size["layers"][0]["packages"]]
    assert [(waste["kind"], waste["bytes"]) for waste in size["waste"]] == [
        ("hidden", pytest.approx(6e6, rel=0.01)),
        ("second-copy", 4e6),
        ("static-libraries", 3e6),
        ("cache", 2e6),
    ]


@pytest.mark.thorough
def test_size_prints_the_same_of_an_image_that_only_the_engine_has(ws, wasteful, small_base):
    docker("tag", wasteful, local := f"{unique()}:1")
    said = ws.run("size", local, small_base).stdout
    assert "4.0 MB of a second copy of cuDNN in a wheel" in said and "an estimate" in said
    assert ["  yes " in line for line in said.splitlines()[1:5]] == [False, False, True, True]
    assert ws.json("size", local, wasteful, "--brief")["to_pull"] == 0


def test_a_brief_size_needs_no_layer_and_no_engine(paper, front):
    name = "t-linux-bookworm"
    published = paper.published(name)
    published.image("old", [b"a" * 10, b"b" * 200, b"c" * 3000])
    published.image("latest", [b"a" * 10, b"B" * 200, b"c" * 3000])
    paper.set(registry=front.before(paper.catalog["registry"]))
    paper.env["DOCKER_HOST"] = "unix:///nowhere"
    size = paper.json("size", name, f"{name}:old", "--brief")
    assert (size["compressed"], size["to_pull"], size["to_pull_classic"]) == (3210, 200, 3200)
    assert len(front.seen("GET .*/blobs/")) == 2


def as_berkeley_db(folder):
    """RHEL 8's form of the database, which today's rpm cannot write."""
    with closing(sqlite3.connect(folder / "rpmdb.sqlite")) as new:
        with dbm.ndbm.open(str(folder / "Packages"), "n") as old:
            for number, header in new.execute("SELECT hnum, blob FROM Packages"):
                old[number.to_bytes(4, "little")] = header
    (folder / "rpmdb.sqlite").unlink()
    (folder / "Packages.db").rename(folder / "Packages")


def test_size_says_which_rpm_a_file_belongs_to(ws, repo, later, tmp_path):
    dnf, root, image = later(Dnf(tmp_path / "dnf")), tmp_path / "root", repo()
    files = {f"/usr/share/tool/{n % 3}/{n}": "x" * 100 for n in range(200)}
    rpm = dnf.add("tool", files=files, head="Epoch: 2", signed=False, publish=False)
    sh("rpm", "--root", root, "--dbpath=/var/lib/rpm", "--install", "--nodeps", rpm)
    for convert in None, as_berkeley_db:
        if convert:
            convert(root / "var/lib/rpm")
        with tarfile.open(fileobj=(layer := io.BytesIO()), mode="w:gz") as archive:
            archive.add(root, ".")
        image.image("1", [layer.getvalue()])
        assert ws.json("size", f"{image}:1")["layers"][0]["packages"] == [
            {"kind": "rpm", "name": "tool", "version": "2:1-1.el9", "bytes": 20000}
        ]


def test_size_names_an_image_that_is_nowhere(ws):
    missing = f"{REGISTRY}/{unique()}:1"
    assert f"cannot read {missing}" in ws.run("size", missing, status=2).stderr
