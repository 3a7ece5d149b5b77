"""An image is started as ssh, Slurm, Kubernetes and Apptainer start it."""

import pytest

from support.plant import check, examine, plant, statuses
from support.stack import derive, inside

BOTH = ["login-shell", "bare-uid"]
SITE = "/opt/venv/lib/python3.11/site-packages"
VENV = f"python3 -m venv --without-pip /opt/venv; SITE={SITE}\n"
ON_PATH = "ENV PATH=/opt/venv/bin:$PATH"
PROFILE = "echo 'PATH=/opt/venv/bin:$PATH' >/etc/profile.d/venv.sh"
CACHES = "package caches 'import os' 'os.makedirs(\"/opt/cache\", exist_ok=True)'; record caches-1 caches"


def details(result):
    return {each["id"]: (each["status"], each["detail"]) for each in result["checks"]}


def test_what_fails_only_there_warns_unless_the_image_is_meant_for_it(ws, workshop_base):
    plain = plant(workshop_base, VENV + CACHES, ON_PATH)
    found = details(examine(ws, plain, BOTH, 0))
    assert found["login-shell"][0] == found["bare-uid"][0] == "warned"
    assert "python: command not found" in found["login-shell"][1]
    assert "python3 is /usr/bin/python3 there" in found["login-shell"][1]
    assert "import caches (OSError: [Errno 30] Read-only" in found["bare-uid"][1]

    meant = plant(plain, "touch /usr/sbin/sshd; mkdir /.singularity.d")
    assert statuses(examine(ws, meant, BOTH, 1)) == dict.fromkeys(BOTH, "failed")
    twin = plant(meant, f"{PROFILE}; mkdir /opt/cache")
    assert statuses(examine(ws, twin, BOTH, 0)) == dict.fromkeys(BOTH, "passed")


@pytest.mark.thorough
def test_a_bare_uid_does_not_see_what_only_the_user_may_read(ws, workshop_base):
    image = plant(workshop_base, VENV + "chmod 700 /opt/venv", ON_PATH)
    assert "run /opt/venv/bin/python (it is not found)" in check(ws, image, "bare-uid", 0)["detail"]


@pytest.mark.thorough
def test_an_image_for_any_uid_must_not_look_up_its_user_but_may_write(ws, workshop_base):
    script = VENV + CACHES + "; useradd -u 1001 -g 0 app; chmod g+w /opt"
    writes = plant(workshop_base, script, ON_PATH, "USER 1001:0")
    assert check(ws, writes, "bare-uid", 0)["status"] == "warned"
    asks = f"SITE={SITE}; package who 'import getpass; getpass.getuser()'; record who-1 who"
    looks_up = plant(derive(writes, "USER root"), asks, "USER 1001:0")
    assert "uid not found" in check(ws, looks_up, "bare-uid", 1)["detail"]


@pytest.mark.thorough
def test_shell_opens_under_the_bare_uid(ws, workshop_base):
    image = plant(workshop_base, VENV + CACHES, ON_PATH)
    done = ws.run("shell", image, "--only=bare-uid", "--", "sh", "-c", "id -u; again", status=1)
    assert done.stdout.startswith("54321\nfailed: import caches: OSError")


@pytest.mark.thorough
def test_logins_get_the_variables_of_a_parent_and_its_child_as_text(quick):
    odd = 'it\'s "$(id)" `id` \\n #'
    parent = {"name": "p-linux-bookworm", "env": {"ODD": odd, "KEPT": "1"}, "path": ["/opt/a b"]}
    child = {"name": "c-linux-bookworm", "from": parent["name"], "env": {"OWN": "2"}}
    quick.env["NO_PROXY"] = "secret.example"
    quick.set(images=[parent, child])
    image = quick.by_name("id", "build", "--all")[child["name"]]
    shown = """bash -lc 'printf "%s\\n" "$ODD" $KEPT $OWN "${PATH%%:*}"'"""
    assert inside(image, f"env -i HOME=/nowhere {shown}").splitlines() == [
        odd,
        "1",
        "2",
        "/opt/a b",
    ]
    assert inside(image, f"KEPT=mine {shown}").splitlines()[1] == "mine"
    written = inside(image, "cat /etc/environment /etc/profile.d/imgctl.sh")
    assert 'OWN="2"' in written and "secret" not in written


@pytest.mark.thorough
def test_our_own_image_must_work_there_and_one_made_from_it_need_not(quick, workshop_base):
    quick.start_from(workshop_base)
    entry = {"name": "t-linux-bookworm-py3.11", "python_from": "distribution"}
    quick.set(images=[entry])
    sound = quick.one("build", "--all")
    assert {statuses(sound)[each] for each in BOTH} == {"passed"}
    bare = examine(quick, derive(sound["id"], "USER 4321"), ["environment", *BOTH], 0)
    assert set(statuses(bare).values()) == {"passed"}
    spoil = "rm /etc/profile.d/imgctl.sh; chmod 700 /opt/venv"
    derived = derive(sound["id"], "USER root", f"RUN {spoil}", "USER jenkins")
    assert set(statuses(examine(quick, derived, BOTH, 0)).values()) == {"warned"}
    quick.set(images=[{**entry, "run": [spoil]}])
    broken = quick.one("build", "--all", status=1)
    assert {statuses(broken)[each] for each in BOTH} == {"failed"}
    assert set(statuses(examine(quick, broken["id"], BOTH, 1)).values()) == {"failed"}
