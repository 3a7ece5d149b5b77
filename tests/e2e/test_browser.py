"""The status pages in Chromium, with a made-up history of 200 images and 21 nights.

With IMGCTL_SCREENSHOTS=FOLDER the pictures are kept. overview-desktop.png is docs/status-page.png."""

import os
import random
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from itertools import product
from pathlib import Path

import pytest

from support.oci import Repository
from support.pages import Site, machine, outcome
from support.stack import REGISTRY, Workspace, unique, until

pytestmark = pytest.mark.slow

DESKTOP, PHONE = (1280, 800, False), (390, 844, True)
NAMES = [
    f"{project}-linux-{system}-cuda{cuda}-cudnn9-py3.{python}-gcc{gcc}"
    for project, (system, gcc), cuda, python in product(
        ["pytorch", "vision", "audio", "inference", "kernels"],
        [("jammy", 11), ("noble", 13)],
        ["12.6", "12.8", "12.9", "13.0"],
        range(10, 15),
    )
]
BROKEN, STOPPED, HELD, WAITING = NAMES[17:19], NAMES[131], NAMES[46], NAMES[199]
CAUSE = "the check 'cudnn' failed: libcudnn_ops.so.9 is missing"
FLEET = {"t4": "sm_75", "a100": "sm_80", "l40s": "sm_89", "h100": "sm_90"}


def on_machines(name, age):
    machines = {each: machine(each, proven=True) for each in FLEET}
    machines["t4"] = machine("t4", gate=False)
    if name == WAITING and age == 0:
        machines["h100"] = machine("h100", reason="no answer within 1h")
    if name in BROKEN and age < 2:
        machines["a100"] = machine("a100", failed=True, reason=CAUSE)
    needs = {"driver": "525.60.13", "full_driver": "560.28.03", "archs": list(FLEET.values())}
    needs["contents"] = [{"name": "CUDA", "version": "12.6"}, {"name": "cuDNN", "version": "9.5.1"}]
    return {"machines": list(machines.values()), "needs": needs}


def make_outcome(name, age, chance):
    work = {"took": chance.randint(200, 500), "size": chance.randint(8000, 8400) * 10**6}
    if name in BROKEN and age < 2 or age == 12 and "cuda12.8" in name:
        return outcome(name, "build", 1, error=CAUSE, reproduce=f"imgctl shell {name} --only cudnn")
    if name == STOPPED and age == 0:
        return outcome(name, "build", 3, error="the engine's disk has less than 5.0 GiB free")
    if name == HELD and age < 3:
        return {**outcome(name, held="0" * 16), "verdict": None}
    if name == WAITING and age == 0:
        return outcome(name, "build", candidate=True, ref=f"r.example/{name}@sha256:{'0' * 64}")
    return (
        outcome(name, "build", **work) if (age + NAMES.index(name) // 3) % 7 == 3 else outcome(name)
    )


def publish(place, name, last_night):
    built = last_night - timedelta(days=(3 - NAMES.index(name) // 3) % 7, minutes=-1)
    stamp, repository = f"{built:%Y%m%dT%H%M%SZ}-1", Repository(f"{place}/{name}")
    if name in [*BROKEN, STOPPED, WAITING]:
        stamp = (
            f"{built - timedelta(days=7 * (last_night - built < timedelta(2))):%Y%m%dT%H%M%SZ}-1"
        )
    repository.build("a" * 16, stamp, "c" * 8, promoted=True)
    if name == HELD:
        bad = repository.build("a" * 16, f"{stamp}1", "c" * 8)
        repository.retag(bad, f"hold-{'a' * 16}-{stamp}1")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    place, chance = f"{REGISTRY}/{unique()}", random.Random(1)
    ws = Workspace(tmp_path_factory.mktemp("site"), registry=place, images=NAMES)
    ws.set(nightly={"schedule": "0 3 * * *"})
    ws.set(fleet=[{"name": name, "arch": arch} for name, arch in FLEET.items()])
    ws.set(sync=[{"name": "europe", "from": "catalog", "to": f"{place}/eu"}])
    last_night = (datetime.now(UTC) - timedelta(hours=4)).replace(hour=3, minute=0, second=0)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: publish(place, name, last_night), NAMES))
    site = Site(ws)
    for age in reversed(range(23)):
        when = last_night - timedelta(days=age)
        outcomes = [make_outcome(name, age, chance) | on_machines(name, age) for name in NAMES]
        site.record(when.isoformat(), outcomes)
    yield site
    site.stop()


@pytest.fixture(scope="module")
def chromium():
    from selenium import webdriver
    from selenium.webdriver.chrome.service import Service

    options = webdriver.ChromeOptions()
    for flag in "--headless --no-sandbox --disable-background-networking --no-proxy-server".split():
        options.add_argument(flag)
    driver = webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options)
    yield driver
    driver.quit()


@pytest.fixture
def visit(chromium, site):
    def go(path, device=DESKTOP, scheme="light"):
        width, height, mobile = device
        metrics = {"width": width, "height": height, "mobile": mobile, "deviceScaleFactor": 1}
        chromium.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        chromium.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        chromium.get(site.url + path)
        return lambda script: chromium.execute_script(f"return {script}")

    return go


def keep(chromium, name):
    if os.environ.get("IMGCTL_SCREENSHOTS"):
        chromium.save_screenshot(str(Path(os.environ["IMGCTL_SCREENSHOTS"], f"{name}.png")))


PAGES = {"overview": "/", "image": f"/images/{BROKEN[0]}", "job": "/jobs/23", "wrong": "/no/such"}
DEVICES = {
    "desktop": DESKTOP,
    "tablet": (820, 1180, True),
    "phone": PHONE,
    "small": (320, 568, True),
}


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("page", PAGES)
def test_a_page_fits_its_screen_at_full_size(visit, chromium, page, device):
    ask = visit(PAGES[page], DEVICES[device])
    keep(chromium, f"{page}-{device}")
    assert ask("visualViewport.scale") == 1
    assert ask("document.documentElement.scrollWidth") <= DEVICES[device][0]
    assert ask("parseFloat(getComputedStyle(document.body).fontSize)") >= 14


def box(ask, selector):
    return ask(f"document.querySelector('{selector}').getBoundingClientRect().toJSON()")


@pytest.mark.parametrize("device, nights", [(DESKTOP, 21), (PHONE, 2)])
def test_the_present_comes_first_and_last_night_is_in_view(visit, site, device, nights):
    ask = visit("/", device)
    assert ask("document.querySelectorAll('.grid tbody tr').length") == 200
    assert (
        ask("[...document.querySelectorAll('.night')].filter(n => n.offsetWidth).length") == nights
    )
    assert ask("document.querySelector('.night a').href") == f"{site.url}/jobs/23"
    cell = box(ask, ".cell")
    assert cell["right"] <= device[0] and min(cell["width"], cell["height"]) >= 24
    assert box(ask, "#attention li")["bottom"] < device[1]
    assert box(ask, "#attention")["bottom"] <= box(ask, ".grid")["top"]
    assert ask("document.querySelector('.grid tbody th').innerText") == BROKEN[0]
    assert ask("document.querySelectorAll('.machines tbody tr').length") == 200
    assert ask("document.querySelector('.machines tbody th').innerText") == BROKEN[0]
    assert box(ask, ".machines td:last-child")["right"] <= device[0]
    assert ask("document.title").startswith(
        "2 failing, 1 stopped, 1 rolled back, 1 candidate of 200"
    )


COLOURS = """[...document.querySelectorAll('main *, header *')].filter(e => e.offsetWidth).map(e => {
    let behind = e;
    while (getComputedStyle(behind).backgroundColor == 'rgba(0, 0, 0, 0)') behind = behind.parentElement;
    return getComputedStyle(e).color + ' on ' + getComputedStyle(behind).backgroundColor;
})"""


def luminance(colour):
    channels = [int(number) / 255 for number in re.findall(r"\d+", colour)[:3]]
    linear = [c / 12.92 if c < 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels]
    return sum(w * c for w, c in zip((0.2126, 0.7152, 0.0722), linear, strict=True))


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("page", ["overview", "image"])
def test_text_can_be_read_in_either_scheme(visit, chromium, page, scheme):
    ask = visit(PAGES[page], scheme=scheme)
    keep(chromium, f"{page}-{scheme}")
    is_dark = luminance(ask("getComputedStyle(document.body).backgroundColor")) < 0.1
    assert is_dark == (scheme == "dark")
    for pair in set(ask(COLOURS)):
        low, high = sorted(map(luminance, pair.split(" on ")))
        assert (high + 0.05) / (low + 0.05) >= 4.5, pair


def test_a_keyboard_finds_one_image_and_every_link_has_a_name(visit, chromium):
    from selenium.webdriver import ActionChains, Keys

    def tab_to(is_wanted, most):
        for _ in range(most):
            ActionChains(chromium).send_keys(Keys.TAB).perform()
            if is_wanted(element := chromium.switch_to.active_element):
                return element
        raise AssertionError("it is too many tab stops away")

    ask = visit("/")
    tree = chromium.execute_cdp_cmd("Accessibility.getFullAXTree", {})["nodes"]
    names = [n["name"]["value"] for n in tree if n.get("role", {}).get("value") == "link"]
    assert len(names) > 4200 and all(re.search(r"[a-z]{2}", name) for name in names)
    assert (
        ask("[...document.links].filter(a => a.tabIndex >= 0 && a.checkVisibility()).length") < 250
    )

    tab_to(lambda e: e.tag_name == "input", 15).send_keys("audio noble 13.0 py3.12", Keys.ENTER)
    until(lambda: ask("document.querySelectorAll('.grid tbody tr').length") == 1)
    link = tab_to(lambda e: e.text.startswith("audio-"), 35)
    assert link.value_of_css_property("outline-style") == "solid"
    link.send_keys(Keys.ENTER)
    until(lambda: "docker pull" in ask("document.body.innerText"))


def test_a_running_jobs_page_turns_into_its_result_by_itself(visit, site, front, repo):
    (source := repo()).image("one")
    go = front.hold("/tags/list")
    ask = visit(f"/jobs/{site.submit('sync', front.before(source), repo())}")
    until(lambda: "running" in ask("document.title"))
    go.set()
    until(lambda: "passed" in ask("document.title"))
    assert "one copied" in ask("document.querySelector('#log').innerText")
