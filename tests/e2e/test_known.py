"""Known layers: a locked package is installed once, and an image of such layers is the plain build's."""

import json
import os
import random
import shutil

import pytest

from support.cases import repeats
from support.nodes import Node
from support.servers import Channel, Index
from support.signing import Key
from support.stack import REGISTRY, docker, inside, sh, unique, until

NAME = "k-linux-bookworm-py3.11"
SITE = "/opt/conda/lib/python3.11/site-packages"
# Bytecode is compared by what it loads as. That of Python's own modules is whatever has run so far.
DESCRIBE = r"""python -B - <<'END'
import hashlib, marshal, os
def flat(code):
    inner = [flat(each) for each in code.co_consts if hasattr(each, "co_code")]
    return code.co_filename, code.co_name, code.co_code, code.co_names, inner
for folder, folders, files in os.walk("/opt/conda"):
    for path in sorted(os.path.join(folder, name) for name in folders + files):
        if "__pycache__" in path and "site-packages" not in path or "/pip/" in path:
            continue
        about, held = os.lstat(path), b""
        if os.path.islink(path):
            held = os.readlink(path).encode()
        elif os.path.isfile(path) and "/conda-meta/" not in path or path.endswith("/history"):
            held = open(path, "rb").read()
        if path.endswith(".pyc"):
            source = path.replace("__pycache__/", "").split(".cpython")[0] + ".py"
            is_fresh = int.from_bytes(held[8:12], "little") == int(os.stat(source).st_mtime)
            held = repr((is_fresh, flat(marshal.loads(held[16:])))).encode()
        print(path, oct(about.st_mode), about.st_uid, about.st_gid, hashlib.md5(held).hexdigest())
END"""


def noise(seed, megabytes=9):
    return random.Random(seed).randbytes(megabytes << 19).hex()


@pytest.fixture
def index(later):
    return later(Index(login=("reader", unique())))


def lend_login(ws, index):
    (ws.home / ".netrc").write_text(index.netrc())
    ws.set(defaults={**ws.catalog["defaults"], "secrets": {"netrc": {"file": "~/.netrc"}}})


@pytest.fixture
def locked(quick, near_conda, index):
    """Its shelf is its own."""
    quick.keep_own_cache()
    quick.only_checks("imports")
    quick.set(pin_packages=True)
    lend_login(quick, index)
    quick.made = []

    def publish(*pip, status=0, **more):
        entry = {"name": NAME, "pip": list(pip), "pip_index": f"{index.url}/simple", **more}
        quick.set(images=[entry])
        quick.run("lock")
        index.requests.clear()
        done = quick.run("--json", "build", "--push", NAME, status=status)
        (image,) = json.loads(done.stdout)["images"]
        quick.made.append(image["id"])
        return {**image, "said": done.stderr}

    quick.publish = publish
    return quick


def downloads(index):
    served = [each for each in index.seen("GET /files/") if "Authorization" in each.headers]
    return sorted(each.path.split("/")[-1].split("-py3")[0] for each in served)


def forget(ws):
    """All but the registry."""
    shutil.rmtree(ws.home / ".cache")
    while ws.made:
        docker("rmi", "-f", ws.made.pop())


def assert_is_plain_build(ws, image, folder):
    shutil.rmtree(folder, ignore_errors=True)
    ws.run("render", NAME, "-o", folder)
    plain = f"{REGISTRY}/plain:{unique()}"
    login = f"--secret=id=netrc,src={ws.home}/.netrc"
    command = ["/usr/bin/docker", "build", "-q", "--network=host", login, "-t", plain, folder]
    sh(*command, env={**os.environ, "DOCKER_BUILDKIT": "1"})
    ours, theirs = (set(inside(each, DESCRIBE).splitlines()) for each in (image["id"], plain))
    docker("rmi", "--no-prune", plain)
    assert len(ours) > 500 and ours == theirs, (sorted(ours - theirs), sorted(theirs - ours))


def add_wheels(index):
    """Two large ones share a namespace, and `left` and `right` own one path."""
    for name in ("bigone", "bigtwo"):
        index.add(name, "1", more={"space/__init__.py": "X = 1", f"space/{name}.txt": noise(name)})
    for version in "12":
        script = f"[console_scripts]\ntool = tool:main{version}\n"
        more = {f"tool-{version}.dist-info/entry_points.txt": script}
        more[f"tool-{version}.data/data/share/tool/{version}"] = version
        index.add("tool", version, code=f"def main{version}(): pass", more=more)
        for name in ("left", "right"):
            index.add(name, version, more={"both.py": f"WHO = '{name}{version}'"})
    index.add("six", "99")


@pytest.mark.parametrize("goes_on", [False, *repeats(True)])
def test_a_change_installs_only_what_is_new_here_and_on_another_machine(
    locked, index, later, tmp_path, goes_on
):
    ws, channel = locked, later(Channel())
    Key(ws.home / "ci")
    ws.set(signing_key={"file": "~/ci.pem"})
    add_wheels(index)
    channel.add("heavy", "1", more={"share/heavy/data": noise("heavy")})
    channel.add("light", "1")
    conda = {"conda": ["heavy"], "conda_channels": [f"{channel.url}/team"]}
    ws.publish("bigone", "bigtwo", "tool==1", **conda)
    assert downloads(index) == ["bigone-1", "bigtwo-1", "tool-1"]

    changed = ws.publish("bigone", "bigtwo", "tool==2", **conda)
    assert downloads(index) == ["tool-2"] and "2 of 3 wheels are known" in changed["said"]
    assert changed["to_pull_classic"] < 1e6 and "install entry-pip" not in changed["said"]
    assert changed["reused"]["bytes"] > 0.95 * changed["reused"]["of_bytes"]
    assert " kB\n" in changed["said"].split("  load ")[-1]

    forget(ws)
    channel.requests.clear()
    conda["conda"] = ["heavy", "light"]
    clash = ws.publish("bigone", "bigtwo", "tool==1", "left==1", "right==1", **conda)
    assert set(downloads(index)) == {"left-1", "right-1"} and not channel.seen("GET .*heavy")
    assert_is_plain_build(ws, clash, tmp_path / "plain")
    if not goes_on:
        return

    # What another key has signed is made again.
    forget(ws)
    Key(ws.home / "other")
    ws.set(signing_key={"file": "~/other.pem"})
    assert "the key has not signed it" in ws.publish("bigone")["said"]
    assert downloads(index) == ["bigone-1"]


@pytest.mark.thorough
@pytest.mark.parametrize(
    "before, after", [("ENV PIP_NO_COMPILE=0", ""), ("", "ENV PIP_NO_COMPILE=0")]
)
def test_pips_settings_count_where_they_would_in_a_plain_build(
    locked, index, tmp_path, before, after
):
    add_wheels(index)
    locked.publish("tool==1")
    lines = [
        "FROM base",
        "USER root",
        before,
        "@COMPONENTS@",
        "@ENVIRONMENT@",
        after,
        "USER jenkins",
    ]
    locked.write("Dockerfile.base", "\n".join(lines))
    image = locked.publish("tool==1", "left==1")
    assert ("tool.cpython" in inside(image["id"], f"ls {SITE}/__pycache__; :")) == (not before)
    assert_is_plain_build(locked, image, tmp_path / "plain")


@pytest.mark.thorough
@pytest.mark.parametrize("local", ["aaa", "zzz"])
def test_a_file_that_a_wheel_shares_with_a_local_one_is_pips_to_settle(
    locked, index, tmp_path, local
):
    add_wheels(index)
    wheel = f"{local}-1-py3-none-any.whl"
    locked.write(wheel, index.add(local, "1", more={"both.py": "WHO = 'mine'"}))
    image = locked.publish("left==1", f"./{wheel}")
    assert "share a file" in image["said"]
    assert_is_plain_build(locked, image, tmp_path / "plain")


@pytest.mark.thorough
def test_what_was_made_of_unsigned_layers_is_not_used_under_a_key(locked, index):
    add_wheels(index)
    locked.publish("bigone")
    forget(locked)
    locked.publish("bigone", "tool==1")
    assert downloads(index) == ["tool-1"]
    Key(locked.home / "ci")
    locked.set(signing_key={"file": "~/ci.pem"})
    locked.publish("bigone", "tool==1", "left==1")
    assert downloads(index) == ["bigone-1", "left-1", "tool-1"]


@pytest.mark.lean
def test_a_part_that_is_damaged_or_has_another_keys_signature_is_made_again(quick):
    ws, name = quick, f"{unique()}-linux-bookworm"
    ws.keep_own_cache()
    ws.only_checks()
    ws.component(
        "blob", 'mkdir "$PREFIX"; head -c 9000000 /dev/urandom >"$PREFIX/blob"', kind="part"
    )
    ws.set(images=[{"name": name, "with": ["blob"]}])

    def publish(signer):
        Key(ws.home / signer)
        ws.set(signing_key={"file": f"~/{signer}.pem"})
        return ws.run("build", "--push", name).stderr

    publish("theirs")
    shutil.rmtree(ws.home / ".cache")
    assert "the key has not signed it" in publish("ours")

    shelf = ws.home / ".cache/imgctl/layers-v1"
    blob = max(shelf.iterdir(), key=lambda path: path.stat().st_size)
    blob.write_bytes(bytes(blob.stat().st_size))
    ws.set(registry=None, build={**ws.catalog["build"], "cache_size": "5MB"})
    docker("rmi", "-f", *docker("images", "-q", f"localhost/imgctl/{name}").split())
    assert inside(ws.one("build", name)["id"], "wc -c </opt/blob/blob") == "9000000"
    assert sum(each.stat().st_size for each in shelf.iterdir()) <= 5e6


@pytest.mark.thorough
@pytest.mark.parametrize("damage", ["bytes", "cut", "gone", "records", "digit"])
def test_a_damaged_layer_is_made_again(locked, index, damage):
    ws, big = locked, noise(unique())
    ws.set(registry=None)
    index.add("big", "1", more={"big.txt": big})
    ws.set(images=[{"name": NAME, "pip": ["big"], "pip_index": f"{index.url}/simple"}])
    ws.run("lock")
    docker("rmi", "-f", ws.one("build", NAME)["id"])
    shelf = ws.home / ".cache/imgctl/layers-v1"
    record = max(shelf.glob("stock-*"), key=lambda path: path.stat().st_mtime_ns)
    diff_id, _, _, digest, _ = json.loads(record.read_text().split("\n")[0])["layers"][0]
    blob = shelf / digest.removeprefix("sha256:")
    content = blob.read_bytes()
    {
        "bytes": lambda: blob.write_bytes(content[:5000] + bytes(9) + content[5009:]),
        "cut": lambda: blob.write_bytes(content[:5000]),
        "gone": blob.unlink,
        "digit": lambda: record.write_text(record.read_text().replace(diff_id[-8:], "0" * 8)),
        "records": lambda: [each.write_text("{") for each in shelf.glob("[sb][tl]*-*")],
    }[damage]()
    index.requests.clear()
    again = ws.one("build", NAME)["id"]
    assert inside(again, f"head -c 64 {SITE}/big.txt") == big[:64]
    assert downloads(index) == ["big-1"]

    assert ws.json("prune", "--min-age=1s", "--dry-run")["cache_freed"] < 1e5
    ws.set(build={**ws.catalog["build"], "cache_size": "5MB"})
    docker("rmi", "-f", again)
    ws.run("build", NAME)
    assert 0 < sum(each.stat().st_size for each in shelf.iterdir()) <= 5e6


@pytest.mark.thorough
def test_a_huge_wheel_is_loaded_while_the_next_is_installed(locked, index):
    index.add("huge", "1", more={"huge.txt": noise("huge", 70)})
    index.add("tardy", "1")
    entry = {"name": NAME, "pip": ["huge", "tardy"], "pip_index": f"{index.url}/simple"}
    locked.set(images=[entry])
    locked.run("lock")
    tardy = index.hold("GET /files/tardy")
    index.hooks.reverse()  # The hold comes before the answer.
    build = locked.start("build", "--push", NAME)
    until(lambda: docker("images", "-q", f"*/imgctl/draft-ahead-{NAME}"))
    tardy.set()
    said = build.communicate()[1]
    assert build.returncode == 0 and said.index("  load 1 of") < said.index("installed tardy")
    assert not docker("images", "-q", "*/imgctl/draft-ahead-*")


@pytest.mark.thorough
def test_gc_and_prune_keep_what_the_lock_needs(locked, index):
    ws = locked
    add_wheels(index)
    ws.publish("bigone")
    ws.publish("bigtwo")
    ws.shift_clock(100 * 86400)
    ws.run("gc", "--apply")
    for each in (ws.home / ".cache/imgctl/layers-v1").iterdir():
        os.utime(each, (0, 0))
    assert 4e6 < ws.json("prune", "--min-age=1000d")["cache_freed"] < 8e6
    forget(ws)
    ws.publish("bigone", "bigtwo")
    assert downloads(index) == ["bigone-1"]


@pytest.mark.thorough
@pytest.mark.parametrize("seed", [1, 2])
def test_any_history_gives_the_files_of_a_clean_install(locked, index, later, tmp_path, seed):
    ws, dice, channel = locked, random.Random(seed), later(Channel())
    add_wheels(index)
    for name in ("heavy", "hefty"):
        channel.add(name, "1", more={f"share/{name}/data": noise(name)})
    channel.add("clobber", "1", more={"share/hefty/data": "other"})
    channel.add(
        "scripted", "1", more={"bin/.scripted-post-link.sh": "ls $PREFIX/share >$PREFIX/seen"}
    )
    channel.add("light", "1")
    wheels = ["bigone", "bigtwo", "tool=={}", "left=={}", "right=={}", "six"]
    conda = ["heavy", "hefty", "clobber", "scripted", "light"]
    more = {"conda_channels": [f"{channel.url}/team"]}
    ws.publish("bigone", "left==1", conda=["heavy", "hefty"], **more)
    for _ in range(6):
        asked = [each.format(dice.choice("12")) for each in dice.sample(wheels, dice.randint(1, 5))]
        more["conda"] = dice.sample(conda, dice.randint(1, 3))
        image = ws.publish(*asked, **more)
        assert_is_plain_build(ws, image, tmp_path / "plain")


@pytest.mark.thorough
def test_a_node_that_keeps_no_blob_pulls_all_above_a_change(locked, index, later, tmp_path):
    add_wheels(index)
    node = later(Node(tmp_path / "node", REGISTRY))
    locked.publish("bigone", "bigtwo", "tool==1")
    node.pull(locked.published(NAME))
    for asked in (["bigone", "bigtwo", "tool==2"], ["bigtwo", "tool==2"]):
        image = locked.publish(*asked)
        assert node.pull(locked.published(NAME))[0] == image["to_pull_classic"]
    assert image["to_pull_classic"] > image["to_pull"]


@pytest.mark.parametrize("goes_on", [False, *repeats(True)])
def test_uv_locks_what_pip_would(quick, near_conda, index, goes_on):
    def lock(*pip, **more):
        """What is locked, and whether pip chose it. The rest of the lock stays."""
        quick.set(pin_packages=True, images=[{"name": NAME, "pip": list(pip), **more}])
        said = quick.run("lock").stderr
        sets = json.loads((quick.path / "images/catalog.lock.json").read_text())["package_sets"]
        return sets["entry-pip"]["pip"], "install entry-pip" in said

    def versions(*pip):
        pins, by_pip = lock(*pip, pip_index=f"{index.url}/simple")
        return [" ".join(pin.split()[:2]) for pin in pins], by_pip

    lend_login(quick, index)
    by_uv, used_pip = lock("attrs", "requests[socks]<2.32")
    assert not used_pip and len(by_uv) > 4
    index.add("plain", "1", "near~=1.0")
    index.add("near", "1.0")
    index.add("capped", "1")
    index.add("capped", "2", "packaging<2")
    index.add("packaging", "1")
    index.add("daring", "1", "early>=1b1")
    index.add("early", "1")
    index.add("early", "2rc1")
    assert versions("capped") == (["capped 2", "packaging 1"], True)
    if not goes_on:
        return
    assert versions("plain") == (["near 1.0", "plain 1"], False)
    assert versions("daring") == (["daring 1", "early 2rc1"], True)
    assert lock("attrs", "requests[socks]<2.32", env={"PIP_RETRIES": "4"}) == (by_uv, True)
