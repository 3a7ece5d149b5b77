"""What is locked stays, from the mirror; and what is not locked is named."""

import pytest

from support.servers import Channel, Index
from support.stack import inside

NAME, PY = "t-linux-bookworm", "t-linux-bookworm-py3.11"
thorough = pytest.mark.thorough


def relock(ws, **entry):
    """What `lock` says has moved, once the catalog has this one entry."""
    ws.set(images=[entry], pin_packages=True, mirror=f"{ws.catalog['registry']}/mirror")
    changes = ws.one("lock").get("changes", [])
    return {change["package"]: (change["from"], change["to"]) for change in changes}


def test_a_deleted_deb_stays_and_each_package_past_the_lock_is_named(own_apt, apt):
    for name in "old", "pushed", "direct", "indirect":
        apt.add(name, "1")
    relock(own_apt, name=NAME, apt=["old", "pushed"])
    apt.add("old", "2", delete_old=True)
    apt.add("pushed", "2", delete_old=True)
    apt.add("new", "1", "pushed (>= 2)")
    run = ["apt-get update && apt-get install -y direct", "echo '#' >>/etc/bash.bashrc"]
    entry = {"name": NAME, "apt": ["old=1", "pushed", "new"], "with": ["note"], "run": run}
    own_apt.component("note", "bash -c 'apt-get update; apt-get install -y indirect'", late=True)
    assert relock(own_apt, **entry) == {"new": (None, "1"), "pushed": ("1", "2")}

    own_apt.only_checks()
    image = own_apt.one("build", NAME)
    assert inside(image["id"], "cat /versions/old") == "1"
    (warning,) = image["warnings"]
    assert ": direct 1 (apt), indirect 1 (apt). List" in warning


@thorough
def test_another_systems_debs_do_not_stay(own_apt, apt):
    apt.add("tool", "1")
    relock(own_apt, name=NAME, apt=["tool"])
    base = own_apt.catalog["bases"]["debian"]
    own_apt.run("sync", f"{base}:12", f"{base}:13")
    apt.add("tool", "2", delete_old=True)
    own_apt.run("bump", "os", "bookworm", "trixie")
    assert '"tool 2 ' in (own_apt.path / "images/catalog.lock.json").read_text()


@thorough
@pytest.mark.usefixtures("near_conda")
def test_deleted_conda_and_pip_releases_stay_until_the_index_changes(quick, later):
    channel, index, other = later(Channel()), later(Index()), later(Index())
    for name in "loose", "exact", "dep", "dropped":
        channel.add(f"c{name}", "1", *["cdep"] * (name == "loose"))
        index.add(f"p{name}", "1", *["pdep"] * (name == "loose"))
    index.add("byurl", "1")
    url = f"byurl @ {index.url}/files/byurl-1-py3-none-any.whl"
    entry = {
        "name": PY,
        "conda_channels": [f"{channel.url}/team"],
        "pip_index": f"{index.url}/simple",
    }
    conda, pip = ["cloose", f"{channel.url}/team::cexact=1"], ["ploose", "pexact==1", url]
    relock(quick, **entry, conda=[*conda, "cdropped"], pip=[*pip, "pdropped"])

    channel.files, channel.records, index.files = {}, {}, {}
    for name in "loose", "exact", "new":
        channel.add(f"c{name}", "2")
        index.add(f"p{name}", "2")
    entry |= {"conda": [*conda, "cnew"], "pip": [*pip, "pnew"]}
    assert relock(quick, **entry) == {
        **dict.fromkeys(["cnew", "pnew"], (None, "2")),
        **dict.fromkeys(["cdropped", "pdropped"], ("1", None)),
    }
    index.add("extra", "1")
    quick.only_checks()
    relock(quick, **entry, run=[f"pip install -i {index.url}/simple extra"])
    image = quick.one("build", PY)
    script = "cat /opt/conda/share/c*.version; python -c 'import byurl, pdep, ploose; print(ploose.VERSION)'"
    assert inside(image["id"], script) == "11121"
    assert [": extra 1 (pip). List" in warning for warning in image["warnings"]] == [True]

    other.add("ploose", "3")
    other.hooks.insert(
        0, ("/nightly/", lambda r: other.list_of(r.path[1:].replace("nightly", "simple")))
    )
    entry |= {"pip": ["ploose"], "pip_index": f"{other.url}/nightly"}
    assert relock(quick, **entry)["ploose"] == ("1", "3")


@thorough
def test_deleted_rpms_stay_while_something_asks_for_them(rocky, dnf):
    name = "t-linux-rockylinux9"
    old = [
        dnf.add("dep"),
        dnf.add("loose", head="Requires: dep"),
        dnf.add("exact"),
        dnf.add("dropped"),
    ]
    relock(rocky, name=name, dnf=["loose", "exact-1", "dropped"])
    for rpm in old:
        rpm.unlink()
    for package in "loose", "exact", "new", "extra":
        dnf.add(package, "2")
    entry = {"name": name, "dnf": ["loose", "exact-1", "new"], "run": ["dnf install -y extra"]}
    assert relock(rocky, **entry) == {"new": (None, "2-1.el9"), "dropped": ("1-1.el9", None)}
    rocky.only_checks()
    image = rocky.one("build", name)
    assert inside(image["id"], "cd /versions; cat dep loose exact new") == "1112"
    assert [": extra 2-1.el9 (dnf). List" in warning for warning in image["warnings"]] == [True]


@thorough
def test_a_virtual_environments_own_pip_is_no_extra(quick):
    relock(quick, name=PY, python_from="distribution")
    quick.only_checks()
    assert not quick.one("build", PY).get("warnings")


@thorough
@pytest.mark.parametrize("command", [["lock"], ["build", "--all"]])
def test_a_toolkit_that_cannot_be_solved_is_explained(quick, command):
    entry = {"name": f"{NAME}-cuda12.4", "cuda": "12.4.99", "toolkit": ["nvcc"]}
    quick.set(images=[entry], pin_packages=command == ["lock"])
    said = quick.run("-q", *command, status=2).stderr
    assert "cuda-libraries-dev" in said and "does not exist" in said and "{" not in said
