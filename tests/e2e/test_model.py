"""Random work by two machines whose clocks differ, behind cached lists of tags, against a model."""

import json
import random
import signal

import pytest

from support import vendors
from support.proxy import Answer
from support.stack import inside, unique

NAME = "t-linux-bookworm-note"
STEPS = ["build"] * 3 + [
    "retest",
    "rollback",
    "rollback",
    "revert",
    "revert",
    "rebuild",
    "gc",
    "gc",
]


class World:
    """The model is the catalog's version, the notes that its check forbids, and `latest`."""

    def __init__(self, ws, front, seed):
        self.ws, self.chance, self.salt = ws, random.Random(seed), unique()
        self.published = ws.published(NAME)
        self.version, self.versions, self.forbidden = 0, 1, []
        self.notes = {}
        self.latest, self.promoted = None, set()
        self.skews = [0, self.chance.choice([-86400, 3600, 365 * 86400])]
        self.fuse, self.kills, self.story = None, 0, []
        front.on("PUT .*/manifests/|DELETE .*/manifests/", self.burn)
        self.cache = vendors.CachedLists(front)
        ws.go_through(front, NAME)
        ws.set(images=[NAME])
        ws.set(gc={"keep": 1, "min_age": "0s", "branches": ["release"]})
        self.write()
        ws.commit()
        ws.git("branch", "release")

    def write(self):
        self.ws.component("note", f"echo {self.salt} {self.version} $RANDOM$RANDOM >/note")
        run = "".join(f"test \"$(cat /note)\" != '{note}' && " for note in self.forbidden) + "true"
        self.ws.set(defaults={"checks": [{"id": "note-is-good", "run": run}]})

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

    def note(self, digest):
        if digest not in self.notes:
            self.notes[digest] = inside(f"{self.published}@{digest}", "cat /note")
        return self.notes[digest]

    def marked(self, word):
        return {d for tag, d in self.published.digests().items() if tag.startswith(word + "-")}

    def look(self):
        latest = self.published.digest("latest")
        assert latest or not self.latest, "latest is gone"
        if latest:
            assert latest in self.marked("pass") - self.marked("hold")
            self.promoted.add(latest)
        self.latest = latest

    def ref(self, *options):
        return self.run("ref", NAME, *options, may_kill=False).get("digest")

    def publish(self, *options):
        fresh = not self.cache.lists
        result = self.run("build", "--push", NAME, *options)
        self.look()
        if not result:
            return
        (image,) = result["images"]
        if image["status"] == 0 and "held" not in image["reason"]:
            note = self.note(self.latest)
            assert self.latest == image["digest"] == self.ref()
            assert note.split()[1] == str(self.version) and note not in self.forbidden
        elif image["status"] == 0:
            assert image["held"] and self.ref() not in self.marked("hold")
        elif self.latest in self.marked("fail") and self.note(self.latest) in self.forbidden:
            assert "latest still names" in image["warnings"][-1]
            refuges = self.marked("promo") - self.marked("hold") if fresh else []
            assert all(self.note(digest) in self.forbidden for digest in refuges)

    def build(self):
        self.version, self.versions = self.versions, self.versions + 1
        self.write()
        self.publish()

    def revert(self):
        self.version = self.chance.randrange(self.versions)
        self.write()
        self.publish()

    def rebuild(self):
        self.publish("--rebuild")

    def retest(self):
        self.forbidden.append(self.note(self.latest) if self.latest else "nothing")
        self.write()
        self.publish()

    def rollback(self):
        before, result = self.latest, self.run("rollback", NAME)
        self.look()
        if result and result["status"] == 0:
            assert self.latest == result["digest"] and self.latest in self.promoted
            assert self.published.digest(f"hold-{result['held']}") != self.latest
            assert self.latest == before or before in self.marked("hold")
        elif result:
            assert self.latest == before

    def gc(self):
        given = [self.ref(), self.ref("--rev=release")]
        self.run("gc", "--apply")
        self.look()
        assert all(self.published.digest(digest) for digest in given if digest)


def play(world, steps):
    try:
        world.publish()
        for _ in range(steps):
            if world.chance.random() < 0.35:
                world.cache.expire()
                world.story.append("the lists expire")
            getattr(world, world.chance.choice(STEPS))()
    except AssertionError:
        print(*world.story, sep="\n")
        raise


@pytest.mark.thorough
@pytest.mark.parametrize("seed, steps", [(0, 10), *((seed, 40) for seed in range(1, 7))])
def test_latest_is_always_sound_and_nothing_given_is_deleted(quick, front, seed, steps):
    world = World(quick, front, seed)
    play(world, steps)
    assert world.cache.stale and world.kills
