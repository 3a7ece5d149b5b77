"""`why` names the commits that changed what an image reads, the first of them above all."""

import pytest

pytestmark = pytest.mark.lean

NAME, OTHER = "t-linux-bookworm", "u-linux-bookworm"


def named(ws, name=NAME):
    return [commit["commit"] for commit in ws.json("why", name)["changes"]["commits"]]


@pytest.mark.thorough
def test_the_commit_that_broke_a_file_is_named_among_many_edits_of_the_catalog(quick, imgd):
    entry = {"name": NAME, "files": {"/app": "app"}, "run": ["sh /app/make.sh"]}
    quick.only_checks()
    quick.write("app/make.sh", "true\n")
    quick.set(images=[entry])
    quick.commit()
    quick.run("nightly")
    quick.write("app/make.sh", "false\n")
    broke = quick.commit("Break the script")
    for number in range(21):
        quick.set(images=[entry, {"name": OTHER, "env": {"N": number}}])
        quick.commit("Edit another image")
    quick.set(images=[{**entry, "env": {"A": "b"}}])
    edited = quick.commit("Edit this image")
    quick.run("nightly", status=1)
    assert named(quick) == [edited, broke]
    page = imgd(quick).get(f"/images/{NAME}")
    assert "Break the script" in page and "Edit another image" not in page


def test_the_commit_that_broke_a_check_is_named(quick):
    quick.only_checks()
    quick.write("ci/works.sh", "true\n")
    quick.set(images=[{"name": NAME, "checks": [{"id": "works", "script": "ci/works.sh"}]}])
    quick.commit()
    quick.run("nightly")
    quick.write("ci/works.sh", "false\n")
    broke = quick.commit("Break the check")
    quick.run("nightly", status=1)
    assert named(quick) == [broke]
