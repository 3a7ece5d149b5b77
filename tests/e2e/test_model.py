"""Random work by two machines whose clocks differ, behind cached lists of tags, against a model."""

import json
import random
import signal

import pytest

from support import fleet, vendors
from support.cases import repeats, rounds
from support.proxy import Answer
from support.signing import attached, kinds, list_tag
from support.stack import inside, unique

pytestmark = pytest.mark.lean

NAME, CHILD = "t-linux-bookworm-note", "c-linux-bookworm"
STEPS = ["build"] * 3 + ["rollback", "revert", "gc", "edit"] * 2
STEPS += ["retest", "rollback_far", "rebuild", "lose_evidence"]


class World:
    """The model is the catalog's version, the notes that its check forbids, the version that a
    rollback has left, and `latest`. A child carries the note of the build that it lies on."""

    def __init__(self, ws, front, seed):
        self.ws, self.chance, self.salt = ws, random.Random(seed), unique()
        self.published, self.child = ws.published(NAME), ws.published(CHILD)
        self.edits, self.left = 0, None
        self.reported = {None}  # Children on a held build, which need be named only once.
        self.version, self.versions, self.forbidden = 0, 1, []
        self.notes = {}
        self.latest, self.promoted = None, set()
        self.skews = [0, self.chance.choice([-86400, 3600, 365 * 86400])]
        self.fuse, self.kills, self.story = None, 0, []
        front.on("PUT .*/manifests/|DELETE .*/manifests/", self.burn)
        self.cache = vendors.CachedLists(front)
        ws.go_through(front, NAME, CHILD)
        ws.only_checks("os")
        ws.set(gc={"keep": 1, "min_age": "0s", "branches": ["release"]})
        self.write()
        ws.commit()
        ws.git("branch", "release")

    def write(self):
        self.ws.component("note", f"echo {self.salt} {self.version} $RANDOM$RANDOM >/note")
        run = "".join(f"test \"$(cat /note)\" != '{note}' && " for note in self.forbidden) + "true"
        check = {"id": "note-is-good", "run": run}
        parent = {"name": NAME, "checks": [check], "env": {"EDITS": str(self.edits)}}
        self.ws.set(images=[parent, {"name": CHILD, "from": NAME}])

    def burn(self, request):
        """Kills the process at its nth write."""
        if self.fuse is None or "imgctl" not in request.headers["User-Agent"]:
            return None
        self.fuse -= 1
        if self.fuse == 0:
            self.process.kill()
            return Answer(500)

    def run(self, *arguments, may_kill=True):
        """The result; None if it was killed."""
        machine = self.chance.randrange(2)
        self.ws.shift_clock(self.skews[machine])
        self.ws.env["XDG_CACHE_HOME"] = str(self.ws.home / f"cache{machine}")
        self.fuse = self.chance.randint(1, 4) if may_kill and self.chance.random() < 0.25 else None
        self.story.append(
            (arguments, f"machine {machine}", f"fuse {self.fuse}", f"v{self.version}")
        )
        self.process = self.ws.start("--json", *arguments)
        done = self.ws.finish(self.process, (0, 1, 2, -signal.SIGKILL))
        self.kills += done.returncode < 0
        return json.loads(done.stdout) if done.returncode >= 0 else None

    def note(self, digest, repository=None):
        if digest not in self.notes:
            self.notes[digest] = inside(f"{repository or self.published}@{digest}", "cat /note")
        return self.notes[digest]

    def under(self, digest):
        """The parent's build that a child's lies on."""
        config = self.child.manifest(digest)["config"]["digest"]
        labels = json.loads(self.child.call("GET", f"blobs/{config}").body)["config"]["Labels"]
        return labels["org.opencontainers.image.base.digest"]

    def marked(self, word):
        return {d for tag, d in self.published.digests().items() if tag.startswith(word + "-")}

    def bad(self):
        """What is held, or has failed the present checks."""
        digests = self.published.digests()
        marks = [t for t in digests if t.startswith("fail-") and t.endswith(self.checks)]
        return self.marked("hold") | {digests[tag] for tag in marks}

    def look(self):
        latest = self.published.digest("latest")
        assert latest or not self.latest, "latest is gone"
        if latest:
            assert latest in self.marked("pass") - self.marked("hold")
            self.promoted.add(latest)
        self.latest = latest

    def ref(self, *options, name=NAME):
        return self.run("ref", name, *options, may_kill=False).get("digest")

    def look_at_child(self, is_said_to_fail):
        """Whatever was killed, `ref` gives no child of a bad build. Nor does `latest` in silence."""
        bad = self.bad()
        given, latest = self.ref(name=CHILD), self.child.digest("latest")
        assert not given or self.under(given) not in bad
        assert is_said_to_fail or latest in self.reported or self.under(latest) not in bad
        if is_said_to_fail and latest and self.under(latest) in self.marked("hold"):
            self.reported.add(latest)

    def publish(self, *options):
        fresh = not self.cache.lists
        names = self.chance.choice([[NAME], [NAME, CHILD]]) if self.latest else [NAME, CHILD]
        self.checks = self.run("plan", NAME, may_kill=False)["images"][0]["checks_hash"]
        result = self.run("build", "--push", *names, *options)
        self.look()
        if not result:
            return self.look_at_child(True)
        image, *others = result["images"]
        warnings = " ".join(image.get("warnings", []))
        if image["status"] == 0 and "held" not in image["reason"]:
            note = self.note(self.latest)
            assert self.latest == image["digest"] == self.ref()
            assert note.split()[1] == str(self.version) and note not in self.forbidden
        elif image["status"] == 0:
            assert image["held"] and self.ref() not in self.marked("hold")
            assert self.note(self.latest) not in self.forbidden
        elif self.latest in self.marked("fail") and self.note(self.latest) in self.forbidden:
            assert "latest still names" in warnings
            refuges = self.marked("promo") - self.marked("hold") if fresh else []
            assert all(self.note(digest) in self.forbidden for digest in refuges)
        if image["status"] == 0:
            documents = set(kinds(attached(self.published, self.latest), False))
            assert documents == {"inventory", "provenance", "verdict"}
        if others and others[0]["status"] == 0:
            assert self.note(self.child.digest("latest"), self.child) == self.note(self.latest)
        if image["status"] != 0 or others:
            self.look_at_child(
                f"{CHILD}, which is built on it" in warnings or (others and others[0]["status"])
            )

    def edit(self):
        """Another key for the same version, which must not end a rollback of that."""
        self.cache.expire()
        self.edits += 1
        self.write()
        self.publish()
        assert self.left != self.version or self.note(self.latest).split()[1] != str(self.version)

    def lose_evidence(self):
        entries = attached(self.published, self.latest) if self.latest else []
        if entries:
            lost = self.chance.choice([list_tag(self.latest), *(e["digest"] for e in entries)])
            self.story.append(f"{lost} is lost")
            if self.published.digest(lost):
                self.published.delete(lost)
        self.publish()

    def build(self):
        self.version, self.versions = self.versions, self.versions + 1
        self.write()
        self.publish()

    def revert(self):
        self.version, self.left = self.chance.randrange(self.versions), None
        self.write()
        self.publish()

    def rebuild(self):
        self.left = None
        self.publish("--rebuild")

    def retest(self):
        self.forbidden.append(self.note(self.latest) if self.latest else "nothing")
        self.write()
        self.publish()

    def rollback_far(self):
        digests = self.published.digests()
        builds = [tag for tag in digests if tag.startswith("build-")]
        if builds:
            build = self.chance.choice(sorted(builds, key=lambda tag: tag[23:]))
            result = self.rollback("--to", build)
            assert not result or result["status"] != 0 or self.latest == digests[build]

    def rollback(self, *options):
        before, result = self.latest, self.run("rollback", NAME, *options)
        self.look()
        self.left = None
        if result and result["status"] == 0:
            assert self.latest == result["digest"] and self.latest in self.promoted
            assert self.published.digest(f"hold-{result['held']}") != self.latest
            assert self.latest == before or before in self.marked("hold")
            self.look_at_child(any(child.get("error") for child in result["descendants"]))
            versions = [int(self.note(digest).split()[1]) for digest in (before, self.latest)]
            self.left = versions[0] if versions[0] != versions[1] else None
        elif result:
            assert self.latest == before
        return result

    def gc(self):
        given = [self.ref(), self.ref("--rev=release")]
        self.run("gc", "--apply")
        self.look()
        assert all(self.published.digest(digest) for digest in given if digest)


def play(world, steps):
    """A step that is None is left to chance."""
    try:
        world.publish()
        for step in steps:
            if world.chance.random() < 0.35:
                world.cache.expire()
                world.story.append("the lists expire")
            getattr(world, step or world.chance.choice(STEPS))()
    except AssertionError:
        print(*world.story, sep="\n")
        raise


EACH_STEP = "build rollback edit rebuild retest revert lose_evidence rollback_far gc".split()
SHORT, LONG = [None] * 10, [None] * 40


@pytest.mark.parametrize(
    "seed, steps",
    [
        (0, EACH_STEP),
        *repeats((0, SHORT), (1, LONG)),
        *rounds(*((seed, LONG) for seed in range(2, 7))),
    ],
    ids=lambda value: value if isinstance(value, int) else f"{len(value)} steps",
)
def test_latest_is_always_sound_and_nothing_given_is_deleted(quick, front, seed, steps):
    world = World(quick, front, seed)
    play(world, steps)
    assert world.cache.stale and world.kills


class FleetWorld(World):
    """The model is what each machine has really run while it was sound and as the catalog says."""

    def __init__(self, ws, front, seed, folder):
        self.ws, self.chance, self.name = ws, random.Random(seed), fleet.NAME
        self.published = ws.published(self.name)
        self.machines = [fleet.Machine(folder, name) for name in ("t4", "h100")]
        self.troubles = dict.fromkeys(self.machines)
        self.ran = {machine: set() for machine in self.machines}  # (layers, driver)
        self.recipe, self.latest, self.moves = (ws.path / "gpu/Dockerfile").read_text(), None, 0
        self.version, self.skews = 0, [0, self.chance.choice([-86400, 3600])]
        self.fuse, self.kills, self.story = None, 0, []
        front.on("PUT .*/manifests/|DELETE .*/manifests/", self.burn)
        self.cache = vendors.CachedLists(front)
        ws.set(registry=front.before(ws.catalog["registry"]), gc={"keep": 1, "min_age": "0s"})
        ws.only_checks("gpu-runtime")
        self.write()

    def write(self):
        self.ws.set(fleet=[machine.entry() for machine in self.machines])

    def layers(self, digest):
        return tuple(layer["digest"] for layer in self.published.manifest(digest)["layers"])

    def look(self, may_go_back):
        for machine in self.machines:
            visits = machine.folder / "visits"
            for kit in visits.read_text().split() if visits.exists() else []:
                if not self.troubles[machine]:
                    self.ran[machine].add((self.layers(kit.split("@")[1])[:-1], machine.release))
            visits.unlink(missing_ok=True)
        latest = self.published.digest("latest")
        assert latest or not self.latest, "latest is gone"
        for machine in self.machines if latest != self.latest else []:
            drivers = {
                driver for layers, driver in self.ran[machine] if layers == self.layers(latest)
            }
            assert drivers and (may_go_back or machine.release in drivers), machine.name
        self.moves += latest != self.latest
        self.latest = latest

    def publish(self, *options):
        result = self.run("build", "--push", self.name, *options)
        image = result["images"][0] if result else {}
        self.look(may_go_back=image.get("verdict") != "passed")
        if image.get("verdict") == "failed":
            assert "wrong" in self.troubles.values()
        if (
            image
            and not options
            and not any(self.troubles.values())
            and "held" not in image["reason"]
        ):
            assert (self.latest, image["awaits"]) == (image["digest"], [])

    def build(self):
        self.version += 1
        self.ws.write("gpu/version", unique())
        self.ws.write("gpu/Dockerfile", self.recipe + "COPY version /\n")
        self.publish(*self.chance.choice([[], ["--candidate"], ["--machine=t4"]]))

    def test_on_one(self):
        self.publish(f"--machine={self.chance.choice(self.machines).name}")

    def afflict(self, machine, trouble):
        self.story.append(f"{machine.name} is {trouble}")
        self.troubles[machine] = trouble
        machine.install(**{"wrong": {"wrong": 1}, "other": {"arch": 86}}.get(trouble, {}))
        machine.behave(before="exit 1" if trouble == "gone" else ":")

    def trouble(self):
        self.afflict(
            self.chance.choice(self.machines), self.chance.choice(["gone", "other", "wrong"])
        )
        self.build()

    def mend(self):
        for machine in self.machines:
            self.afflict(machine, None)
        self.publish()

    def new_driver(self):
        machine = self.chance.choice(self.machines)
        machine.release = f"{machine.release[:3]}.{self.chance.randrange(200, 999)}.01"
        self.afflict(machine, self.troubles[machine])
        self.write()
        self.publish()

    def rollback(self):
        self.run("rollback", self.name)
        self.look(may_go_back=True)

    def gc(self):
        self.run("gc", "--apply")
        self.look(may_go_back=False)


FLEET_STEPS = "trouble test_on_one gc mend new_driver rollback".split()


@pytest.mark.parametrize("seed, count", [(0, 0), *repeats((1, 30)), *rounds((2, 60), (3, 60))])
def test_latest_never_names_a_build_that_a_gating_machine_has_not_passed(
    for_gpu, front, tmp_path, seed, count
):
    world = FleetWorld(for_gpu, front, seed, tmp_path)
    play(world, FLEET_STEPS + world.chance.choices([*FLEET_STEPS, "build", "mend"], k=count))
    assert world.moves > (count > 0)
