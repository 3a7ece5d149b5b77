"""The published image holds what plain `docker build` gives, and acts as that does."""

import json
import os
import random
import shlex
import tempfile
import time

import pytest

from support.cases import repeats, rounds
from support.stack import ROOT, docker, sh, unique

NAME = "t-linux-bookworm"
MAKEFILE = "all: a.out b.out\n%.out: %.c\n\tcp $< $@\n"
SAME_SIZE = "sleep 1; sed -i s/[0-9][0-9]*/{number}/ {file}"
COMMANDS = [
    "make -k || true",
    "python3 -m compileall -q .",
    "make -k || true; python3 -m compileall -q .",
    SAME_SIZE.replace("{file}", "m.py"),
    SAME_SIZE.replace("{file}", "a.c").removeprefix("sleep 1; "),
    "touch b.c",
    "rm -f a.out",
    "rm -rf __pycache__",
    "rm -rf /usr/share/doc/make; mkdir -p /usr/share/doc/make; touch /usr/share/doc/make/{number}",
    "rm -rf data; ln -s /tmp data",
    "rm -rf data; mkdir data; echo {number} >data/{number}",
]
# What is there, and what make and Python decide. Bytecode names a time, so only its name counts.
EXAMINE = """
cd /src
find /src /usr/share/doc/make -printf '%p %y %m %U %l\\n' | sort
find /src -type f ! -name '*.pyc' | sort | xargs md5sum
make -nk 2>&1
python3 -B -v -c 'import m; print(m.PORT)' 2>&1 | grep -E '^[0-9]|/src/'
"""


def as_root(image, script):
    return docker("run", "--rm", "--network=none", "-u0", "--entrypoint=sh", image, "-c", script)


@pytest.fixture
def shop(quick, workshop_base):
    quick.start_from(workshop_base)
    quick.only_checks("environment")
    return quick


def build_plainly(ws, name, folder):
    """By the command that `render` gives, with BuildKit, which keeps fractions of a second."""
    command = shlex.split(ws.json("render", name, "-o", folder / name)["command"])
    sh("/usr/bin/docker", *command[1:], env={**os.environ, "DOCKER_BUILDKIT": "1"})
    return name


def make_family(ws, seed):
    """One to three entries, each on the one before."""
    chance, entries = random.Random(seed), []
    for generation in range(seed % 3 + 1):
        sources = ["a.c", "b.c", "m.py"]
        files = {}
        for source in chance.sample(sources, chance.randint(0, 2)) if generation else sources:
            ws.write(f"{generation}/{source}", f"PORT={chance.randint(1000, 9999)}\n")
            files[f"/src/{source}"] = f"{generation}/{source}"
        chosen = [chance.choice(COMMANDS[:3]), *chance.sample(COMMANDS, 3)]
        commands = [each.format(number=chance.randint(1000, 9999)) for each in chosen]
        entry = {
            "name": f"{unique()}-linux-bookworm",
            "files": files,
            "run": ["cd /src; " + "; sleep 0.02; ".join(commands)],
        }
        if entries:
            entry["from"] = entries[-1]["name"]
        else:
            ws.write("Makefile", MAKEFILE)
            files["/src/Makefile"] = "Makefile"
        entries.append(entry)
    ws.set(images=entries)
    return [entry["name"] for entry in entries]


@pytest.mark.parametrize("seed", [9, *repeats(2, 3, 4), *rounds(5, 6, 7, 8, *range(10, 15))])
def test_random_recipes_give_the_same_image_both_ways(shop, tmp_path, seed):
    names = make_family(shop, seed)
    published = shop.by_name("ref", "build", "--push", "--all")
    for name in names:
        plain = as_root(build_plainly(shop, name, tmp_path), EXAMINE)
        assert "/src/m.py" in plain and as_root(published[name], EXAMINE) == plain
        time.sleep(1)  # Python tells two sources of one size apart by their seconds.


@pytest.mark.parametrize("builder", ["auto", pytest.param("classic", marks=pytest.mark.thorough)])
def test_what_files_and_run_make_is_kept_as_it_is(shop, builder):
    machine = "0123456789abcdef0123456789abcdef"
    files = {"app/__main__.py": "print('zipped')", "app/tool.py": "", "app/tool.pyc": "x" * 40}
    files |= {"id": f"{machine}\n", "debs/a_1_all.deb": "mine"}
    files |= {"src/Makefile": MAKEFILE, "src/a.c": "new", "src/a.out": "old", "src/b.c": "b"}
    for path, text in files.items():
        shop.write(path, text)
    os.utime(shop.path / "src/a.out", (0, 0))
    (shop.path / "app/empty").mkdir()
    entry = {
        "name": NAME,
        "files": {"/app": "app", "/src": "src", "/etc/machine-id": "id"}
        | {"/var/cache/apt/archives": "debs"},
        "run": [
            "python3 -m zipapp /app -o /app.pyz && make -C /src && sleep 1 && echo patched >/src/b.c",
            "echo mine | tee /var/log/dpkg.log /etc/passwd- /var/log/lastlog /var/cache/apt/b.bin",
            "stat -c '%Y %s' /etc/passwd /etc/sudoers.d/* >/seen; rm -r /opt/imgctl",
        ],
    }
    shop.set(images=[entry], build={**shop.catalog["build"], "builder": builder})
    built = shop.one("build", "--push", NAME)
    docker("rmi", "-f", built["id"])
    said = as_root(
        built["ref"],
        """python3 /app.pyz; ls /app | xargs; cat /etc/machine-id /var/cache/apt/archives/a_1_all.deb; echo
        cat /var/log/dpkg.log /etc/passwd- /var/log/lastlog /var/cache/apt/b.bin | xargs
        cat /src/a.out; echo; make -sn -C /src; su jenkins -c 'echo logged in'; ls /opt
        stat -c '%Y %s' /etc/passwd /etc/sudoers.d/* | cmp - /seen && echo same times""",
    )
    assert said.splitlines() == [
        *["zipped", "__main__.py empty tool.py tool.pyc", machine, "mine", "mine mine mine mine"],
        *["new", "cp b.c b.out", "logged in", "same times"],
    ]

    (shop.path / "app/another").mkdir()
    assert shop.one("plan")["reason"] == "files changed"


@pytest.mark.thorough
def test_an_index_that_run_makes_is_kept_and_make_sees_a_childs_source(shop):
    shop.write("parent/Makefile", "all.out: $(wildcard *.c)\n\tcat $^ >$@\n")
    shop.write("parent/a.c", "a")
    shop.write("b.c", "b")
    install = "apt-get update && apt-get install -y --no-install-recommends man-db && mandb"
    parent = {"name": f"p{NAME}", "files": {"/src": "parent"}, "run": [install, "make -C /src"]}
    child = {"name": NAME, "from": parent["name"], "files": {"/src/b.c": "b.c"}}
    shop.set(images=[parent, child])
    image = shop.by_name("ref", "build", "--push", "--all")[NAME]
    said = as_root(image, "whatis make; make -sC /src; cat /src/all.out")
    assert said.startswith("make (1)") and said.endswith("\nab")


def test_a_cache_mount_does_not_outlive_an_edit(shop):
    shop.write("own/Makefile", MAKEFILE)
    shop.write(
        "own/Dockerfile",
        "ARG BASE_IMAGE\nFROM ${BASE_IMAGE}\nCOPY a.c Makefile /src/\n"
        f"RUN --mount=type=cache,id={unique()},target=/out"
        " make -C /out -f /src/Makefile VPATH=/src a.out && cp /out/a.out /\n",
    )
    shop.set(images=[{"name": NAME, "dockerfile": "own/Dockerfile"}])
    for text in "first", "other":
        os.utime(shop.write("own/a.c", text), (1e9, 1e9))
        assert as_root(shop.one("build", NAME)["id"], "cat /a.out") == text


@pytest.mark.thorough
def test_unchanged_files_keep_their_layers_unless_their_order_would_change(shop):
    def publish(*commands, options=()):
        shop.set(images=[{"name": NAME, "files": {"/src": "src"}, "run": ["; ".join(commands)]}])
        built = shop.one("build", "--push", NAME, *options)
        return built["to_pull"], as_root(built["ref"], "make -sn -C /src a.out")

    shop.write("src/Makefile", MAKEFILE)
    shop.write("src/a.c", unique())
    os.utime(shop.write("src/large", os.urandom(9 << 20)), (1e9, 1e9))
    # The containerd store keeps whole seconds.
    make, pause, touch = "make -C /src a.out", "sleep 1", "touch /src/a.c"
    assert publish(pause, make, pause, touch)[1] == "cp a.c a.out"
    assert publish(pause, make, pause, touch, options=["--rebuild"]) == (0, "cp a.c a.out")
    to_pull, plan = publish(touch, pause, make)
    assert 0 < to_pull < 100_000 and plan == ""


@pytest.mark.thorough
def test_a_driver_that_copies_the_base_shows_a_change_that_keeps_size_and_time(quick):
    quick.only_checks("environment")
    hidden = "cp -p /etc/issue /tmp/a; printf X 1<>/etc/issue; touch -r /tmp/a /etc/issue"
    quick.set(images=[{"name": NAME, "run": [hidden]}])
    stack = tempfile.mkdtemp(dir="/var/tmp")
    try:
        with open(f"{stack}/daemon.json", "w") as settings:
            json.dump({"storage-driver": "vfs"}, settings)
        started = sh(ROOT / "scripts/stack", "start", stack)
        quick.env["DOCKER_HOST"] = started.split("DOCKER_HOST=")[1].split()[0]
        built = quick.one("build", "--push", NAME)
    finally:
        sh(ROOT / "scripts/stack", "remove", stack)
    assert as_root(built["ref"], "head -c1 /etc/issue") == "X"
    assert (
        sum(each["size"] for each in quick.published(NAME).manifest("latest")["layers"][2:]) < 1e5
    )


@pytest.mark.thorough
@pytest.mark.parametrize("year", ["0001", "9999"])
def test_a_base_may_say_any_time_of_itself(quick, small_base, repo, year):
    sh("crane", "copy", small_base, f"{(base := repo('debian'))}:12")
    config = {**json.loads(sh("crane", "config", small_base)), "created": f"{year}-01-01T00:00:00Z"}
    manifest = base.manifest("12")
    manifest["config"] = base.put_blob(json.dumps(config).encode(), manifest["config"]["mediaType"])
    base.put("12", manifest)
    quick.only_checks("os")
    quick.write("file", unique())
    quick.set(bases={"debian": base.name}, images=[{"name": NAME, "files": {"/file": "file"}}])
    written = int(as_root(quick.one("build", NAME)["id"], "stat -c %Y /file"))
    assert 0 < written < time.time() + 2 * 24 * 3600
