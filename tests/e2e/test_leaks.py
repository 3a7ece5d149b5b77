"""An image that holds one of its build's secrets goes nowhere."""

import json

import pytest

from support.cases import sampled
from support.stack import unique

NAME = "t-linux-bookworm"
MOUNT = "RUN --mount=type=secret,id=token"

# What leaks; and the file that the refusal names.
LEAKS = {
    "run": ({"run": ['echo "token=$(cat /run/secrets/token)" >/etc/app.conf']}, "/etc/app.conf"),
    "deleted later": (
        {"lines": f"{MOUNT} cp /run/secrets/token /root/copy\nRUN rm /root/copy"},
        "/root/copy",
    ),
    "password alone": ({"run": ["awk '{ print $6 }' /run/secrets/netrc >/said"]}, "/said"),
    "packed": ({"run": ["tar czf /all.tgz /run/secrets/token"]}, "/all.tgz"),
    "step": ({"step": "base64 /run/secrets/token >/opt/encoded"}, "/opt/encoded"),
    "part": ({"part": "mkdir $PREFIX; cp /run/secrets/netrc $PREFIX"}, "/opt/tool/netrc"),
}


@pytest.mark.parametrize("case", sampled(LEAKS, "deleted later"))
def test_a_secret_in_a_new_layer_stops_the_publication(quick, case):
    fields, file = dict(LEAKS[case][0]), LEAKS[case][1]
    token, password = unique("sesame"), unique("word")
    quick.env["CI_TOKEN"] = token
    (quick.home / ".netrc").write_text(f"machine example.com login me password {password}\n")
    if "lines" in fields:
        lines = f"ARG BASE_IMAGE\nFROM ${{BASE_IMAGE}}\nRUN : {unique()}\n{fields.pop('lines')}\n"
        quick.write("own/Dockerfile", lines)
        fields["dockerfile"] = "own/Dockerfile"
    for kind in {"step", "part"} & fields.keys():
        quick.component("tool", f"{fields.pop(kind)} # {unique()}", kind=kind)
        fields["with"] = ["tool"]
    if "run" in fields:
        fields["run"] = [f"{fields['run'][0]} # {unique()}"]
    secrets = {"token": {"env": "CI_TOKEN"}, "netrc": {"file": "~/.netrc"}}
    quick.set(images=[{"name": NAME, "secrets": secrets, **fields}])

    done = quick.run("--json", "build", "--push", NAME, status=1)
    (image,) = json.loads(done.stdout)["images"]
    assert "the secret '" in image["error"] and f"is in {file}," in image["error"]
    assert not any(value in done.stdout + done.stderr for value in (token, password))
    assert not quick.published(NAME).tags() and not quick.published("imgctl-parts").tags()
