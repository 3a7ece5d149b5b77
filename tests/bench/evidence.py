"""find and fits."""

import json
from concurrent.futures import ThreadPoolExecutor

from bench.measure import SlowLink, imgctl, medians, report, versus
from bench.registries import published_catalog
from support.oci import Repository
from support.signing import attached, list_tag
from support.stack import BUILD_SETTINGS, Registry, Workspace, make_bases


def real_evidence(folder, registry):
    """That of an image with a compiler, a Python and CuPy: its list of referrers."""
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
    return attached(repository, digest)


def attach(target, entries):
    """Gives `latest` a digest and a list of referrers that no other image has."""
    digest = target.image("latest")["digest"]
    target.index(list_tag(digest), [{**entry, **target.image(None)} for entry in entries])


def find(folder):
    registry = Registry(folder / "registry")
    link = SlowLink(registry.port)
    entries = real_evidence(folder, registry)
    Repository(f"{registry.host}/cuda").image("12.4.1-devel-ubuntu22.04")
    ws, refs = published_catalog(folder, registry, link, 200)
    places = [ref.replace(link.host, registry.host).removesuffix(":latest") for ref in refs]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda place: attach(Repository(place), entries), places))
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
