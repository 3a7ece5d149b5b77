"""What the status pages say. test_browser.py has how they look."""

import html
import json
import re
import time

import pytest

from support.cases import repeats
from support.pages import Site, machine, outcome, words
from support.proxy import Answer
from support.stack import derive, sh, unique, until

pytestmark = pytest.mark.lean

A, B = "a-linux-bookworm-note", "b-linux-bookworm-note"
DAY = 86400
thorough = pytest.mark.thorough


@pytest.fixture
def site(later):
    return lambda workspace: later(Site(workspace))


def states(ws):
    return ws.by_name("state", "status")


def in_half_a_day():
    return time.strftime("%M %H * * *", time.gmtime(time.time() + DAY / 2))


@thorough
def test_a_rollback_is_marked_and_the_digest_of_latest_is_offered(quick, site):
    quick.set(images=[A])
    site = site(quick)
    good = quick.one("build", "--push", A)
    quick.component("note", f": {unique()}")
    bad = quick.one("build", "--push", A)
    quick.run("rollback", A)
    assert states(quick) == {A: "held"} and "rolled back" in site.page(f"/images/{A}").title
    quick.run("nightly")
    overview = site.page()
    assert overview.row(A) == ["rolled back", "held by a rollback"]
    assert site.metrics()[f'image_held{{name="{A}"}}'] == 1
    for page in overview.link("cell"), overview.link("images/"):
        assert good["ref"] in page.part("id=consumers") and bad["digest"] not in page.html
        assert bad["build"] in page.part("id=held")


def test_a_scheduled_sync_and_a_build_by_hand_show_their_last_results(quick, site, repo):
    job = {"name": "far", "from": (source := repo()).name, "to": repo().name}
    quick.set(images=[A], sync=[{**job, "schedule": in_half_a_day()}])
    quick.shift_clock(0)
    site = site(quick)
    until(lambda: site.get("/v1/status")["schedules"])
    quick.shift_clock(DAY)
    site.wait(1)
    quick.component("note", f"echo no such luck; false # {unique()}")
    quick.run("build", A, status=1)
    quick.run("build", "typo-linux-bookworm-nte", status=2)
    page = site.page()
    assert page.title.startswith("1 failing of 1 image; 2 jobs failed")
    for said in "sync far (job 1)", "has no tags", f"failing {A}", "bookworm-nte (job 3)":
        assert said in page.part("id=attention")
    assert "failed (job 1)" in quick.run("status").stdout

    source.image("one")
    quick.shift_clock(2 * DAY)
    site.wait(4)
    assert "sync far" not in site.page().part("id=attention")
    assert re.search(
        r"far: ✓ passed in sync far \(job 4\).*; next at", site.page().part("id=syncs")
    )


def test_every_sync_job_has_its_own_last_result_however_it_ran(paper, site, repo):
    def shown():
        items = re.findall("<li><b>(.*?)</b>: (.*)", site.page().html.split("id=syncs")[1])
        return {html.unescape(name): words(rest).split(" ", 1)[1] for name, rest in items}

    odd, full = 'a"b\\c\t.d', repo()
    full.image("one")
    jobs = [{"name": "good", "from": full.name}, {"name": odd, "from": (empty := repo()).name}]
    jobs = [{**job, "to": repo().name} for job in jobs]
    paper.set(images=[], sync=jobs)
    site = site(paper)
    assert re.match("not run yet From .*; with each nightly", shown()["good"])
    paper.run("nightly", status=(1, 2))
    assert shown()["good"].startswith("passed in nightly (job 1)")
    assert re.match("failed in nightly .* No success .* has no tags", shown()[odd])
    metrics, label = site.metrics(), '{name="a\\"b\\\\c\t.d"}'
    assert metrics['sync_status{name="good"}'] == 0 < metrics[f"sync_status{label}"]
    assert metrics[f"sync_success_timestamp_seconds{label}"] == 0
    assert metrics[f"sync_finished_timestamp_seconds{label}"] == pytest.approx(time.time(), abs=600)
    # As an older release stored the night.
    before = shown()
    site.execute("UPDATE jobs SET summary_json = json_remove(summary_json, '$.sync')")
    assert shown() == before

    empty.image("one")
    for option in "--dry-run", "--tag=one":
        paper.run("sync", odd, option)
    assert shown() == before
    paper.run("sync")
    assert all(said.startswith("passed in sync (job 4)") for said in shown().values())
    paper.set(sync=[{**jobs[0], "from": repo().name}, {**jobs[1], "name": "new"}])
    paper.run("sync", "good", status=(1, 2))
    assert re.match(r"failed in sync good \(job 5\).* Last success: \d", shown()["good"])
    assert shown()["new"].startswith("not run yet") and odd not in shown()
    metrics = site.metrics()
    assert metrics['sync_status{name="good"}'] > 0 and 'sync_status{name="new"}' not in metrics
    assert metrics['sync_success_timestamp_seconds{name="good"}'] > 0


@thorough
def test_an_image_fails_until_something_has_put_it_right(quick, site):
    def set_check(command):
        quick.set(images=[A, B], defaults={"checks": [{"id": "mine", "run": command}]})

    set_check("false")
    site = site(quick)
    quick.run("nightly", status=1)
    quick.run("nightly", A, status=1)
    assert site.page().row(B)[0] == "failing" and B in site.page().part("id=attention")
    assert states(quick) == {A: "failing", B: "failing"}
    set_check("true")
    quick.run("build", "--push", "--no-promote", B)
    assert states(quick)[B] == "failing"
    quick.run("build", "--push", B)
    assert site.page().row(B)[0] == "ok" and B not in site.page().part("id=attention")
    assert states(quick) == {A: "failing", B: "ok"}
    quick.run("build", "--push", "--local", A)
    assert states(quick) == {A: "ok", B: "ok"}


def test_a_running_job_shows_its_growing_log_and_then_its_result(quick, site, front):
    quick.go_through(front, A)
    quick.component("note", rf"printf '\e[1;31mred\e[0m <b>\n10%%\r100%%\n' # {unique()}")
    site, go = site(quick), front.hold("PUT .*/manifests/build-")
    job = site.submit("build", A, push=True)
    assert go.reached.wait(120)
    running = site.page().link(rf"build --push {A} \(job")
    for page in running, site.page(f"/jobs/{job}/{A}"):
        assert page.refreshes and "running" in page.title
        assert "red <b>" in page.text and "tag latest" not in page.text
        assert re.search("push .* of .* reused 0 of", page.part("id=doings", "</table>"))
        assert "[0m" not in page.html and "\x1b" not in page.html and "<b>\n" not in page.html
    assert not running.link("Pause").refreshes
    go.set()
    site.wait(job)
    ended = site.page(f"/jobs/{job}")
    assert not ended.refreshes and "passed" in ended.title and "tag latest" in ended.text
    assert len({ended.title, site.page().title, ended.link(f">{A}<").title}) == 3


@thorough
def test_a_failed_image_says_what_why_says(quick, site, small_base, repo):
    quick.run("sync", small_base, moving := repo("debian"))
    quick.set(images=[A], bases={"debian": moving.name})
    quick.commit()
    site = site(quick)
    quick.run("nightly")
    derive(small_base, f"RUN touch /{unique()}", tag=f"{moving}:12", push=True)
    quick.component("note", "dpkg --purge --force-all e2fsprogs", check="fail 'it is gone'")
    commit = quick.commit("Break the note")
    quick.run("nightly", status=1)
    why = quick.json("why", A)
    for page in site.page(f"/images/{A}"), site.page().link("cell failed"):
        changes = page.part("id=changes", "</dl>")
        assert f"{commit[:12]} Break the note" in changes and "e2fsprogs (deb)" in changes
        assert why["changes"]["base"]["after"]["digest"][:19] in changes
        assert f"Reproduce: imgctl shell {A} --only note" in page.text
        assert "the check 'note' failed: it is gone" in page.part("id=history", "</table>")
    assert quick.run("why", A).stdout.endswith(f"reproduce: imgctl shell {A} --only note\n")

    quick.set(images=[{"name": A, "run": ["false"]}])
    quick.commit("Run what fails")
    quick.run("nightly", status=1)
    assert "Run what fails" in quick.run("why", A).stdout
    assert "Run what fails" not in site.page(f"/jobs/{why['job']}/{A}").text


def test_a_healthy_image_has_its_promotion_and_contents_apart_from_a_candidate(quick, site):
    quick.set(images=[A])
    site = site(quick)
    promoted = quick.one("nightly")
    page = site.page().link("cell built")
    assert f"docker pull {quick.published(A)}:latest" in page.part("id=consumers")
    assert f"<dt>Promoted<dd><time datetime='{promoted['promoted_at']}'" in page.html
    assert "debian 12" in page.part("class=contents") and "<li>bash 5." in page.html

    gpu_check = {"id": "mine", "run": "true", "gpu": True}
    quick.set(images=[{"name": A, "checks": [gpu_check], "env": {"NEW": "1"}}])
    candidate = quick.one("nightly")
    assert site.page().row(A) == ["candidate", "left a candidate"]
    page = site.page(f"/images/{A}")
    assert promoted["ref"] in page.part("id=consumers")
    assert candidate["digest"] not in page.part("id=consumers")
    assert "not for consumers" in page.part("id=candidate") and candidate["ref"] in page.text
    quick.run("build", A)
    assert states(quick) == {A: "candidate"}
    quick.set(gpu="off")
    quick.run("nightly")
    assert site.page().row(A) == ["ok", "built or tested"]


@thorough
def test_a_good_night_one_that_fails_at_git_and_a_cancelled_one(quick, site, front):
    quick.go_through(front, A)
    quick.set(images=[A])
    quick.shift_clock(0)
    site = site(quick)
    quick.run("nightly")
    assert "passed nightly (job 1)" in site.page().text and "1 built, 0 tested" in site.page().text

    quick.shift_clock(DAY)
    quick.set(nightly={"git": {"url": str(quick.home / "no-repository")}})
    quick.run("nightly", status=(2, 3))
    page = site.page()
    assert [night.split(": ")[1] for night in page.nights()] == ["could not start", "passed"]
    assert "cannot fetch the branch main" in page.part("id=attention") and page.row(A)[0] == "ok"

    quick.shift_clock(2 * DAY)
    quick.set(nightly=None)
    quick.component("note", f": {unique()}")
    go = front.hold("PUT .*/manifests/build-")
    job = site.submit("nightly")
    assert go.reached.wait(120)
    quick.run("cancel", job)
    site.wait(job)
    page = site.page()
    assert page.nights()[0].endswith("cancelled") and page.row(A)[:2] == ["ok", "cancelled"]
    for each in page.part("<p id=night>", "<section"), page.link("cell idle").text:
        assert "cancelled" in each and not re.search("by the host|host (failed|stopped)", each)
    assert "cannot fetch" in page.part("id=attention")


def test_nights_have_local_dates_and_a_retried_one_has_one_column(ws, site):
    nightly = {"schedule": "50 23 * * *", "timezone": "Asia/Tokyo"}
    ws.set(images=[A, B], nightly=nightly, daemon={"keep_for": "36500d"})
    site = site(ws)
    site.record("2020-03-01T03:00+09:00", [outcome(A), outcome(B)], origin="request")
    stopped = outcome(B, "build", 3, error="the registry is down")
    site.record("2020-03-02T23:50+09:00", [outcome(A, "build"), stopped])
    for minute in "05", "20":
        site.record(f"2020-03-03T00:{minute}+09:00", [outcome(A), stopped])
    site.record("2020-03-03T00:35+09:00", [outcome(A), outcome(B, "build")])
    site.record("2020-03-03T23:50+09:00", [outcome(A), outcome(B)])
    page = site.page()
    assert page.nights() == ["3 Mar: passed", "2 Mar: passed", "1 Mar: passed"]
    assert page.row(A) == page.row(B) == ["ok", "unchanged", "built or tested", "unchanged"]
    assert f">{A}<" not in site.page("/?q=B-LINUX+note").html


def test_images_are_shown_against_machines_with_what_the_last_check_found(paper, site):
    gpu, new = "g-linux-jammy-cuda12.4", "n-linux-jammy-cuda12.4"
    names = ["good", "slow", "bad", "old", "spare", "<other>"]
    paper.set(
        images=[A, {"name": gpu, "fleet": names[:5]}, {"name": new, "fleet": ["good"]}],
        fleet=[{"name": name, "arch": "sm_80"} for name in names],
        bases={**paper.catalog["bases"], "cuda": paper.catalog["bases"]["debian"]},
        daemon={"keep_for": "36500d"},
    )
    site, published = site(paper), paper.published(gpu)
    latest = published.build("1" * 16, "20200101T000000Z-1", "c" * 8, promoted=True)
    machines = [
        machine("good", proven=True),
        machine("slow", reason="no <b>answer</b>\x1b[31m\nwithin 1h"),
        machine("bad", failed=True, reason="é" * 100),
        machine("old", fits=False, reason="its driver is too old"),
        machine("spare", gate=False),
    ]
    digest = published.build("2" * 16, "20200301T000000Z-1")
    built = {"digest": digest, "ref": f"{published}@{digest}", "latest": latest, "candidate": True}
    built |= {"awaits": ["slow", "old"]}
    contents = [{"name": "CUDA", "version": "12.4"}, {"name": "torch", "version": "CUDA <12>"}]
    needs = {"driver": "525.60.13", "full_driver": "550.54.14", "archs": ["sm_80", "sm_90"]}
    checked = {"machines": machines, "needs": {**needs, "contents": contents}}
    unchecked = {"machines": [{**each, "fits": None} for each in machines]}
    unchecked["machines"][3]["reason"] = None
    site.record("2020-01-01T03:00Z", [outcome(gpu, digest=latest, needs={"driver": "470.57"})])
    for day, found in (1, checked), (2, unchecked):
        members = [{"platform": "linux/arm64", "action": "none", **found}]
        site.record(f"2020-03-0{day}T03:00Z", [outcome(gpu, **built, **found, members=members)])

    page = site.page()
    row = ["passed", "awaited no <b>answer</b>", f"failed {'é' * 80}…"]
    row += ["does not fit its driver is too old", "excused", "not for it"]
    assert page.machines(gpu) == row and page.machines(A) is None and "<other>" not in page.html
    assert page.machines(new) == ["not known"] + ["not for it"] * 5
    assert site.page("/?state=candidate").machines(new) is None
    assert f"candidate   {gpu}\n              awaits slow, old\n" in paper.run("status").stdout
    metrics = {name.replace(f'name="{gpu}"', ""): value for name, value in site.metrics().items()}
    assert metrics['image_state{,state="candidate"}'] == metrics["registry_up"] == 1
    assert metrics['image_state{,state="ok"}'] == metrics["image_held{}"] == 0
    assert metrics['image_awaits_machine{,machine="slow"}'] == 1
    assert metrics["image_promoted_timestamp_seconds{}"] == 1577836800

    page = site.page(f"/images/{gpu}")
    assert "It awaits slow, old." in page.part("id=candidate")
    assert "Driver 470.57 or newer GPUs not known" in page.part("id=needs")
    said = "Driver 525.60.13 or newer; 550.54.14 or newer to compile its PTX GPUs sm_80, sm_90"
    said += " CUDA contents CUDA 12.4, torch CUDA <12>"
    for each in page, site.page(f"/jobs/3/{gpu}"):
        assert f"{said} linux/arm64 {said}" in each.part("id=build-needs")
        for line in "slow ◔ awaited no <b>answer</b> within 1h", "old ≠ does not fit its driver":
            assert each.part("id=machines").count(line) == 2

    # A night that got nowhere tells nothing new. A promotion by something else does.
    site.record("2020-03-03T03:00Z", [outcome(gpu, "build", 3, error="no disk")])
    until(lambda: site.page().row(gpu)[0] == "stopped")
    assert site.page().machines(gpu) == row
    published.retag(digest, "latest")
    assert paper.by_name("awaits", "status")[gpu] == []


def test_an_images_needs_outlast_the_job_that_found_them(paper, site):
    plain = "t-linux-bookworm"
    micromamba = paper.catalog["bases"]["debian"] + ":12"
    paper.set(images=[plain], bases={**paper.catalog["bases"], "micromamba": micromamba})
    paper.set(daemon={"keep_jobs": 2})
    plan, site = paper.one("plan"), site(paper)
    digest = paper.published(plain).build(
        plan["key"], "20200101T000000Z-1", plan["checks_hash"], promoted=True
    )
    found = outcome(plain, "build", digest=digest, needs={"driver": "470.57"})
    site.record(time.strftime("%FT%TZ", time.gmtime()), [found])
    assert [paper.one("nightly")["action"] for _ in range(2)] == ["none", "none"]
    until(lambda: site.page("/jobs/1").status == 404)
    assert "470.57" in site.page(f"/images/{plain}").part("id=needs")


@pytest.mark.parametrize(
    "path", ["/images/%ff<b>", *repeats("/nothing", "/jobs/9", "/jobs/9/x", "/a/b/c/")]
)
def test_a_wrong_address_gets_a_page_that_leads_back(ws, site, path):
    site = site(ws)
    page = site.page(path)
    assert (page.status, page.title) == (404, "Not found · imgd")
    assert page.link("Back to").url == f"{site.url}/"
    assert json.loads(site.page(path, Accept="application/json").html)["status"] == 2


def test_without_the_registry_the_last_jobs_are_shown_and_it_is_said(quick, site, front):
    quick.go_through(front, A)
    quick.set(images=[A])
    site = site(quick)
    image = quick.one("nightly")
    front.on("", Answer(403))
    assert "It cannot be asked" in site.page().part("id=attention")
    page = site.page(f"/images/{A}")
    assert image["ref"] in page.part("id=consumers") and "debian 12" in page.text
    assert site.metrics()["registry_up"] == 0
    assert "403" in quick.json("status")["registry_error"]


@thorough
def test_what_happens_to_latest_outside_imgd_is_seen(quick, site):
    quick.set(images=[A])
    site = site(quick)
    quick.run("nightly")
    quick.set(defaults={"checks": [{"id": "new", "run": "false"}]})
    quick.run("build", "--push", "--local", A, status=1)
    assert states(quick) == {A: "failing"}
    assert "fails its checks" in site.page(f"/images/{A}").part("id=consumers")
    quick.set(defaults={"checks": [{"id": "newer", "run": "false"}]})
    quick.run("nightly", status=1)
    quick.set(defaults=None)
    assert states(quick) == {A: "ok"}

    sh("crane", "mutate", latest := f"{quick.published(A)}:latest", "--env=X=1", "-t", latest)
    assert "imgctl did not publish" in quick.one("status")["error"]
