"""`imgctl shell`, and the line with which each failure ends."""

import fcntl
import os
import pty
import select
import shlex
import signal
import struct
import subprocess
import termios
import time

import pytest

from support.proxy import Answer
from support.stack import BUILD, BUILD_SETTINGS, REGISTRY, derive, docker, sh, unique, until

NAME = "t-linux-bookworm-note"
thorough = pytest.mark.thorough


def typed(ws, words, text, status=0):
    process = ws.start(*words, stdin=subprocess.PIPE)
    out, err = process.communicate(text, timeout=600)
    assert process.returncode == status, out + err
    return out, err


def last_line(ws, *arguments):
    """The words that a failing command ends with."""
    line = ws.run(*arguments, status=1).stderr.splitlines()[-1]
    program, *words = shlex.split(line.split("reproduce: ")[1])
    assert program == "imgctl"
    return words


@pytest.mark.parametrize("builder", ["auto", pytest.param("classic", marks=thorough)])
@pytest.mark.oldest_engine_too
def test_a_failed_step_is_at_hand_in_the_state_before_it(quick, builder):
    quick.set(
        build={**BUILD_SETTINGS, "builder": builder},
        images=[{"name": NAME, "run": ["echo 1 >/first", "touch /second; cat /missing"]}],
    )
    words = last_line(quick, "build", "--push", NAME)
    assert words == ["shell", NAME]
    script = (
        "cat /first; ls /second || echo absent; again; echo $?; echo 2 >/missing; again; exit 7"
    )
    out, err = typed(quick, words, script, 7)
    assert out.split() == ["1", "absent", "1", "2"] and "`again` runs it" in err


@thorough
@pytest.mark.parametrize("kind", ["step", "part"])
def test_a_component_that_fails(quick, kind):
    quick.component("note", f'mkdir -p "${{PREFIX:-/x}}"; cat /missing # {unique()}', kind=kind)
    out, _ = typed(quick, last_line(quick, "build", NAME), "again; echo fixed >/missing; again")
    assert "No such file" in out and out.endswith("fixed\n")


@thorough
def test_a_package_step_has_its_files_and_the_builds_network(own_apt, apt):
    apt.add("early", "1")
    own_apt.set(images=[{"name": NAME, "apt": ["late"]}])
    words = shlex.split(own_apt.one("build", NAME, status=(1, 2))["reproduce"])[1:]
    out, _ = typed(own_apt, words, "again || echo it failed")
    assert "it failed" in out and apt.seen("Packages")


@pytest.mark.parametrize(
    "builder",
    [
        pytest.param("auto", marks=pytest.mark.containerd_store),
        pytest.param("buildkit", marks=thorough),
        pytest.param("classic", marks=thorough),
    ],
)
def test_a_step_of_an_own_dockerfiles_earlier_stage(quick, builder):
    base = quick.catalog["bases"]["debian"] + ":12"
    quick.write(
        "own/Dockerfile",
        f"FROM {base} AS tools\nARG WORD=no\nWORKDIR /work\nRUN echo {unique()} >a\nENV E=1\n"
        'RUN echo "$WORD $E" \\\n  && false\nRUN touch /later\n'
        f"FROM {base}\nCOPY --from=tools /work /work\nRUN true\n",
    )
    entry = {"name": NAME, "dockerfile": "own/Dockerfile", "args": {"WORD": "it's"}}
    quick.set(images=[entry], build={**BUILD_SETTINGS, "builder": builder})
    out, _ = typed(quick, last_line(quick, "build", NAME), "pwd; ls; again", 1)
    assert out == "/work\na\nit's 1\n"


def test_a_failed_check_runs_again_in_the_very_image_that_failed_it(quick):
    quick.component("note", "echo $RANDOM$RANDOM >/note")
    check = {"id": "mine", "run": "cat /note; test -e /tmp/fixed"}
    quick.set(images=[{"name": NAME, "checks": [check], "env": {"X": unique()}}])
    failed = quick.one("build", "--push", NAME, status=1)
    assert failed["reproduce"] == f"imgctl shell {NAME} --only mine"
    script = "id -un; ls /sys/class/net; again; echo $?; touch /tmp/fixed; again"
    out, err = typed(quick, shlex.split(failed["reproduce"])[1:], script)
    note = docker("run", "--rm", "--network=none", failed["id"], "cat", "/note")
    assert out.startswith("jenkins\nlo\n") and out.endswith("\npassed: ran without error\n")
    assert f"failed: exit code 1: {note}\n1\n" in out and ": build" not in err
    assert "has no check named 'x'" in quick.run("shell", NAME, "--only=x", status=2).stderr


def test_a_published_image_is_pulled_and_one_that_is_too_old_is_built(quick):
    quick.component("note", f"if printenv IMGCTL_REFRESH; then exit 1; fi # {unique()}")
    image = quick.one("build", "--push", NAME)
    docker("rmi", f"localhost/imgctl/{NAME}:{image['build']}")
    out, err = typed(quick, ["shell", NAME, "-u", "root", "--", "sh", "-c", "id -u; cat"], "-j4")
    assert out == "0\n-j4" and f"the published build {image['build']}" in err
    quick.set(nightly={"max_age": "1d"})
    quick.shift_clock(2 * 86400)
    assert "just before that step" in typed(quick, last_line(quick, "build", "--push", NAME), "")[1]


@thorough
def test_any_image_is_entered_through_its_entrypoint(ws, small_base):
    files = {"start": '#!/bin/sh\nexport MODE=started\nexec "$@"\n', "python": "no program"}
    image = derive(
        small_base,
        "COPY start python /usr/local/bin/",
        "RUN chmod +x /usr/local/bin/start",
        'ENTRYPOINT ["/usr/local/bin/start"]',
        files=files,
    )
    words = last_line(ws, "test", image)
    assert words == ["shell", image, "--only", "environment"]
    out, _ = typed(ws, words, "echo $MODE; again", 1)
    assert out.startswith("started\nfailed: ")
    flood = "x" * 99 + "\n"
    assert typed(ws, ["shell", image, "cat"], flood * 50_000)[0] == flood * 50_000


def test_the_line_names_the_published_build_that_failed_and_not_a_newer_one(quick):
    quick.component("note", "echo $RANDOM$RANDOM >/note")
    quick.set(images=[{"name": NAME, "env": {"X": unique()}}])
    published = quick.one("build", "--push", NAME)
    newer = quick.run("shell", NAME, "--rebuild", "--", "cat", "/note").stdout.strip()
    quick.set(defaults={"checks": [{"id": "mine", "run": "cat /note; false"}]})
    out, _ = typed(quick, last_line(quick, "build", "--push", NAME), "again", 1)
    assert docker("run", "--rm", "--network=none", published["id"], "cat", "/note") in out
    assert newer and newer not in out


def test_online_gives_the_network_that_builds_have(quick, small_base):
    connect = ["--", "bash", "-c", f": </dev/tcp/{REGISTRY.replace(':', '/')}"]
    quick.run("shell", small_base, *connect, status=1)
    quick.run("shell", small_base, "--online", *connect)


@thorough
def test_the_line_keeps_what_decides_where_and_whether_it_publishes(quick, front):
    quick.set(registry=front.before(quick.catalog["registry"]))
    front.on("", Answer(503))
    words = ["build", "--push", "--no-promote", "--gpu", "off", NAME, "-C", str(quick.path)]
    assert shlex.split(quick.one(*words, status=3)["reproduce"]) == ["imgctl", *words]


@thorough
def test_the_line_of_a_night_from_git_works_without_fetching(quick, tmp_path):
    quick.set(images=[NAME], nightly={"git": {"url": str(tmp_path / "upstream")}})
    quick.commit()
    sh("git", "clone", "-q", quick.path, tmp_path / "upstream")
    (tmp_path / "upstream/images/components/note/install.sh").write_text("echo upstream; false\n")
    quick.git("-C", tmp_path / "upstream", "commit", "-qam", "Break the note")
    assert typed(quick, last_line(quick, "nightly"), "again", 1)[0].startswith("upstream\n")


@thorough
@pytest.mark.containerd_store
def test_a_step_has_its_cache_folders_and_lacks_an_argument_that_was_not_given(quick):
    quick.write(
        "own/Dockerfile",
        f"FROM {quick.catalog['bases']['debian']}:12\nARG OPT\nUSER nobody\n"
        'RUN --mount=type=cache,target=/a/b cd /a/b && echo "${OPT-unset}" && false\n',
    )
    quick.set(images=[{"name": NAME, "dockerfile": "own/Dockerfile"}])
    assert typed(quick, last_line(quick, "build", NAME), "again", 1)[0] == "unset\n"


class Terminal:
    def __init__(self, ws, *arguments):
        self.master, self.slave = pty.openpty()
        self.resize(24, 80)
        ends = dict.fromkeys(["stdin", "stdout", "stderr"], self.slave)
        self.process = subprocess.Popen(
            [BUILD / "imgctl", *arguments], cwd=ws.path, env=ws.env, **ends
        )

    def resize(self, rows, columns):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))

    def expect(self, text, after=""):
        os.write(self.master, after.encode())
        shown, end = b"", time.monotonic() + 120
        while text.encode() not in shown:
            assert time.monotonic() < end and select.select([self.master], [], [], 120)[0], shown
            shown += os.read(self.master, 4096)

    def stop(self):
        self.process.kill()


def test_a_terminal_is_followed_restored_and_leaves_no_container(ws, small_base, later):
    image = derive(small_base, f"ENV A={unique()}")
    terminal = later(Terminal(ws, "shell", image))
    before = termios.tcgetattr(terminal.slave)
    terminal.expect("root@")
    terminal.resize(30, 100)
    # One program takes the Ctrl-C: a loop misses one that comes between two commands.
    resized = "until stty size | grep '30 100'; do sleep 0.1; done"
    terminal.expect("42\r", after=f"{resized}; sh -c 'echo $((6 * 7)); exec sleep 600'\r")
    terminal.expect("root@", after="\x03")
    terminal.expect("exit", after="exit 5\r")
    assert terminal.process.wait(60) == 5 and termios.tcgetattr(terminal.slave) == before

    closed = later(Terminal(ws, "shell", image))
    closed.expect("root@")
    closed.process.send_signal(signal.SIGHUP)
    until(lambda: closed.process.poll() == 130)
    assert docker("ps", "-aq", f"--filter=ancestor={image}") == ""
