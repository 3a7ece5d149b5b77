"""`audit` and `find`, on inventories that are published and dumps in OSV's format."""

import json
import random
import time
import zipfile

import pytest
from packaging.version import Version

from support.cases import rounds
from support.golden import keeps_fields
from support.osv import Osv, osv_scanner, publish_inventory, record
from support.proxy import Answer
from support.servers import Server
from support.stack import sh

NAME, OTHER = "t-linux-bookworm", "u-linux-bookworm"
DEBIAN = ("os", "debian", "12")
DAY = 86400


@pytest.fixture
def osv(paper):
    paper.set(images=[NAME], advisories="osv")
    paper.env["DOCKER_HOST"] = "unix:///no/engine"
    return Osv(paper.path / "osv", "PyPI", "Debian:12")


def found(image):
    return {(each["id"], each["package"]) for each in image["advisories"]}


def test_what_can_be_mended_comes_first_and_what_is_not_known_is_said(paper, osv):
    paper.set(images=[NAME, OTHER, "never-linux-bookworm"])
    libssl = ("deb", "libssl3", "3.0.11-1", "openssl")
    publish_inventory(paper.published(OTHER), DEBIAN, libssl, ("pypi", "Foo_Bar", "2.0"))
    publish_inventory(
        paper.published(NAME),
        DEBIAN,
        libssl,
        ("deb", "bsdutils", "1:2.38-5", "util-linux 2.38-5"),
        ("deb", "linux-libc-dev", "6.1.1-1", "linux"),
        ("pypi", "urllib3", "2.0.6"),
        ("conda", "urllib3", "2.0.6"),
        ("conda", "zlib", "1.3"),
        ("nvidia", "cublas", "12.8"),
    )
    osv.extend(
        [
            record("DEBIAN-CVE-2026-1", "Debian:12", "util-linux"),
            record("DEBIAN-CVE-2026-2", "Debian:12", "openssl", "fixed 3.0.13-1"),
            record("DEBIAN-CVE-2026-3", "Debian:11", "openssl", "fixed 9"),
            record("DEBIAN-CVE-2026-4", "Debian:12", "linux", "fixed 6.1.9-1"),
            record("GONE-1", "PyPI", "urllib3", withdrawn="2026-01-01T00:00:00Z"),
            record("GHSA-a", "PyPI", "urllib3", "fixed 2.0.7", aliases=["CVE-2023-45803"]),
            record("PYSEC-2023-1", "PyPI", "urllib3", "fixed 2.0.7", aliases=["CVE-2023-45803"]),
            record("PYSEC-2023-2", "PyPI", "foo.bar", "last_affected 2"),
        ]
    )
    result = paper.json("audit", status=1)
    keeps_fields("audit", result)
    image, other = result["images"]
    assert [(a["id"], a["package"], a["version"], a["fixed"]) for a in image["advisories"]] == [
        ("DEBIAN-CVE-2026-2", "libssl3", "3.0.11-1", "3.0.13-1"),
        ("GHSA-a", "urllib3", "2.0.6", "2.0.7"),
        ("PYSEC-2023-1", "urllib3", "2.0.6", "2.0.7"),
        ("DEBIAN-CVE-2026-1", "bsdutils", "1:2.38-5", None),
    ]
    assert [gap["packages"] for gap in image["not_covered"]] == [["zlib"], ["cublas"]]
    assert ("PYSEC-2023-2", "Foo_Bar") in found(other) and other["not_covered"] == []
    assert (image["kernel_headers"], result["unpublished"]) == (1, ["never-linux-bookworm"])
    said = paper.run("audit", status=1).stdout
    order = ["Can be mended", "CVE-2023-45803", f"{NAME}, {OTHER}", "No fix yet", "Not covered"]
    assert sorted(order, key=said.index) == order and said.count("CVE-2023-45803") == 1
    assert "CVE-2026-4" not in said and "clean" not in said

    def holders(query):
        return sorted({(i["name"], i["package"]) for i in paper.json("find", query)["images"]})

    assert holders("CVE-2023-45803") == holders("urllib3>=2,<2.0.7") == [(NAME, "urllib3")]
    assert holders("openssl<3.0.13") == [(NAME, "libssl3"), (OTHER, "libssl3")]
    assert holders("urllib3>2.0.6") == []
    assert "CVE-1999-0001" in paper.run("find", "CVE-1999-0001", status=(2, 3)).stderr

    until = time.strftime("%Y-%m-%d", time.gmtime(time.time() + 2 * DAY))
    why = {"reason": "not reachable", "until": until}
    paper.set(accept={"CVE-2023-45803": why, "DEBIAN-CVE-2026-2": why})
    assert f"until {until}: not reachable" in paper.run("audit").stdout
    paper.shift_clock(3 * DAY)
    assert f"was accepted until {until}" in paper.run("audit", status=1).stdout
    paper.set(accept={"CVE-2023-45803": {"until": until}})
    assert "reason" in paper.run("audit", status=2).stderr


def test_a_database_that_is_missing_or_old_is_said(paper, osv):
    publish_inventory(paper.published(NAME), DEBIAN, ("deb", "a", "1"), ("pypi", "b", "1"))
    assert paper.run("-q", "audit").stderr == ""
    paper.shift_clock(9 * DAY)
    assert "PyPI/all.zip is 9" in paper.run("audit").stderr
    osv.dump("Debian").unlink()
    (gap,) = paper.one("audit")["not_covered"]
    assert gap["packages"] == ["a"] and "Debian/all.zip is missing" in gap["reason"]
    Osv(osv.folder, "Debian:11")
    assert "no advisory for Debian 12" in paper.one("audit")["not_covered"][0]["reason"]
    paper.set(advisories="elsewhere")
    assert "elsewhere" in paper.run("audit", status=(2, 3)).stderr


def test_a_dump_on_a_server_is_read_once_and_a_bad_one_is_refused(paper, osv, later):
    server = later(Server())
    server.list_of = lambda _: None
    osv.add("PYSEC-1", "PyPI", "b", "fixed 2")
    whole = osv.dump("PyPI").read_bytes()
    server.hooks.insert(
        0, ("PyPI", lambda _: Answer(body=served, headers={"ETag": str(hash(served))}))
    )
    paper.set(advisories=f"{server.url}/osv")
    publish_inventory(paper.published(NAME), ("pypi", "b", "1"))
    served = whole
    assert found(paper.one("audit", status=1)) == {("PYSEC-1", "b")}
    (index,) = (paper.home / ".cache/imgctl/advisories-v1").iterdir()
    written = index.stat().st_mtime_ns
    assert found(paper.one("audit", status=1)) and index.stat().st_mtime_ns == written

    def zip_of(*records):
        with zipfile.ZipFile(paper.home / "zip", "w", zipfile.ZIP_DEFLATED) as dump:
            for number, text in enumerate(records):
                dump.writestr(f"{number}.json", text)
        return (paper.home / "zip").read_bytes()

    for served, cause in [  # noqa: B007
        (whole[:-10], "cut short"),
        (whole[: whole.rindex(b"PK\3\4")], "cut short"),
        (b"", "cut short"),
        (b"<html>Sign in</html>", "no zip"),
        (zip_of(" " * 33_600_000), "32 MB"),
        (zip_of(*[json.dumps(record("A", "PyPI", "a")) + " " * 25_000_000] * 2), "200 times"),
        (zip_of('{"id": "A", '), "0.json"),
    ]:
        said = paper.run("audit", status=2).stderr
        assert "/osv/PyPI/all.zip is refused" in said and cause in said
    index.write_bytes(index.read_bytes()[:5000])
    served = whole
    assert found(paper.one("audit", status=1)) == {("PYSEC-1", "b")}


def test_the_releases_and_sources_of_other_systems(paper, osv):
    paper.set(images=[NAME, OTHER])
    rocky = ("rpm", "openssl-libs", "1:3.0.7-24.el9", "openssl 3.0.7-24.el9")
    publish_inventory(paper.published(NAME), ("os", "rocky", "9.4"), rocky)
    publish_inventory(paper.published(OTHER), ("os", "ubuntu", "22.04"), ("deb", "a", "1-1"))
    osv.extend(
        [
            record("RLSA-1", "Rocky Linux:9", "openssl", "fixed 1:3.0.7-25.el9"),
            record("RLSA-2", "Rocky Linux:9", "openssl", "fixed 1:3.0.7-9.el9"),
            record("RLSA-3", "Rocky Linux:8", "openssl", "fixed 1:4"),
            record("USN-1", "Ubuntu:22.04:LTS", "a", "fixed 1-1ubuntu1"),
            record("USN-2", "Ubuntu:Pro:22.04:LTS", "a", "fixed 1-1ubuntu1+esm1"),
            record("USN-3", "Ubuntu:24.04:LTS", "a", "fixed 2"),
        ]
    )
    results = paper.by_name("advisories", "audit", status=1)
    assert {name: [(a["id"], a["state"]) for a in each] for name, each in results.items()} == {
        NAME: [("RLSA-1", "mendable")],
        OTHER: [("USN-1", "mendable"), ("USN-2", "unfixed")],
    }


def test_a_fix_counts_only_where_it_can_be_installed(paper, osv):
    paper.set(images=[NAME, OTHER])
    vendored = "/opt/conda/lib/python3.11/site-packages/setuptools/_vendor"
    publish_inventory(
        paper.published(NAME),
        ("os", "rocky", "9.4"),
        ("rpm", "nodejs", "1:18.1-1.module+el9.4.0+1+ab"),
        ("pypi", "wheel", "0.1", None, vendored),
        ("pypi", "touching", "2.5"),
    )
    publish_inventory(paper.published(OTHER), ("os", "ubuntu", "22.04"), ("deb", "a", "1-2"))
    both = record("USN-1", "Ubuntu:22.04:LTS", "a", "fixed 1-2")
    both["affected"] += record("", "Ubuntu:Pro:22.04:LTS", "a", "fixed 1-2+esm1")["affected"]
    events = ["introduced 2", "fixed 3", "introduced 1", "fixed 2"]
    osv.extend(
        [
            both,
            record("RLSA-18", "Rocky Linux:9", "nodejs", "fixed 1:18.2-1.module+el9.4.0+2+cd"),
            record("RLSA-20", "Rocky Linux:9", "nodejs", "fixed 1:20.2-1.module+el9.4.0+3+ef"),
            record("PYSEC-1", "PyPI", "wheel", "fixed 0.2"),
            record("PYSEC-2", "PyPI", "touching", *events),
        ]
    )
    results = paper.by_name("advisories", "audit", status=1)
    assert {name: {a["id"]: a["state"] for a in each} for name, each in results.items()} == {
        NAME: {"RLSA-18": "mendable", "PYSEC-2": "mendable", "PYSEC-1": "unfixed"},
        OTHER: {},
    }
    assert "only a newer setuptools can replace" in paper.run("audit", status=1).stdout


def words(chance, pieces, most):
    return "".join(chance.choice(pieces) for _ in range(chance.randint(0, most)))


def system_version(chance, signs):
    pieces = ["0", "1", "2", "10", "01", "a", "b", "Z", "rc", "12345678901234567890", *signs]
    epoch = chance.choice(["", "", "", "0:", "1:", "10:"])
    return f"{epoch}{chance.choice('12')}{words(chance, pieces, 3)}-1{words(chance, pieces, 2)}"


def python_version(chance, local=("", "", "", "+cu12", "+1", "+cu12.2")):
    parts = [
        ["", "", "", "", "1!"],
        ["1", "1", "2", "10"],
        ["", ".0", ".0.0", ".1", ".01", ".10"],
        ["", "", "a1", "b0", "rc1", "RC2", ".alpha", "-c1"],
        ["", "", ".post0", ".post1", "-1", "rev2"],
        ["", "", ".dev0", ".dev1", "dev"],
        local,
    ]
    return "".join(map(chance.choice, parts))


def older_to_dpkg(pairs):
    script = 'while read -r a b; do dpkg --compare-versions "$a" lt "$b"; echo $?; done'
    lines = "".join(f"{a} {b}\n" for a, b in pairs)
    return [status == "0" for status in sh("sh", "-c", script, input=lines).split()]


def older_to_rpm(pairs):
    script = """for line in io.lines() do local a, b = line:match("(.*) (.*)")
        io.write(tostring(rpm.ver(a) < rpm.ver(b)), " ") end"""
    lines = "".join(f"{a} {b}\n" for a, b in pairs)
    return [w == "true" for w in sh("rpm", "--eval", f"%{{lua:{script}}}", input=lines).split()]


ORDERS = {
    "deb": ("Debian:12", DEBIAN, lambda c: system_version(c, ".+~"), older_to_dpkg),
    "rpm": (
        "AlmaLinux:9",
        ("os", "almalinux", "9"),
        lambda c: system_version(c, ".+~^_"),
        older_to_rpm,
    ),
    "pypi": ("PyPI", DEBIAN, python_version, lambda all: [Version(a) < Version(b) for a, b in all]),
}


@pytest.mark.parametrize("count", [2000, *rounds(20000)])
@pytest.mark.parametrize("kind", ORDERS)
def test_versions_are_ordered_as_by_their_own_installer(paper, osv, kind, count):
    ecosystem, system, make, oracle = ORDERS[kind]
    chance = random.Random(count)
    pairs = [(make(chance), make(chance)) for _ in range(count)]
    osv.extend(record(f"A-{n}", ecosystem, f"p{n}", f"fixed {b}") for n, (_, b) in enumerate(pairs))
    packages = [(kind, f"p{n}", a) for n, (a, _) in enumerate(pairs)]
    publish_inventory(paper.published(NAME), system, *packages)
    ours = {name for _, name in found(paper.one("audit", status=1))}
    theirs = oracle(pairs)
    assert count / 3 < sum(theirs) < count * 2 / 3
    assert [
        p for n, (p, old) in enumerate(zip(pairs, theirs, strict=True)) if old != (f"p{n}" in ours)
    ] == []


def test_osv_scanner_finds_the_same_for_pypi(paper, osv):
    chance = random.Random(1)

    def some(count):
        """As PyPI writes them, and each once."""
        made = {Version(python_version(chance, [""])): 0 for _ in range(count)}
        return list(map(str, sorted(made)))

    def random_record(number):
        ends = [chance.choice(["fixed", "last_affected"])] * 3
        kinds = [kind for end in ends for kind in ("introduced", end)]
        events = [f"{k} {v}" for k, v in zip(kinds, some(chance.randint(1, 6)), strict=False)]
        listed = some(2) if number % 3 == 0 else None
        gone = {"withdrawn": "2026-01-01T00:00:00Z"} if number % 20 == 0 else {}
        return record(
            f"PYSEC-2026-{number}", "PyPI", f"p-{number % 100}", *events, versions=listed, **gone
        )

    osv.extend(map(random_record, range(1000)))
    packages = [("pypi", f"p-{number}", some(1)[0]) for number in range(100)]
    document = publish_inventory(paper.published(NAME), *packages)
    ours = found(paper.one("audit", status=1))
    assert ours == osv_scanner(osv, document) and 200 < len(ours) < 800
