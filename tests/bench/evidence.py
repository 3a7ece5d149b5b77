"""find, fits and audit."""

import json
import random
import shutil
from concurrent.futures import ThreadPoolExecutor

from bench.measure import SlowLink, imgctl, medians, report, versus
from bench.registries import published_catalog
from support.oci import Repository
from support.osv import Osv, record
from support.signing import attached, content, list_tag
from support.stack import BUILD_SETTINGS, Registry, Workspace, make_bases


def real_evidence(folder, registry):
    """That of an image with a compiler, a Python and CuPy: its list of referrers, and its inventory."""
    name = "ci-linux-bookworm-py3.11"
    ws = Workspace(
        folder / "real", registry=registry.host, bases=make_bases(), build=BUILD_SETTINGS
    )
    ws.set(
        images=[
            {
                "name": name,
                "conda": ["numpy", "scipy", "pandas", "matplotlib"],
                "pip": ["cupy-cuda12x[ctk]"],
            }
        ]
    )
    digest, repository = (
        ws.one("build", "--push", name)["digest"],
        Repository(f"{registry.host}/{name}"),
    )
    entries = attached(repository, digest)
    (inventory,) = (e for e in entries if e["annotations"]["imgctl.evidence"] == "inventory")
    return entries, json.loads(content(repository, inventory))


def attach(target, entries):
    """Gives `latest` a digest and a list of referrers that no other image has."""
    digest = target.image("latest")["digest"]
    target.index(list_tag(digest), [{**entry, **target.image(None)} for entry in entries])


def with_evidence(folder, registry, link, entries):
    """A workspace with 200 published images."""
    Repository(f"{registry.host}/cuda").image("12.4.1-devel-ubuntu22.04")
    ws, refs = published_catalog(folder, registry, link, 200)
    places = [ref.replace(link.host, registry.host).removesuffix(":latest") for ref in refs]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda place: attach(Repository(place), entries), places))
    return ws


def find(folder):
    registry = Registry(folder / "registry")
    link = SlowLink(registry.port)
    entries, _ = real_evidence(folder, registry)
    ws = with_evidence(folder, registry, link, entries)
    size = f"{len(json.dumps(entries)) // 1000} kB of referrers each"

    asked = ["fits", "--arch=sm_90", "--driver=570"]
    for what, host in [("40 ms a request", link.host), ("no delay", registry.host)]:
        ws.set(registry=f"{host}/ci")
        ours, plan = medians(7, lambda: imgctl(ws, "find", "openssl"), lambda: imgctl(ws, "plan"))
        result = json.loads(ours.output)
        assert result["searched"] == len({image["name"] for image in result["images"]}) == 200
        detail = f"{versus(ours, plan)} [{size}; {ours.cpu:.2f} s of CPU, {ours.megabytes:.0f} MB]"
        report(f"find over plan, {what}", ours.seconds / plan.seconds, "<= 3", detail)
        ours, plan = medians(7, lambda: imgctl(ws, *asked), lambda: imgctl(ws, "plan"))
        images = json.loads(ours.output)["images"]
        assert (
            sum(i["machines"][0]["fits"] and i["needs"]["driver"] is not None for i in images)
            == 200
        )
        detail = f"{versus(ours, plan)} [{ours.cpu:.2f} s of CPU, {ours.megabytes:.0f} MB]"
        report(f"fits over plan, {what}", ours.seconds / plan.seconds, "<= 3", detail)
    registry.stop()


def make_records(inventory, count):
    """A tenth are about the image's own packages, and one in twenty of those affects it."""
    own, chance = set(), random.Random(1)
    for each in inventory["components"]:
        facts = {fact["name"]: fact["value"] for fact in each["properties"]}
        if each["purl"].startswith("pkg:deb/"):
            own.add(("Debian:12", facts["aquasecurity:trivy:SrcName"]))
        elif each["purl"].startswith("pkg:pypi/"):
            own.add(("PyPI", each["name"]))
    own = sorted(own)
    for number in range(count):
        other = (chance.choice(["PyPI", "Debian:12"]), f"other-{chance.randrange(count // 5)}")
        ecosystem, name = other if number % 10 else chance.choice(own)
        newest = "9999" if ecosystem == "PyPI" else "9:1"
        fixed = newest if number % 200 == 0 else f"0.0.0.{number}"
        about = {"aliases": [f"CVE-2026-{number}"], "details": "Words. " * 100}
        yield record(f"BENCH-{number}", ecosystem, name, f"fixed {fixed}", **about)


def audit(folder):
    registry = Registry(folder / "registry")
    link = SlowLink(registry.port)
    entries, inventory = real_evidence(folder, registry)
    ws = with_evidence(folder, registry, link, entries)
    ws.env["XDG_CACHE_HOME"] = str(folder / "cache")

    def ours():
        return imgctl(ws, "audit", status=1)

    def first():
        shutil.rmtree(folder / "cache", ignore_errors=True)
        return ours()

    costs = []
    for count in (50_000, 500_000):
        Osv(ws.path / str(count)).extend(make_records(inventory, count))
        ws.set(advisories=str(count), registry=f"{registry.host}/ci")
        costs.append(medians(3, first, ours))
        result = json.loads(costs[-1][1].output)
        assert len(result["images"]) == 200 and len(result["advisories"]) > count // 250
    for what, few, many in zip(["first run", "later runs"], *costs, strict=True):
        detail = f"{versus(many, few)} [{many.megabytes:.0f} MB against {few.megabytes:.0f} MB]"
        report(f"ten times the advisories, {what}", many.seconds / few.seconds, "<= 12", detail)

    ws.set(advisories="50000")
    ours()
    for what, host in [("40 ms a request", link.host), ("no delay", registry.host)]:
        ws.set(registry=f"{host}/ci")
        cost, plan = medians(7, ours, lambda: imgctl(ws, "plan"))
        report(f"audit over plan, {what}", cost.seconds / plan.seconds, "<= 5", versus(cost, plan))
    report("MB at the most, for 50,000", max(each.megabytes for each in costs[0]), "<= 200")
    registry.stop()
