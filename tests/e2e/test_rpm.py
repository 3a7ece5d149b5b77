"""RPM systems, with the real dnf and rpm."""

import json

import pytest

from support.oci import Repository
from support.stack import REGISTRY, derive, inside, unique

NAME = "t-linux-rockylinux9"
thorough = pytest.mark.thorough


def locked(ws):
    sets = json.loads((ws.path / "images/catalog.lock.json").read_text())["package_sets"]
    return dict(line.split()[:2] for each in sets.values() for line in each.get("dnf", []))


def versions(image):
    return inside(image["ref"], "cd /versions && grep -H . * | grep -v rocky").split()


def test_locked_rpms_are_installed_listed_and_split(rocky, dnf):
    dnf.add("needed", head="Epoch: 2")
    dnf.add("big", script="head -c 9M /dev/urandom >big")
    dnf.add("tool", head="Requires: needed\nRecommends: extra")
    dnf.add("extra")
    rocky.set(pin_packages=True, images=[{"name": NAME, "dnf": ["tool", "big"], "apt": ["jq"]}])
    rocky.run("lock")
    assert locked(rocky) == {"big": "1-1.el9", "needed": "2:1-1.el9", "tool": "1-1.el9"}

    dnf.add("tool", "2")
    image = rocky.one("build", "--push", NAME)
    assert versions(image) == ["big:1", "needed:1", "tool:1"]
    assert {c["id"]: c["status"] for c in image["checks"]}["packages"] == "passed"
    layers = rocky.json("size", "--brief", NAME)["layers"]
    assert "rpm big 1-1.el9" in [layer["created_by"] for layer in layers]
    listed = {
        c["purl"] for c in json.loads(rocky.run("inventory", image["ref"]).stdout)["components"]
    }
    assert {
        "pkg:rpm/rocky/tool@1-1.el9?arch=noarch&distro=rocky-9.6&upstream=tool-1-1.el9.src.rpm",
        "pkg:rpm/rocky/needed@1-1.el9?arch=noarch&distro=rocky-9.6&epoch=2&upstream=needed-1-1.el9.src.rpm",
    } <= listed


@thorough
def test_a_changed_rpm_is_all_that_a_runner_pulls(rocky, dnf):
    dnf.add("big", script="head -c 9M /dev/urandom >big")
    dnf.add("tool")
    rocky.set(images=[{"name": NAME, "dnf": ["big", "tool-1*"]}])
    rocky.run("build", "--push", NAME)
    dnf.add("tool", "2")
    rocky.set(images=[{"name": NAME, "dnf": ["big", "tool-2*"]}])
    assert rocky.one("build", "--push", NAME)["to_pull"] < 1 << 20


@thorough
def test_the_lock_stays_when_a_package_is_added_and_moves_on_update(rocky, dnf):
    dnf.add("tool")
    rocky.set(pin_packages=True, images=[{"name": NAME, "dnf": ["tool"]}])
    rocky.run("lock")
    dnf.add("tool", "2")
    dnf.add("other")
    rocky.set(images=[{"name": NAME, "dnf": ["tool", "other"]}])
    rocky.run("lock")
    assert locked(rocky) == {"other": "1-1.el9", "tool": "1-1.el9"}
    changes = rocky.one("update")["changes"]
    assert changes == [{"kind": "dnf", "package": "tool", "from": "1-1.el9", "to": "2-1.el9"}]


@thorough
def test_another_file_under_a_locked_name_is_refused_and_the_mirror_has_the_right_one(rocky, dnf):
    dnf.add("tool")
    rocky.set(pin_packages=True, images=[{"name": NAME, "dnf": ["tool"]}])
    rocky.run("lock")
    right = dict(dnf.files)
    dnf.add("tool", files={"/versions/tool": "forged"})
    assert "does not have the SHA-256" in rocky.one("build", NAME, status=1)["error"]

    dnf.files = right
    rocky.set(mirror=f"{REGISTRY}/{unique()}")
    rocky.run("lock")
    dnf.files = {}
    assert versions(rocky.one("build", NAME)) == ["tool:1"]


@thorough
@pytest.mark.parametrize(
    ("package", "status", "said"),
    [("absent", 2, "No match for argument"), ("unsigned", 1, "is not signed"), ("", 3, "reached")],
)
def test_what_dnf_refuses_is_explained(rocky, dnf, package, status, said):
    dnf.add("unsigned", signed=False)
    dnf.files = dnf.files if package else {}
    rocky.set(images=[{"name": NAME, "dnf": [package or "unsigned"]}])
    assert said in rocky.one("build", NAME, status=status)["error"]


@thorough
def test_a_part_has_find_on_a_system_that_lacks_it_and_has_only_the_mirror(rocky, dnf):
    base = f"{rocky.catalog['bases']['rockylinux']}:9"
    derive(base, "RUN mv /usr/bin/find /usr/bin/xargs /root", tag=base, push=True)
    dnf.add("findutils", script="mkdir -p usr/bin; ln -s /root/find usr/bin")
    rocky.write("images/components/own/component.yaml", "summary: Ours\nkind: part\n")
    rocky.write(
        "images/components/own/install.sh", 'mkdir "$PREFIX"; find /etc/passwd >"$PREFIX/found"'
    )
    rocky.set(images=[f"{NAME}-own"], pin_packages=True, mirror=f"{REGISTRY}/{unique()}")
    rocky.run("lock")
    dnf.files = {}
    assert inside(rocky.one("build", "--all")["ref"], "cat /opt/own/found") == "/etc/passwd"


@thorough
def test_a_package_that_a_command_removes_fails_the_image(rocky, dnf):
    dnf.add("tool")
    rocky.set(images=[{"name": NAME, "dnf": ["tool"], "run": ["rpm -e tool"]}])
    assert "the dnf package tool is missing" in rocky.one("build", NAME, status=1)["error"]


@thorough
@pytest.mark.parametrize("pinned", [False, True])
@pytest.mark.parametrize("rocky", [True], indirect=True, ids=["with build tools"])
def test_the_installed_components_work_with_a_toolset_and_a_venv(rocky, dnf, pinned):
    """Debian's gcc 12 poses as a toolset, under a system gcc that says it is 11."""
    for file in (rocky.path / "images/components/base").iterdir():
        file.unlink()
    dnf.add_tools()
    toolset = "opt/rh/gcc-toolset-12/root/usr/bin"
    dnf.add(
        "gcc-c++",
        "11",
        script="mkdir -p usr/bin; printf '#!/bin/sh\necho 11' >usr/bin/g++; chmod +x usr/bin/g++",
    )
    for package, tool in {"gcc": "gcc", "gcc-c++": "g++"}.items():
        link = f"mkdir -p {toolset}; ln -s /usr/bin/{tool}-12 {toolset}/{tool}"
        link += f"; ln -s /bin/false {toolset}/sudo" * (tool == "gcc")
        dnf.add(f"gcc-toolset-12-{package}", "12.2.1", script=link)
    dnf.add("python3.11", files={})
    dnf.add("python3.11-devel", files={})
    name = f"{NAME}-py3.11-gcc12-ninja"
    entry = {"name": name, "python_from": "distribution", "pip": ["six==1.16.0"]}
    rocky.set(pin_packages=pinned, images=[entry])
    rocky.run("lock")
    image = rocky.one("build", name)
    assert "gcc" not in inside(image["ref"], "command -v sudo || true")
    said = inside(image["ref"], "readlink $CXX; python -c 'import six; print(six.__file__)'")
    assert said.split() == [f"/{toolset}/g++", "/opt/venv/lib/python3.11/site-packages/six.py"]


@pytest.mark.parametrize(
    ("system", "tag"),
    [("rockylinux8", "rockylinux:8"), ("almalinux9", "almalinux:9"), ("ubi10", "ubi:10")],
)
def test_each_system_has_a_plain_base_and_its_own_among_nvidias(ws, system, tag):
    place, (kind, release) = f"{REGISTRY}/{unique()}", tag.split(":")
    Repository(f"{place}/{kind}").image(release)
    for other in (system, "ubuntu22.04"):
        Repository(f"{place}/cuda").image(f"12.9.1-devel-{other}")
    ws.set(bases={kind: f"{place}/{kind}", "cuda": f"{place}/cuda"})
    assert ws.json("resolve", f"t-linux-{system}")["base"]["ref"] == f"{place}/{tag}"
    base = ws.json("resolve", f"t-linux-{system}-cuda12.9")["base"]["ref"]
    assert base == f"{place}/cuda:12.9.1-devel-{system}"


@thorough
def test_an_rpm_is_locked_by_what_it_is_and_not_by_its_files_name(rocky, dnf):
    rpm = dnf.add("gh", "2.60", head="Epoch: 0", publish=False)
    rpm.rename(rpm.with_name("gh_2.60_linux_amd64.rpm"))
    dnf.add("other")
    rocky.set(pin_packages=True, images=[{"name": NAME, "dnf": ["gh"]}])
    rocky.run("lock")
    dnf.add("gh", "2.61", head="Epoch: 0")
    rocky.set(images=[{"name": NAME, "dnf": ["gh", "other"]}])
    rocky.run("lock")
    assert locked(rocky) == {"gh": "2.60-1.el9", "other": "1-1.el9"}
    assert versions(rocky.one("build", NAME)) == ["gh:2.60", "other:1"]
