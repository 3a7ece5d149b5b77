"""The install scripts do what was written, on any machine and whatever the user's variables are."""

import io
import os
import re
import shutil
import ssl
import zipfile

import pytest

from support.cases import sampled
from support.proxy import Answer, Request
from support.servers import Channel, Index, Server
from support.stack import (
    BUILD_SETTINGS,
    REGISTRY,
    ROOT,
    derive,
    docker,
    inside,
    make_certificate,
    sh,
    unique,
)

NAME = "t-linux-bookworm"
PY = "t-linux-bookworm-py3.11"
LOCK = "images/catalog.lock.json"
thorough = pytest.mark.thorough

# Names that the scripts have a use for, or that bash has.
STEERING = dict.fromkeys("PACKAGES APT_PACKAGES".split(), "tree") | dict.fromkeys(
    "OWNER PREFIX VERSION COMPONENT SCRATCH HERE PACKAGED AHEAD_PATH LOCKED KEPT".split(), "ml-team"
)

BACKEND = """import os, zipfile
def build_wheel(folder, config_settings=None, metadata_directory=None):
    info = "NAME-1.0.dist-info/"
    with zipfile.ZipFile(folder + "/NAME-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("NAME.py", "SEEN = %r" % [os.environ.get(v) for v in ("PREFIX", "GEO_DATA")])
        wheel.writestr(info + "METADATA", "Metadata-Version: 2.1\\nName: NAME\\nVersion: 1.0\\n")
        wheel.writestr(info + "WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
        wheel.writestr(info + "RECORD", "")
    return "NAME-1.0-py3-none-any.whl"
"""


def project(name, folder=""):
    """A source archive as a forge makes them, of a project that needs no tools."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        system = '[build-system]\nrequires = []\nbuild-backend = "make"\nbackend-path = ["."]\n'
        archive.writestr("repo-main/README", name)
        archive.writestr(f"repo-main/{folder}pyproject.toml", system)
        archive.writestr(f"repo-main/{folder}make.py", BACKEND.replace("NAME", name))
    return packed.getvalue()


class Bucket(Index):
    """Like PyTorch's index, it forbids what it lacks."""

    def list_of(self, path):
        return super().list_of(path) or Answer(200 if path == "simple/" else 403)


def variables_of(image):
    return dict(line.split("=", 1) for line in docker("run", "--rm", image, "env").splitlines())


def test_the_tests_use_the_default_micromamba(bases):
    (default,) = re.findall(
        r"mambaorg/micromamba:([\d.]+)", (ROOT / "lib/config/settings.c").read_text()
    )
    assert [int(part) for part in default.split(".")] >= [2, 6]
    copy = f"COPY --from={bases['micromamba']} /bin/micromamba /bin/"
    assert inside(derive(f"{bases['debian']}:12", copy), "micromamba --version") == default


@pytest.mark.parametrize("how", sampled(["locked", "unlocked", "mirrored"], "locked"))
@pytest.mark.usefixtures("near_conda")
def test_an_environment_is_as_conda_and_pip_would_leave_it(quick, later, how):
    channel, forge = later(Channel()), later(Server())
    channel.add("fast", "1.0", build="plain")
    for level in (2, 3, 4):
        channel.add("fast", "1.0", f"__archspec 1 x86_64_v{level}", build=f"v{level}", number=level)
    for (
        processor
    ) in "haswell skylake_avx512 cascadelake icelake sapphirerapids zen2 zen3 zen4".split():
        channel.add("fast", "1.0", f"__archspec 1 {processor}", build=processor, number=5)
    channel.add("modern", "1.0", "__glibc >=2.36")
    script = 'export GEO_DATA="$CONDA_PREFIX/share/geo" FLAGS="-geo $FLAGS" MINE=theirs'
    more = {
        "etc/conda/activate.d/geo.sh": script,
        "etc/conda/env_vars.d/geo.json": '{"GEO_MODE": "a $b"}',
    }
    channel.add("geo", "1.0", "modern", more=more)
    urls = {name: f"{forge.url}/{name}/main.zip" for name in ("one", "two", "three")}
    for name in urls:
        forge.files[f"{name}/main.zip"] = project(name, "python/" * (name == "three"))
    urls["three"] += "#subdirectory=python"
    entry = {
        "name": PY,
        "conda": ["fast", "geo >=1,<2"],
        "conda_channels": [f"{channel.url}/team"],
        "pip": [f"{name} @ {url}" for name, url in urls.items()],
        "env": {**STEERING, "FLAGS": "-mine", "MINE": "mine"},
        "run": ['echo "$GEO_DATA $FLAGS" >/seen'],
    }
    quick.set(images=[entry], pin_packages=how != "unlocked")
    quick.set(mirror=f"{REGISTRY}/{unique()}" if how == "mirrored" else None)
    quick.run("lock")
    if how == "mirrored":
        quick.set(build={**BUILD_SETTINGS, "network": "none"})
    image = quick.one("build", PY)["id"]

    wanted = {
        **STEERING,
        "CONDA_PREFIX": "/opt/conda",
        "GEO_DATA": "/opt/conda/share/geo",
        "GEO_MODE": "a $b",
        "FLAGS": "-geo -mine",
        "MINE": "mine",
    }
    assert wanted.items() <= variables_of(image).items()
    script = """cat /seen; python -c 'import one, two, three; print(*three.SEEN)'; cd /opt/conda/conda-meta
        ls fast-*; tail -n 1 history; grep -A1 '"depends"' geo-*.json | tail -n 1 | tr -d ' '
        stat -c %U ../lib/python3.11/site-packages/one.py; ls -A /tmp; command -v tree; pip freeze"""
    said = inside(image, script).splitlines()
    assert said[:6] == [
        "/opt/conda/share/geo -geo -mine",
        "ml-team /opt/conda/share/geo",
        "fast-1.0-plain.json",
        '# update specs: ["python=3.11", "pip", "fast", "geo >=1,<2"]',
        '"modern"',
        "jenkins",
    ]
    frozen = [re.sub("sha256=\\w+&?", "", line).rstrip("#") for line in said[6:]]
    assert {f"{name} @ {url}" for name, url in urls.items()} <= set(frozen)
    assert frozen[0].startswith("one @ "), "nothing is left in /tmp, and tree is not installed"


@pytest.mark.parametrize("how", sampled(["locked", "unlocked"], "locked"))
def test_apt_does_what_was_written_and_keeps_to_its_own_cache(own_apt, apt, how):
    ws = own_apt
    base = f"{ws.catalog['bases']['debian']}:12"
    hook = 'DPkg::Post-Invoke { "rm -f /var/cache/apt/archives/*.deb || true"; };'
    variables = " ".join(f"{name}={value}" for name, value in STEERING.items())
    derive(
        base,
        "COPY hook /etc/apt/apt.conf.d/docker-clean",
        "COPY hook /var/cache/apt/archives/theirs.deb",
        f"ENV {variables}",
        files={"hook": hook},
        tag=base,
        push=True,
    )
    for name in ("tree", "tool", "listed"):
        apt.add(name, "1.0")
    apt.add("later", "2:1.0")
    script = """apt-get update; apt-get install -qy --download-only later; apt-get -s install tree >/dev/null
        apt_install tool; echo $OWNER $SCRATCH $PACKAGES $PREFIX >/seen; trap true EXIT"""
    ws.component("theirs", script, uses=["PACKAGES"])
    entry = {"name": f"{NAME}-theirs", "apt": ["listed"], "args": {"PACKAGES": "an-argument"}}
    ws.set(images=[entry], pin_packages=how == "locked")
    ws.run("lock")
    image = ws.one("build", "--all")["id"]
    said = inside(image, "cat /seen; ls /versions /var/cache/apt/archives/*.deb")
    layers = docker("history", "--no-trunc", "--format={{.CreatedBy}}", image).splitlines()
    assert {"deb listed 1.0", "deb tool 1.0"} <= set(layers), "each run of apt has its own layers"
    assert said.split() == [
        *"ml-team ml-team an-argument /opt/theirs".split(),
        "/var/cache/apt/archives/later_2%3a1.0_all.deb",
        "/var/cache/apt/archives/theirs.deb",
        *"/versions: listed tool".split(),
    ]


@pytest.mark.parametrize("where", sampled(["component", "entry", "run"], "component"))
def test_a_mirror_that_is_being_synced_is_tried_again_and_is_no_verdict(own_apt, apt, where):
    apt.add("tool", "1.0")
    listing = apt.list_of("Packages").whole()
    syncing = f"SHA256:\n {'0' * 64} {len(listing) + 1} Packages\n"
    apt.files["Release"] = f"Date: Sat, 01 Jan 2022 00:00:00 UTC\n{syncing}".encode()
    sized = {"Content-Length": str(len(listing)), "Connection": "close"}
    apt.hooks.insert(0, ("/Packages$", lambda _: Answer(body=listing, headers=sized)))
    own_apt.component("theirs", "apt_install tool")
    entry = {
        "component": {"name": f"{NAME}-theirs"},
        "entry": {"name": NAME, "apt": ["tool"]},
        "run": {"name": NAME, "run": ["apt-get update"]},
    }[where]
    own_apt.set(images=[entry])
    image = own_apt.one("build", "--all", status=3)
    assert "Mirror sync in progress?" in image["error"] and image["verdict"] is None
    assert len(apt.seen("/Release$")) == 3


@pytest.mark.parametrize("builder", sampled(["auto", "classic"], "auto"))
def test_every_step_trusts_the_ca_file_and_the_image_does_not(
    quick, small_base, later, tmp_path, builder
):
    certificate, key = make_certificate(tmp_path)
    server = later(Server(tls=(certificate, key)))
    server.server.socket.context.verify_mode = ssl.CERT_NONE
    server.files["file"] = b"fetched\n"
    place = f"{REGISTRY}/{unique()}/debian"
    bundle = "/etc/ssl/certs/ca-certificates.crt"
    derive(small_base, f"COPY own {bundle}", files={"own": "# own\n"}, tag=f"{place}:12", push=True)

    def get(name):
        return f"/usr/lib/ap?/ap?-helper download-file {server.url}/file /tmp/{name}"

    skeleton = (ROOT / "Dockerfile.base").read_text()
    quick.write(
        "Dockerfile.base", skeleton.replace("USER root\n", f"USER root\nRUN \\\n {get('a')}\n")
    )
    quick.component("theirs", get("b"))
    # The second is as under sudo, and the third as after update-ca-certificates.
    commands = [
        f"env -i {get('c')}; echo '# added' >>{bundle}",
        f"cp {bundle} /kept; : >{bundle}; {get('d')}; mv /kept {bundle}",
    ]
    quick.set(
        images=[{"name": f"{NAME}-theirs", "run": commands}],
        bases={**quick.catalog["bases"], "debian": place},
        build={"network": "host", "ca_file": str(certificate), "builder": builder},
    )
    image = quick.one("build", "--all")["id"]
    line = certificate.read_text().splitlines()[3]
    script = f"cat /tmp/? {bundle}; grep -rlsF '{line}' /etc /opt /tmp /root /.[a-z]*; ls -d /.imgctl* 2>/dev/null; true"
    assert inside(image, script).split("\n") == ["fetched"] * 4 + ["# own", "# added"]
    assert "SSL_CERT_FILE" not in variables_of(image)
    if builder == "classic":
        return

    # An own Dockerfile keeps its base's shell, and a stage that has none.
    derive(f"{place}:12", 'SHELL ["/bin/bash", "-c"]', tag=f"{place}:12", push=True)
    quick.write(
        "own/Dockerfile",
        'ARG BASE_IMAGE\nFROM scratch AS bare\nCOPY probe /\nRUN ["/probe", "--version"]\n'
        f"FROM ${{BASE_IMAGE}}\nCOPY --from=bare /probe /opt/\nRUN [[ 1 ]] && {get('a')}\nCOPY . /src",
    )
    shutil.copy("/sbin/ldconfig", quick.path / "own/probe")  # A static program.
    quick.set(images=[{"name": NAME, "dockerfile": "own/Dockerfile"}])
    said = inside(quick.one("build", "--all")["id"], f"{script}; ls -A /src")
    assert said.split("\n") == ["fetched", "# own", "Dockerfile", "probe"]


@thorough
@pytest.mark.usefixtures("near_conda")
def test_an_index_that_forbids_what_it_lacks_can_be_locked(quick, later):
    usual, bucket = later(Index()), later(Bucket())
    usual.add("plain", "1.0")
    bucket.add("torch", "1.0", "plain")

    def lock(*wanted, status=0, index=usual):
        lines = [f"--extra-index-url {bucket.url}/simple", *wanted]
        entry = {"name": PY, "pip": lines, "pip_index": f"{index.url}/simple"}
        quick.set(images=[entry], pin_packages=True)
        return quick.one("lock", status=status).get("error")

    lock("torch")
    usual.add("plain", "2.0")
    lock("torch", "plain>=2")
    assert '"plain 2.0 ' in (quick.path / LOCK).read_text()
    assert "No matching distribution found for plian" in lock("plian", status=2)
    assert "No matching distribution found for troch" in lock("troch", status=2, index=bucket)
    assert "conflict" in lock("torch", "plain==1.0", "plain==2.0", status=2)
    bucket.list_of = lambda path: Answer(403)
    assert "refuses the login" in lock("torch>0", status=3, index=bucket)


@thorough
@pytest.mark.usefixtures("near_conda")
def test_a_scripts_options_for_pip_count_under_a_lock(quick, later):
    index = later(Index())
    for name in ("users", "aside", "pretended", "direct"):
        index.add(name, "1.0")
    url = f"{index.url}/files/direct-1.0-py3-none-any.whl"
    pip = f"pip install -qi {index.url}/simple"
    script = f"{pip} --user users\n{pip} -t/aside aside 'direct @ {url}'\n{pip} --dry-run pretended"
    quick.component("theirs", script, late=True)
    quick.set(images=[{"name": f"{PY}-theirs", "user": "root"}], pin_packages=True)
    quick.run("lock")
    script = "ls /root/.local/lib/*/site-packages/*.py; pip freeze --path /aside; pip freeze | grep -c pretended; true"
    said = inside(quick.one("build", "--all")["id"], script)
    assert re.sub("#.*", "", said).splitlines() == [
        "/root/.local/lib/python3.11/site-packages/users.py",
        "aside==1.0",
        f"direct @ {url}",
        "0",
    ]


@thorough
@pytest.mark.usefixtures("near_conda")
def test_a_child_adds_to_its_parents_activation_and_history(quick, later):
    channel = later(Channel())
    channel.add("held", "1.0", more={"etc/conda/activate.d/a.sh": 'export FLAGS="-a $FLAGS"'})
    channel.add("extra", "1.0", more={"etc/conda/activate.d/b.sh": 'export FLAGS="-b $FLAGS"'})
    parent = {"name": PY, "conda": ["held >=1,<2"], "conda_channels": [f"{channel.url}/team"]}
    install = f"micromamba install -qy -c {channel.url}/team extra; micromamba env export --from-history >/asked"
    child = {"name": f"u{PY}", "from": PY, "run": [install]}
    quick.set(images=[parent, child], pin_packages=True)
    quick.run("lock")
    image = quick.by_name("id", "build", "--push", "--all")[child["name"]]
    assert variables_of(image)["FLAGS"].split() == ["-b", "-a"]
    asked = inside(image, "cat /asked")
    assert "held" in asked and "<2" in asked and "openssl" not in asked


@thorough
def test_a_rendered_context_for_buildkit_leaves_nothing_in_a_lower_layer(own_apt, apt, tmp_path):
    apt.add("tool", "1.0")
    entry = {"name": NAME, "apt": ["tool"], "run": ["true"]}
    certificate, _ = make_certificate(tmp_path)
    build = {"network": "host", "ca_file": str(certificate), "builder": "buildkit"}
    own_apt.set(images=[entry], build=build)
    own_apt.run("render", NAME, "-o", "context")
    # Not every docker command has BuildKit, which the engine has.
    sh("tar", "-cf", tmp_path / "context", "-C", own_apt.path / "context", ".")
    tag, engine = f"{REGISTRY}/rendered:{unique()}", os.environ["DOCKER_HOST"]
    path, headers = (
        f"/build?version=2&networkmode=host&t={tag}",
        {"Content-Type": "application/x-tar"},
    )
    Request("POST", path, headers, (tmp_path / "context").read_bytes(), engine).forward().whole()
    assert inside(tag, "cat /versions/tool") == "1.0"
    docker("save", "-o", tmp_path / "saved", tag)
    assert certificate.read_bytes().splitlines()[3] not in (tmp_path / "saved").read_bytes()


@pytest.mark.slow
def test_two_builds_of_a_compiler_differ_for_ccache(ws, bases):
    ws.set(images=[f"{NAME}-gcc13.2", f"{NAME}-gcc13.3"], bases=bases, build=BUILD_SETTINGS)
    images = ws.by_name("id", "build", "--all").values()
    assert len({inside(image, "cat $CC") for image in images}) == 2
