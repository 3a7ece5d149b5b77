"""How the cost of gc, of an idle night and of a context grows with the work."""

import json
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

from bench.daemon import megabytes
from bench.measure import imgctl, report
from support.crowded import Crowded
from support.daemon import Daemon
from support.oci import Repository
from support.proxy import Proxy
from support.stack import BUILD_SETTINGS, REGISTRY, Workspace, make_bases, unique, until

NAME = "b-linux-bookworm"


def on_paper(folder, **settings):
    (base := Repository(f"{REGISTRY}/{unique()}/debian")).image("12")
    return Workspace(
        folder / unique(), bases={"debian": base.name, "micromamba": f"{base}:12"}, **settings
    )


def gc_of_many(folder, tags):
    """Gives the seconds of CPU and the megabytes."""
    crowded = Crowded(tags // 3)
    cost = imgctl(on_paper(folder, images=[NAME], registry=f"{crowded.host}/ci"), "gc", "--apply")
    crowded.stop()
    assert len(crowded.tags) == 30
    return cost.cpu, crowded.bytes / 1e6


def gc(folder):
    front, published = Proxy(REGISTRY), Repository(f"{REGISTRY}/{unique()}/{NAME}")
    for number in range(300):
        published.build(f"{number:016x}", f"20200101T000000Z-{number:06}", "aa")
    tags = len(published.tags())
    ws = on_paper(folder, images=[NAME], registry=front.before(published).rsplit("/", 1)[0])
    imgctl(ws, "gc", "--apply")
    assert len(published.tags()) == 30
    report(f"gc --apply on {tags} tags, requests a tag", len(front.requests) / tags, "<= 5")

    few, many = (gc_of_many(folder, tags) for tags in (2000, 20000))
    for what, unit, less, more in zip(("CPU", "bytes"), ("s", "MB"), few, many, strict=True):
        detail = f"[{more:.1f} {unit} against {less:.1f} {unit}]"
        report(f"gc --apply on 20,000 tags over 2,000, {what}", more / less, "<= 12", detail)


def listed_in_a_night(folder, images):
    front, shared, sizes = Proxy(REGISTRY), Repository(f"{REGISTRY}/{unique()}/all"), []
    names = [f"p{number}-linux-bookworm" for number in range(images)]
    ws = on_paper(folder, images=names, repository=front.before(shared))

    def publish(plan):
        shared.build(
            plan["key"], "20200101T000000Z-1", plan["checks_hash"], True, f"{plan['name']}-"
        )

    def weigh(request):
        answer = request.forward()
        sizes.append(len(answer.whole()) + len(request.path) + len(str(answer.headers)))
        return answer

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(publish, ws.json("plan")["images"]))
    front.on("", weigh)
    assert json.loads(imgctl(ws, "nightly").output)["counts"]["unchanged"] == images
    return sum(sizes) / 1e6


def night(folder):
    few, many = (listed_in_a_night(folder, images) for images in (200, 600))
    report(
        "an idle night's bytes, 600 images over 200",
        many / few,
        "<= 3.5",
        f"[{many:.2f} MB against {few:.2f} MB]",
    )

    front = Proxy(REGISTRY)
    names = [f"p{number}-linux-bookworm" for number in range(10000)]
    daemon = Daemon(on_paper(folder, images=names, repository=f"{front.host}/{unique()}"))
    daemon.submit("nightly")
    until(lambda: len(front.requests) > 1000)
    start = time.monotonic()
    daemon.process.send_signal(signal.SIGTERM)
    daemon.process.wait()
    report("SIGTERM in a night of 10,000 images, seconds", time.monotonic() - start, "<= 5")


def context(folder):
    ws = Workspace(
        folder,
        bases=make_bases(),
        build=BUILD_SETTINGS,
        images=[{"name": NAME, "dockerfile": "ctx/Dockerfile"}],
    )
    ws.write("ctx/Dockerfile", "ARG BASE_IMAGE\nFROM ${BASE_IMAGE}\nCOPY Dockerfile /\n")
    with ws.write("ctx/large", "").open("wb") as file:
        for _ in range(1024):
            file.write(os.urandom(1 << 20))
    alone, daemon = imgctl(ws, "build", NAME), Daemon(ws)
    assert json.loads(imgctl(ws, "build", NAME).output)["job"]
    peak = megabytes(daemon.process.pid, "VmHWM")
    daemon.stop()
    report(
        "imgd with a 1 GB context, MB at its peak",
        peak,
        "<= 60",
        f"[imgctl alone {alone.megabytes:.0f} MB]",
    )
