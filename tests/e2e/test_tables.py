"""A workspace's copy of a table changes rows, and loses none."""

import pytest

from support.cases import repeats
from support.plant import statuses
from support.stack import ROOT

NAME = "t-linux-bookworm"
CHECKS = "images/checks/checks.tsv"


def copy_without(ws, path, name):
    """The copy of someone who made it before the table had that row."""
    lines = (ROOT / path).read_text().splitlines(keepends=True)
    kept = [line for line in lines if not line.startswith(f"{name}\t")]
    assert len(kept) == len(lines) - 1
    ws.write(path, "".join(kept))


def test_a_check_that_a_copy_lacks_runs_and_one_that_it_turns_off_does_not(ws, small_base):
    ws.write(CHECKS, "id\tneeds\tseconds\nmine\tany\t60\nsmoke\tnever\t60\ncompile\tnever\t60\n")
    ws.write("images/checks/mine.sh", "pass fine\n")
    only = ["--only=environment", "--only=mine"]
    assert statuses(ws.json("test", small_base, *only)) == {
        "environment": "passed",
        "mine": "passed",
    }
    assert "no check named 'smoke'" in ws.run("test", small_base, "--only=smoke", status=2).stderr


@pytest.mark.parametrize(
    "path, row",
    [(CHECKS, "imports"), *repeats(("images/os.tsv", "bookworm"), (CHECKS, "gpu-runtime"))],
)
def test_a_copy_that_only_lacks_a_row_changes_nothing(paper, path, row):
    before = paper.one("plan", NAME)
    copy_without(paper, path, row)
    assert paper.one("plan", NAME) == before


def test_a_copy_changes_only_the_cells_that_it_has(ws):
    ws.write("images/cuda.tsv", "\ufeffcuda\tgcc\r\n11.8\t13\r\n")
    ws.run("explain", "t-linux-jammy-cuda11.8-gcc13")
    for name, rule in ("cuda11.8-clang19", "clang-too-new"), ("cuda11.7-gcc13", "gcc-too-new"):
        assert rule in ws.run("explain", f"t-linux-jammy-{name}", status=2).stderr


def test_a_new_row_takes_its_place_among_the_versions(ws):
    ws.write("images/checks/cudnn.tsv", "cudnn\toldest_arch\n9.2\t90\n")
    ws.set(fleet=[{"name": "a100", "arch": "sm_80", "driver": "580.65.06"}])
    assert "gpu-arch" in ws.run("explain", "t-linux-jammy-cuda12.8-cudnn9.8", status=2).stderr
    ws.run("explain", "t-linux-jammy-cuda12.8-cudnn9.12")


def test_own_downloads_come_first_and_the_installed_ones_fill_the_gaps(paper, tmp_path):
    paper.write(
        "images/components/android-ndk/downloads.tsv",
        f"version\tsha256\turl\nr19c\t{'0' * 64}\thttp://127.0.0.1:9/own.zip\n",
    )
    paper.set(
        bases={**paper.catalog["bases"], "micromamba": paper.catalog["bases"]["debian"] + ":12"}
    )
    for version, file in ("r19c", "own.zip"), ("r21e", "r21e-linux-x86_64.zip"):
        paper.run("render", f"{NAME}-android-ndk-{version}", "-o", tmp_path / version)
        assert file in (tmp_path / version / "Dockerfile").read_text()


@pytest.mark.parametrize(
    "text, said",
    [
        ("id\tNeed\nos\tnever\n", "unknown column 'Need'; the nearest known one is 'needs'"),
        *repeats(
            ("id\tneeds\nos\tany\nos\tnever\n", "'os' has two rows"),
            ("name\tneeds\nos\tany\n", "'id' among them"),
            ("id\tneeds\nmine\tany\n", "the row of 'mine' has no 'seconds'"),
        ),
    ],
)
def test_a_wrong_copy_is_refused(ws, text, said):
    ws.write(CHECKS, text)
    assert said in ws.run("list", status=2).stderr
