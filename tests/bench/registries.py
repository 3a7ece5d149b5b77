"""plan, packages, scale and sync."""

import hashlib
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

from bench.measure import SlowLink, imgctl, medians, report, timed, versus
from support.oci import Repository
from support.servers import Index
from support.stack import BUILD_SETTINGS, ROOT, Registry, Workspace, make_bases, sh, unique


def published_catalog(folder, registry, link, count):
    """A locked catalog whose every image is in the registry as passed."""
    ws = Workspace(
        folder / str(count),
        registry=f"{link.host}/ci",
        gpu="off",
        bases={
            "cuda": f"{link.host}/cuda",
            "micromamba": f"{link.host}/cuda:12.4.1-devel-ubuntu22.04",
        },
        images=[
            {
                "name": "p{p}-linux-jammy-cuda12.4-cudnn9-py{py}-gcc11",
                "matrix": {"p": list(range(count // 4)), "py": ["3.9", "3.10", "3.11", "3.12"]},
            }
        ],
    )
    ws.run("lock")
    return ws, pose_as_published(ws, registry, link)


def evidence_tags(build):
    """Those that show a plan that the build has its evidence."""
    hashed = hashlib.sha256(json.dumps(build).encode()).hexdigest()
    kinds = "inventory", "verdict", "provenance"
    return [f"sha256-{hashed}", *(f"sha256-{hashed}.{k}_{hashed[:12]}_{'0' * 12}" for k in kinds)]


def pose_as_published(ws, registry, link, day=1):
    """As if on that day of a month. Gives the reference of each image's `latest`."""
    first = ws.json("plan")["images"]
    # Tens of thousands of uploads would take long, so the tags are laid into the registry's folder.
    repositories = registry.folder / "docker/registry/v2/repositories"
    for image in first:
        target = repositories / "ci" / image["name"]
        shutil.copytree(repositories / "cuda", target, dirs_exist_ok=True)
        build = f"{image['key']}-202601{day:02}T000000Z-1"
        for tag in (
            "latest",
            image["key"],
            f"build-{build}",
            f"pass-{build}-{image['checks_hash']}",
            f"promo-{build}",
            *evidence_tags(build),
        ):
            shutil.copytree(
                target / "_manifests/tags/12.4.1-devel-ubuntu22.04",
                target / "_manifests/tags" / tag,
                dirs_exist_ok=True,
            )
    ws.env["DOCKER_HOST"] = "unix:///no/engine"
    return [f"{link.host}/ci/{image['name']}:latest" for image in first]


def plan(folder):
    registry = Registry(folder / "registry")
    link = SlowLink(registry.port)
    Repository(f"{registry.host}/cuda").image("12.4.1-devel-ubuntu22.04")
    small, refs = published_catalog(folder, registry, link, 200)
    large, _ = published_catalog(folder, registry, link, 2000)
    link.requests.clear()
    assert {image["action"] for image in json.loads(imgctl(small, "plan").output)["images"]} == {
        "none"
    }
    report(
        "manifest GETs",
        link.count("GET .*/manifests/"),
        "<= 0",
        f"[{link.count()} requests, no engine]",
    )
    ours, crane, more = medians(
        3,
        lambda: imgctl(small, "plan"),
        lambda: timed("xargs", "-P16", "-n1", "crane", "digest", input="\n".join(refs)),
        lambda: imgctl(large, "plan"),
    )
    report(
        "200 images, times as fast as crane digest",
        crane.seconds / ours.seconds,
        ">= 3",
        versus(ours, crane),
    )
    report("2,000 images over 200, time", more.seconds / ours.seconds, "<= 12", versus(more, ours))
    report(
        "2,000 images over 200, memory",
        more.megabytes / ours.megabytes,
        "<= 12",
        f"[{more.megabytes:.0f} MB against {ours.megabytes:.0f} MB]",
    )
    registry.stop()


def set_images_apart(ws):
    """Gives each image packages that no other has, as if each had been updated on another day."""
    path = ws.path / "images/catalog.lock.json"
    lock = json.loads(path.read_text())
    shared, lock["package_sets"] = lock["package_sets"], {}
    for number, image in enumerate(lock["images"].values()):
        for step, name in image["package_sets"].items():
            own = json.dumps(shared[name]).replace(" sha256:", f".{number} sha256:")
            image["package_sets"][step] = f"{name}#{number}"
            lock["package_sets"][f"{name}#{number}"] = json.loads(own)
    path.write_text(json.dumps(lock, indent=2))


def packages(folder):
    registry = Registry(folder / "registry")
    link, index = SlowLink(registry.port), Index()
    Repository(f"{registry.host}/cuda").image("12.4.1-devel-ubuntu22.04")
    index.add("app", "1.0")
    entry = {
        "name": "p{p}-linux-bookworm-py{py}",
        "matrix": {"p": list(range(100)), "py": ["3.11", "3.12"]},
        "apt": ["jq", "libopenblas-dev"],
        "conda": ["numpy"],
        "requirements": "requirements.txt",
        "pip_index": f"{index.url}/simple",
    }
    ws = Workspace(folder, registry=f"{link.host}/ci", bases=make_bases(), build=BUILD_SETTINGS)
    ws.write("requirements.txt", "app\n")
    ws.set(images=[entry], pin_packages=True)
    cost = imgctl(ws, "lock")
    report(
        "times that pip solved for 200 images with 2 Pythons",
        len(index.seen("/simple/app/")),
        "<= 2",
        f"[{cost.seconds:.0f} s]",
    )

    for day, what in enumerate(["share their packages", "have packages of their own"], 1):
        refs = "\n".join(pose_as_published(ws, registry, link, day))
        assert set(ws.by_name("action", "plan").values()) == {"none"}
        ours, crane = medians(
            7,
            lambda: imgctl(ws, "plan"),
            lambda refs=refs: timed("xargs", "-P16", "-n1", "crane", "digest", input=refs),
        )
        pins = (ws.path / "images/catalog.lock.json").read_text().count(" sha256:")
        report(
            f"200 images that {what}, times as fast as crane digest",
            crane.seconds / ours.seconds,
            ">= 4",
            f"{versus(ours, crane)} [{pins} pins]",
        )
        set_images_apart(ws)
    registry.stop()


def build_peer(folder):
    """imgctl as it is at the git revision that IMGCTL_PEER names."""
    folder.mkdir()
    revision = os.environ.get("IMGCTL_PEER", "219d289")
    sh("git", "-C", ROOT, "archive", "-o", folder / "source.tar", revision)
    sh("tar", "-xf", "source.tar", cwd=folder)
    sh("cmake", "-B", "build", cwd=folder)
    sh("cmake", "--build", "build", "--target", "imgctl", "-j", os.cpu_count(), cwd=folder)
    return folder / "build"


def scale(folder):
    peer, registry = build_peer(folder / "peer"), Registry(folder / "registry")
    Repository(f"{registry.host}/cuda").image("12.4.1-devel-ubuntu22.04")
    ws, _ = published_catalog(folder, registry, registry, 10000)
    for case in "published", "with no registry":
        ours, theirs = medians(
            3, lambda: imgctl(ws, "plan"), lambda: imgctl(ws, "plan", build=peer)
        )
        assert ours.output == theirs.output
        report(
            f"10,000 images, {case}, CPU time over the peer's",
            ours.cpu / theirs.cpu,
            "<= 0.333",
            f"[{ours.cpu:.1f} s against {theirs.cpu:.1f} s]",
        )
        report(
            f"10,000 images, {case}, memory over the peer's",
            ours.megabytes / theirs.megabytes,
            "<= 0.5",
            f"[{ours.megabytes:.0f} MB against {theirs.megabytes:.0f} MB]",
        )
        ws.set(registry="")
    registry.stop()


def fill(repository, count):
    """Each tag has a base, one of four toolchains and a small layer of its own: 18 MB for 48."""
    base, toolchains = os.urandom(4 << 20), [os.urandom(2 << 20) for _ in range(4)]
    repository.image("v0", [base, *toolchains])
    with ThreadPoolExecutor(4) as pool:
        list(
            pool.map(
                lambda n: repository.image(
                    f"v{n}", [base, toolchains[n % 4], os.urandom(128 << 10)]
                ),
                range(count),
            )
        )
    return repository


def sync(folder):
    ws, near, far = Workspace(folder), Registry(folder / "near"), Registry(folder / "far")
    source, target = SlowLink(near.port), SlowLink(far.port)
    few, many = (
        f"{source.host}/{fill(Repository(f'{near.host}/r{count}'), count).path}"
        for count in (48, 480)
    )

    def empty(host=target.host):
        shutil.rmtree(far.folder / "docker", ignore_errors=True)
        os.sync()  # Or one run's writes would be flushed during the next.
        return f"{host}/{unique()}"

    def crane_copy(place):
        return timed("crane", "copy", "--all-tags", "-j", "64", few, place)

    ours, crane = medians(9, lambda: imgctl(ws, "sync", few, empty()), lambda: crane_copy(empty()))
    report(
        "48 tags, cold, times as fast as crane",
        crane.seconds / ours.seconds,
        ">= 1.2",
        versus(ours, crane),
    )
    skopeo = timed(
        *"skopeo --insecure-policy sync --all --src docker --dest docker --src-tls-verify=false --dest-tls-verify=false".split(),
        few,
        empty(),
    )
    report(
        "48 tags, cold, times as fast as skopeo",
        skopeo.seconds / ours.seconds,
        ">= 10",
        versus(ours, skopeo),
    )
    (more,) = medians(3, lambda: imgctl(ws, "sync", many, empty()))
    report("480 tags over 48, time", more.seconds / ours.seconds, "<= 12", versus(more, ours))
    imgctl(ws, "sync", few, place := empty())
    source.requests.clear(), target.requests.clear()
    imgctl(ws, "sync", few, place)
    report(
        "unchanged, manifest GETs",
        source.count("GET .*/manifests/") + target.count("GET .*/manifests/"),
        "<= 0",
    )
    ours, crane = medians(7, lambda: imgctl(ws, "sync", few, place), lambda: crane_copy(place))
    report(
        "unchanged, time over crane's", ours.seconds / crane.seconds, "<= 1", versus(ours, crane)
    )

    # crane compresses a layer that is not gzip already, so this one is, in stored blocks.
    script = "import gzip,os,sys\nwith gzip.open(sys.argv[1],'wb',0) as f:\n for _ in range(2000): f.write(os.urandom(10**6))"
    sh("/usr/bin/python3", "-c", script, folder / "layer.gz")
    sh("crane", "append", "-f", folder / "layer.gz", "-t", big := f"{near.host}/big:1")
    ours, crane = medians(
        5,
        lambda: imgctl(ws, "sync", big, empty(far.host)),
        lambda: timed("crane", "copy", big, empty(far.host) + ":1"),
    )
    report(
        "a 2 GB layer, time over crane's", ours.seconds / crane.seconds, "<= 1", versus(ours, crane)
    )
    report("a 2 GB layer, MB resident", ours.megabytes, "<= 40")
    near.stop(), far.stop()
