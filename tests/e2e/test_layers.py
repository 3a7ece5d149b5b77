"""What an assembled image holds, and which of its layers a change costs."""

import itertools
import json
import tempfile

import pytest

from support.proxy import Answer
from support.servers import tar_of
from support.stack import BUILD, BUILD_SETTINGS, REGISTRY, ROOT, derive, docker, inside, sh, unique

NAME = "t-linux-bookworm-note"
AWKWARD = r"""
mkdir -p /odd/empty /odd/$(printf 'long%.0s' {1..60})
cd /odd
echo setuid >program && chown 1014:3000000 program && chmod 4750 program
head -c 9000000 /dev/zero >large && ln large /usr/bin/linked && ln /usr/bin/tac base-linked
echo x >"$(printf 'not \xff UTF-8\n')x" && ln -s /nowhere dangling && mkfifo fifo
rm -r /usr/bin/yes /usr/share/doc/dash
rm -r /usr/share/doc/sed && ln -s gzip /usr/share/doc/sed
rm /etc/issue.net && mkdir /etc/issue.net && touch /etc/issue.net/file
rm -r /usr/share/doc/tar && mkdir /usr/share/doc/tar && touch /usr/share/doc/tar/only
cp -p /etc/issue /tmp/was && printf X 1<>/etc/issue && touch -r /tmp/was /etc/issue && rm /tmp/was
touch -d @1 old
chmod 700 /srv && echo mine >/var/log/app.log
cp /usr/bin/true capable
perl -e '@a = ("capable", "security.capability", pack "V5", 0x2000001, 1 << 13, 0, 0, 0);
    syscall(188, @a, 20, 0) == 0 or die $!'
"""
DESCRIBE = r"""
find /odd /usr/bin /usr/share/doc /etc/issue* /srv /var/log/app.log -printf '%p %y %m %U:%G %l\n' | sort | od -c | md5sum
md5sum /odd/large /etc/issue; stat -c %h /odd/large
perl -e '@a = ("/odd/capable", "security.capability", "x" x 20); syscall(191, @a, 20); print unpack "H*", $a[2]'
"""


def blobs(repository, tag="latest"):
    return {layer["digest"]: layer["size"] for layer in repository.manifest(tag)["layers"]}


def new_bytes(after, *before):
    return sum(size for blob, size in after.items() if not any(blob in each for each in before))


def as_root(image, script):
    return docker("run", "--rm", "--network=none", "-u0", "--entrypoint=sh", image, "-c", script)


def configured(image):
    config = json.loads(docker("inspect", "--format={{json .Config}}", image))
    return [config.get(key) or None for key in ("Env", "Cmd", "Entrypoint", "User", "WorkingDir")]


@pytest.mark.parametrize(
    "store",
    [
        "classic",
        pytest.param("containerd", marks=[pytest.mark.containerd_store, pytest.mark.thorough]),
    ],
)
def test_the_published_image_is_what_docker_would_build_and_is_the_tested_one(
    quick, small_base, tmp_path, store
):
    quick.component("note", AWKWARD, check=f"[ $(stat -c %Y /odd/old) = 1 ] # {unique()}")
    quick.set(images=[{"name": NAME, "env": {"A": "b $c"}, "entrypoint": ["env"], "workdir": "/w"}])
    built, published = quick.one("build", "--push", NAME), quick.published(NAME)
    assert built["id"] in (built["digest"], published.manifest("latest")["config"]["digest"])
    quick.run("render", NAME, "-o", tmp_path / "context")
    plain = docker("build", "-q", "--network=host", tmp_path / "context")

    docker("rmi", "-f", built["id"])
    docker("pull", built["ref"])
    described = as_root(built["ref"], DESCRIBE)
    assert "0100000200200000" in described and configured(built["ref"]) == configured(plain)
    assert described == as_root(plain, DESCRIBE)
    assert as_root(built["ref"], "head -c1 /etc/issue; ls /etc/shadow*") == "X/etc/shadow"
    sh("crane", "validate", "--remote", built["ref"])
    sh("skopeo", "copy", "--src-tls-verify=false", f"docker://{built['ref']}", f"oci:{tmp_path}/o")


def test_a_change_costs_only_its_own_layers(own_apt, apt):
    def publish(*packages):
        own_apt.set(images=[{"name": NAME, "apt": list(packages)}])
        own_apt.run("lock", "--update")
        return own_apt.one("build", "--push", NAME), blobs(own_apt.published(NAME))

    apt.add("small", "1")
    own_apt.component("note", "seq 1300000 >/opt/numbers; touch -d 2020-01-01 /opt/numbers")
    own_apt.set(pin_packages=True)
    built, first = publish()
    assert built["to_pull"] == built["compressed"] == sum(first.values())
    built, added = publish("small")
    assert 0 < built["to_pull"] == new_bytes(added, first) < 500_000

    # Another builder, no cache, no earlier image to take blobs from, and one core.
    own_apt.set(registry=f"{REGISTRY}/{unique()}", build={**BUILD_SETTINGS, "builder": "classic"})
    command = ["taskset", "1", BUILD / "imgctl", "build", "--push", "--rebuild", NAME]
    sh(*command, cwd=own_apt.path, env=own_apt.env)
    assert blobs(own_apt.published(NAME)) == added

    base = f"{own_apt.catalog['bases']['debian']}:12"
    derive(base, f"RUN echo {unique()} >/etc/motd", tag=base, push=True)
    built, moved = publish("small")
    # The base's own, and the records and accounts, which are dated just after the base.
    assert len(moved.keys() - added.keys()) == 3 and built["to_pull"] < 500_000
    assert built["to_pull_classic"] > 1_000_000


@pytest.mark.thorough
def test_a_refresh_costs_nothing_and_the_night_says_so(quick):
    quick.set(images=[NAME], nightly={"max_age": "7d"})
    assert "of which a runner pulls" in quick.run("build", "--push", NAME).stdout
    quick.shift_clock(8 * 86400)
    night = quick.json("nightly")
    assert (night["counts"]["built"], night["to_pull"], night["images"][0]["to_pull"]) == (1, 0, 0)
    quick.shift_clock(16 * 86400)
    assert "add up to 0 bytes to pull" in quick.run("nightly").stdout


@pytest.mark.thorough
@pytest.mark.parametrize("folder, by_engine", [("usr/lib", False), ("lib", True)])
def test_the_engine_copies_a_last_part_only_if_it_meets_a_link(quick, folder, by_engine):
    install = f"mkdir -p $PREFIX /out/{folder} && echo {unique()} >/out/{folder}/from-part"
    quick.component("tool", install, kind="part")
    done = quick.run("build", "t-linux-bookworm-tool", status=(0, int(by_engine)))
    assert ("COPY --from=part-tool" in done.stderr) == by_engine
    assert by_engine or inside("t-linux-bookworm-tool", "ls /lib/from-part") == "/lib/from-part"


@pytest.mark.thorough
def test_a_run_with_other_scripts_on_the_same_engine_changes_nothing(quick, engine):
    name, ours = f"{NAME}-tool", unique()
    quick.component("tool", "mkdir $PREFIX", kind="part")
    quick.component("note", f"echo {ours} >/note")
    draft = engine.hold("POST .*/build.*draft-", times=1)
    first = quick.start("--json", "build", name)
    draft.reached.wait()
    quick.component("note", f"echo {unique()} >/note")
    quick.run("build", name)
    draft.set()
    assert inside(json.loads(quick.finish(first).stdout)["images"][0]["id"], "cat /note") == ours


@pytest.mark.thorough
def test_a_bases_volumes_and_many_layers_are_no_trouble(quick, small_base):
    tag = f"{REGISTRY}/{unique()}/debian:12"
    derive(small_base, "RUN mkdir /v && echo base >/v/a", "VOLUME /v", tag=tag, push=True)
    more = [quick.write(f"{n}.tar", tar_of({"f": str(n)}, "w")) for n in range(92)]
    sh("crane", "append", "-b", tag, "-t", tag, *(f"-f={layer}" for layer in more))
    quick.set(bases={"debian": tag.removesuffix(":12")})
    quick.component(
        "note", "echo step >/v/b; for n in 1 2 3 4 5 6; do seq $n 1300000 >/opt/$n; done"
    )
    built = quick.one("build", "--push", NAME)
    assert len(quick.published(NAME).manifest("latest")["layers"]) <= 100
    assert inside(built["id"], "cat /v/a /v/b; ls /opt/6") == "base\nstep\n/opt/6"


@pytest.mark.thorough
@pytest.mark.parametrize("fault", ["refused", "cut", "load"])
def test_an_engine_that_loses_the_files_gives_no_verdict(quick, engine, fault):
    def cut(request):
        answer = request.forward()
        answer.body = itertools.islice(answer.body, 1)
        return answer

    refusal = Answer(500, {"message": "not today"})
    engine.on("/images/load" if fault == "load" else "/attach", cut if fault == "cut" else refusal)
    failed = quick.one("build", "--push", NAME, status=3)
    assert ("cut short" if fault == "cut" else "not today") in failed["error"]
    assert failed["verdict"] is None and not quick.published(NAME).tags()


@pytest.mark.thorough
@pytest.mark.containerd_store
def test_a_layer_that_the_engine_cannot_unpack_is_sent_again_or_is_an_error(quick, engine):
    def complain(request):
        request.forward().whole()
        return Answer(body={"stream": "Error unpacking image a: content digest b: not found\n"})

    quick.only_checks("environment")
    quick.set(images=[{"name": NAME, "run": ["echo a >/a"]}])
    loads = itertools.count()
    engine.on("/images/load", lambda request: complain(request) if next(loads) in (1, 3) else None)
    quick.run("build", NAME)
    first, short, whole = (len(request.body) for request in engine.seen("/images/load"))
    assert short < whole
    assert "Error unpacking image" in quick.one("build", NAME, status=3)["error"]


@pytest.mark.thorough
def test_no_room_for_the_files_is_the_hosts_fault(quick):
    quick.env["TMPDIR"] = "/proc/none"
    failed = quick.one("build", "--push", NAME, status=3)
    assert "TMPDIR names another folder" in failed["error"] and failed["verdict"] is None


# Every module is loaded from its .pyc, and that holds the code that compiling it gives.
BYTECODE = """
import glob, importlib.machinery as m, sys, warnings
warnings.simplefilter("ignore")
class Loader(m.SourceFileLoader):
    def source_to_code(self, *arguments, **options):
        sys.exit("out of date: " + self.path)
count = 0
for compiled in glob.glob("/opt/conda/lib/python*/**/*.%s.pyc" % sys.implementation.cache_tag, recursive=True):
    source = compiled.replace("__pycache__/", "").rsplit(".", 2)[0] + ".py"
    code = Loader("x", source).get_code("x")
    assert code == compile(open(source, "rb").read(), source, "exec", dont_inherit=True) or "nan" in open(source).read(), source
    count += 1
print(count)
"""


@pytest.mark.slow
@pytest.mark.parametrize("python", ["3.6", "3.7", "3.10", "3.12", "3.14"])
def test_each_python_uses_its_bytecode_as_it_is_rewritten(quick, python):
    quick.set(images=[{"name": f"t-linux-bookworm-py{python}", "waive": {"python-abi": "no gcc"}}])
    image = quick.one("build", "--all")["id"]
    assert int(docker("run", "--rm", "--network=none", image, "python", "-B", "-c", BYTECODE)) > 300


@pytest.mark.slow
def test_real_packages_give_the_same_layers_on_another_engine(ws, bases):
    name = "t-linux-bookworm-py3.10"
    entry = {"name": name, "apt": ["python3-yaml"], "conda": ["requests"], "pip": ["pygments"]}
    ws.set(bases=bases, build=BUILD_SETTINGS, pin_packages=True, images=[entry])
    ws.run("lock")

    def publish():
        ws.set(registry=f"{REGISTRY}/{unique()}")
        ws.run("build", "--push", name)
        return [layer["digest"] for layer in ws.json("size", name, "--brief")["layers"]]

    here = publish()
    stack = tempfile.mkdtemp(dir="/var/tmp")
    try:
        started = sh(ROOT / "scripts/stack", "start", stack, "--docker-28")
        ws.env["DOCKER_HOST"] = started.split("DOCKER_HOST=")[1].split()[0]
        assert publish() == here
    finally:
        sh(ROOT / "scripts/stack", "remove", stack)
