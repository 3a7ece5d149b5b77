"""The real parts: the programs under test, the engine of scripts/stack, and registries."""

import fcntl
import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

import yaml

from support import usage
from support.oci import Repository

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("IMGCTL_BUILD", ROOT / "build")).resolve()
SHARED_DATA = ROOT.parent / "shared" / "data"
REGISTRY = os.environ.get("REGISTRY")
# The cache of layers that the tests of one run share, as they share the engine's.
SHELF = os.environ.get("IMGCTL_TESTS_SHELF")
# docker-registry would take a variable that starts with REGISTRY_ for one of its settings.
REGISTRY_PROGRAM = os.environ.get("STACK_REGISTRY_PROGRAM", "docker-registry")
BUILD_SETTINGS = {"network": "host", "ca_file": "/etc/ssl/certs/ca-certificates.crt"}
# These save a third of each start. ASan's strstr measures all of the text at each call, and libgit2
# searches the host's authorities with it.
ASAN_OPTIONS = (
    "exitcode=99:malloc_context_size=6:quarantine_size_mb=16"
    ":intercept_strstr=0:detect_odr_violation=0"
)


def sh(*command, status=0, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == status, f"{command}: {done.stdout}{done.stderr}"
    return done.stdout.strip()


def docker(*arguments, **options):
    return sh("docker", *arguments, **options)


def inside(image, script):
    """What a shell script prints in an image, without its entrypoint's banner."""
    return docker("run", "--rm", "--network=none", "--entrypoint=sh", image, "-c", script)


def containers():
    return set(docker("ps", "-aq").split())


def on_podman():
    return "Podman" in docker("version")


def unique(prefix="t"):
    return prefix + uuid.uuid4().hex[:8]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def until(condition, seconds=120):
    """Waits for something that must happen. The limit only keeps a broken run from hanging."""
    start = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - start
        assert waited < seconds, "it never happened"
        time.sleep(min(0.02 + waited / 20, 0.5))  # Asking takes CPU from what is waited for.
    return value


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def turn(name):
    """Keeps tests that run side by side from making the same thing at once."""
    with open(Path(tempfile.gettempdir(), f"imgctl-tests-{name}.lock"), "w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def derive(parent, *instructions, tag=None, files=None, push=False, shared=None):
    """An image made of another and some Dockerfile lines. One that is shared has that name, and
    comes from the engine's cache for all but the first to ask."""
    if shared:
        with turn(shared):
            return derive(parent, *instructions, tag=f"{REGISTRY}/shared:{shared}", files=files)
    tag = tag or f"{REGISTRY}/planted:{unique()}"
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "Dockerfile").write_text("\n".join([f"FROM {parent}", *instructions]))
        for name, content in (files or {}).items():
            Path(folder, name).write_bytes(
                content.encode() if isinstance(content, str) else content
            )
        docker(
            "build",
            "-q",
            "--force-rm",
            "--network=host",
            "-t",
            tag,
            folder,
            env={**os.environ, "DOCKER_BUILDKIT": "0"},
        )
    if push:
        docker("push", "-q", tag)
    return tag


def make_bases(*arguments, place="base", options=()):
    made = sh(ROOT / "scripts/make-cuda-base", *options, f"{REGISTRY}/{place}", *arguments)
    return yaml.safe_load(made)["bases"]


def make_certificate(folder):
    """One certificate for 127.0.0.1 and registry.test that is also its own authority, and a client's."""
    cert, key = folder / "cert.pem", folder / "key.pem"
    sh(
        *"openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=test".split(),
        "-addext",
        "subjectAltName=IP:127.0.0.1,DNS:registry.test",
        "-keyout",
        key,
        "-out",
        cert,
    )
    shutil.copy(cert, folder / "ca.pem")
    return cert, key


class Process:
    """A server that is killed at the end of a test."""

    def __init__(self, *command, env=None):
        self.process = subprocess.Popen(
            list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=env
        )

    def stop(self):
        self.process.kill()
        self.process.wait()


class Registry:
    """A docker-registry of one's own."""

    def __init__(self, folder, login=None, tls=False):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.host = f"127.0.0.1:{self.port}"
        config = {
            "version": 0.1,
            "log": {"level": "error", "accesslog": {"disabled": True}},
            "storage": {
                "filesystem": {"rootdirectory": str(self.folder)},
                "delete": {"enabled": True},
            },
            "http": {"addr": self.host},
        }
        if login:
            (self.folder / "htpasswd").write_text(sh("htpasswd", "-Bbn", "-C4", *login))
            config["auth"] = {"htpasswd": {"realm": "test", "path": str(self.folder / "htpasswd")}}
        if tls:
            self.ca, key = make_certificate(self.folder)
            config["http"]["tls"] = {"certificate": str(self.ca), "key": str(key)}
        (self.folder / "config.yml").write_text(yaml.safe_dump(config))
        self.start()

    def start(self):
        command = [REGISTRY_PROGRAM, "serve", self.folder / "config.yml"]
        self.process = subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        until(lambda: listens(self.port))

    def stop(self):
        self.process.kill()
        self.process.wait()


class Workspace:
    """A folder with a catalog, and imgctl run in it with a home of its own."""

    def __init__(self, folder, **catalog):
        self.path = Path(folder) / "work space é"
        self.home = Path(folder) / "home"
        self.home.mkdir(parents=True)
        self.env = {key: value for key, value in os.environ.items() if not key.startswith("XDG_")}
        self.env.update(
            HOME=str(self.home),
            DOCKER_CONFIG=str(self.home),
            IMGCTL_RETRY_MS="5",
            ASAN_OPTIONS=ASAN_OPTIONS,
            UBSAN_OPTIONS="exitcode=99:print_stacktrace=1",
        )
        (self.home / ".cache/imgctl").mkdir(parents=True)
        if SHELF:
            (self.home / ".cache/imgctl/layers-v1").symlink_to(SHELF)
        self.catalog, self.program = {}, "imgctl"
        self.set(**catalog)

    def keep_own_cache(self):
        (self.home / ".cache/imgctl/layers-v1").unlink(missing_ok=True)

    def write(self, path, content):
        file = self.path / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return file

    def set(self, **settings):
        self.catalog = {k: v for k, v in {**self.catalog, **settings}.items() if v is not None}
        self.write("images/catalog.yaml", yaml.safe_dump(self.catalog))
        usage.note_catalog(self.catalog)

    def go_through(self, front, *names):
        """These images get their base's layers at once. To the engine the proxy is another registry,
        for which it would compress them again."""
        base = Repository(self.catalog["bases"]["debian"])
        for name in names:
            target = Repository(f"{self.catalog['registry']}/{name}")
            for layer in base.manifest("12")["layers"]:
                target.call("POST", f"blobs/uploads/?mount={layer['digest']}&from={base.path}")
        self.set(registry=front.before(self.catalog["registry"]))

    def component(self, name, install, kind="step", check=None, **manifest):
        self.write(
            f"images/components/{name}/component.yaml", yaml.safe_dump({"kind": kind, **manifest})
        )
        self.write(f"images/components/{name}/install.sh", install + "\n")
        if check is None:
            (self.path / f"images/components/{name}/check.sh").unlink(missing_ok=True)
        else:
            self.write(f"images/components/{name}/check.sh", check + "\n")

    def only_checks(self, *kept, **needs):
        """Turns off the other built-in checks. A keyword gives what a kept one needs instead."""
        table = (ROOT / "images/checks/checks.tsv").read_text().splitlines()
        ids = [line.split()[0] for line in table if not line.startswith("#")][1:]
        rows = {**{id: "never" for id in ids if id not in kept}, **needs}
        self.write(
            "images/checks/checks.tsv",
            "id\tneeds\n" + "".join(f"{id}\t{need}\n" for id, need in rows.items()),
        )

    def go_lean(self):
        """Images get their user without its check, whose container is a sixth of a small build."""
        self.component("user", "", internal=True, order=20)
        account = "add_user jenkins 1014 /var/lib/jenkins"
        self.component("account", account, always=True, internal=True, order=20)

    def start_from(self, image):
        """@image is a REPOSITORY:12."""
        self.set(bases={**self.catalog["bases"], "debian": image.removesuffix(":12")})

    def login(self, config):
        (self.home / "config.json").write_text(json.dumps(config))

    def start(self, *arguments, program=None, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        command = [BUILD / (program or self.program), *map(str, arguments)]
        usage.note_command(arguments)
        return subprocess.Popen(command, cwd=self.path, env=self.env, text=True, **options)

    @staticmethod
    def finish(process, status=0):
        try:
            out, err = process.communicate(timeout=3000)
        finally:
            process.kill()
        allowed = status if isinstance(status, tuple) else (status,)
        assert process.returncode in allowed, f"{process.args}: {process.returncode}\n{err}\n{out}"
        return subprocess.CompletedProcess(process.args, process.returncode, out, err)

    def run(self, *arguments, status=0):
        return self.finish(self.start(*arguments), status)

    def json(self, *arguments, status=0):
        return json.loads(self.run("--json", *arguments, status=status).stdout)

    def one(self, *arguments, status=0):
        (image,) = self.json(*arguments, status=status)["images"]
        return image

    def by_name(self, member, *arguments, status=0):
        return {i["name"]: i.get(member) for i in self.json(*arguments, status=status)["images"]}

    def git(self, *arguments):
        return sh(
            "git",
            "-c",
            "user.name=Test",
            "-c",
            "user.email=test@example.invalid",
            *arguments,
            cwd=self.path,
        )

    def commit(self, message="Change"):
        if not (self.path / ".git").exists():
            self.git("init", "-q", "-b", "main")
        self.git("add", "-A")
        self.git("commit", "-qm", message)
        return self.git("rev-parse", "HEAD")

    def shift_clock(self, seconds):
        (self.home / "clock.new").write_text(str(int(seconds)))
        (self.home / "clock.new").rename(self.home / "clock")
        self.env["IMGCTL_CLOCK_FILE"] = str(self.home / "clock")
