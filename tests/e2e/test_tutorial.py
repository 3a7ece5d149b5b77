"""Follows docs/tutorial.md with the real packages, and holds its output against the page's."""

import re
import subprocess

import pytest
import yaml

from support.stack import BUILD, REGISTRY, ROOT, unique

# What no two runs have in common: hashes, times, versions, counts and places.
VARIES = re.compile(r"\S*[0-9/~]\S*")


def outline(line):
    return VARIES.sub("*", line).split()


@pytest.mark.slow
def test_the_tutorial_leads_to_a_signed_image(ws, bases):
    page = (ROOT / "docs/tutorial.md").read_text().split("## 2.")[1].split("## Next")[0]
    page = page.replace("127.0.0.1:5000/ci", f"{REGISTRY}/{unique()}")
    own = yaml.safe_dump({"bases": bases, "build": {"network": "host"}})
    ws.env["PATH"] = f"{BUILD}:{ws.env['PATH']}"
    ran = 0
    for kind, block in re.findall(r"```(console|yaml)\n(.*?)```", page, re.S):
        if kind == "yaml":
            ws.write("images/catalog.yaml", block + own)
        for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.M):
            typed = "".join(re.findall(r"^# (.*\n)", shown, re.M))
            done = subprocess.run(
                ["bash", "-c", command],
                cwd=ws.path,
                env=ws.env,
                input=typed,
                text=True,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
            )
            assert done.returncode == ("reproduce:" in shown), done.stdout
            printed = list(map(outline, done.stdout.replace(str(ws.path), "/").splitlines()))
            for line in shown.splitlines():
                assert line == "..." or line[:2] == "# " or outline(line) in printed, done.stdout
            ran += 1
    assert ran == 14
