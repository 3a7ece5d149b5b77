"""The jobs that `matrix` writes: held against their vendors' schemas, and run."""

import os
import shlex
import subprocess

import pytest
import yaml

from support.gpu import grant_gpu
from support.proxy import Proxy
from support.signing import Key
from support.stack import BUILD, ROOT, sh

PLAIN, CHILD, ON_GPU = "p-linux-bookworm-note", "c-linux-bookworm-note", "g-linux-bookworm-note"
GPU_CHECK = {"id": "mine", "gpu": True, "run": "test -e /usr/local/nvidia/lib64/libcuda.so.1"}
IMAGES = [PLAIN, {"name": CHILD, "from": PLAIN}, {"name": ON_GPU, "checks": [GPU_CHECK]}]
EXAMPLE = ROOT / "images/examples/github-workflow.yml"
SCHEMAS = {"github": "github-workflows", "gitlab": "gitlab-ci", "circleci": "circle-ci"}


@pytest.mark.parametrize("form", SCHEMAS)
def test_the_vendors_schema_is_met_with_time_for_a_long_build(paper, form):
    paper.set(images=[], labels=["note"])
    idle = paper.write("idle.yml", paper.run("matrix", "--format", form).stdout)
    paper.set(images=IMAGES, signing_key={"env": "SIGNING_KEY"}, build={"timeout": "7h"})
    text = paper.run("matrix", "--format", form, "--setup=cat <<<ready", "--image=ci").stdout
    files = [idle, paper.write("busy.yml", text), *[EXAMPLE] * (form == "github")]
    sh("check-jsonschema", "--builtin-schema", f"vendor.{SCHEMAS[form]}", *files)
    limit = {"github": "timeout-minutes: 540", "gitlab": 'timeout: "540 minutes"'}
    assert text.count(limit.get(form, 'no_output_timeout: "540m"')) in (4, 8)


def test_a_matrix_has_at_most_256_entries_and_keeps_a_family_together(paper):
    many = {"name": "p{n}-linux-bookworm", "matrix": {"n": list(range(600))}, "checks": [GPU_CHECK]}
    paper.set(images=[{"name": "c-linux-bookworm", "from": "p599-linux-bookworm"}, many])
    result = paper.json("matrix", "--format=github", "--timeout=1h")
    for stage, entries in result["matrices"].items():
        names = [[w for w in shlex.split(e["script"]) if "-linux-" in w] for e in entries]
        wanted = [job["name"] for job in result["jobs"] if job["gpu"] == (stage == "test")]
        assert len(entries) == 200 and sorted(sum(names, [])) == sorted(wanted)
        assert [entry["minutes"] for entry in entries] == [60 * len(own) for own in names]
        assert stage == "test" or {"c-linux-bookworm", "p599-linux-bookworm"} <= set(names[-1])


@pytest.fixture
def runners(quick, later, tmp_path):
    """A job that requires a GPU gets an engine with a stand-in for one, as its labels would."""
    gpu_host, folder = later(Proxy(os.environ["DOCKER_HOST"])), tmp_path / "runner"
    folder.mkdir()
    grant_gpu(gpu_host, folder, program="")
    (folder / "imgctl").write_text(
        f'#!/bin/sh\ncase "$*" in *--gpu=required*) export DOCKER_HOST=tcp://{gpu_host.host} ;; esac\n'
        f'exec {BUILD / "imgctl"} "$@"\n'
    )
    (folder / "imgctl").chmod(0o755)
    quick.env["PATH"] = f"{folder}:{quick.env['PATH']}"
    quick.key = Key(quick.home / "ci")
    quick.set(images=IMAGES, gpu_attach="cdi", signing_key={"env": "SIGNING_KEY"})
    quick.commit()
    return quick


def all_are_promoted(ws):
    assert all(ws.key.accepts(f"{ws.published(name)}:latest") for name in (PLAIN, CHILD, ON_GPU))
    assert ws.json("matrix", "--format=github", "--changed")["jobs"] == []


def read_gitlab(pipeline):
    return {name: (job["needs"], job["script"]) for name, job in pipeline.items()}


def read_circleci(config):
    needs = {}
    for item in config["workflows"]["images"]["jobs"]:
        needs |= (
            {item: []} if isinstance(item, str) else {k: v["requires"] for k, v in item.items()}
        )
    steps = {name: job["steps"][1:] for name, job in config["jobs"].items()}
    return {name: (needs[name], [s["run"]["command"] for s in steps[name]]) for name in needs}


@pytest.mark.thorough
@pytest.mark.parametrize("form, read", [("gitlab", read_gitlab), ("circleci", read_circleci)])
def test_the_script_lines_publish_the_catalog(runners, form, read, tmp_path):
    text = runners.run("matrix", "--format", form, "--changed", "--setup=touch set-up").stdout
    waiting, done = read(yaml.safe_load(text)), set()
    env = {**runners.env, "SIGNING_KEY": runners.key.private.read_text()}
    while waiting:
        name = next(name for name in reversed(waiting) if set(waiting[name][0]) <= done)
        sh("git", "clone", "-q", runners.path, clone := tmp_path / name)
        for line in waiting.pop(name)[1]:
            sh("bash", "-eo", "pipefail", "-c", line, cwd=clone, env=env)
        assert (clone / "set-up").exists()
        done.add(name)
    assert len(done) == 4
    all_are_promoted(runners)


def act(ws, workflow):
    """Runs it on this machine, as on a runner of one's own."""
    places = [f"--platform={label}=-self-hosted" for label in ("self-hosted", "gpu")]
    command = ["act", "push", "-W", workflow, "--secret=SIGNING_KEY", "--action-offline-mode"]
    command += ["--no-cache-server", "--artifact-server-addr=127.0.0.1", *places]
    env = {**ws.env, "SIGNING_KEY": ws.key.private.read_text(), "ACT_DISABLE_VERSION_CHECK": "1"}
    done = subprocess.run(command, cwd=ws.path, env=env, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("which", ["generated", "example"])
def test_githubs_jobs_run_under_act(runners, which):
    generated = runners.run("matrix", "--format=github", "--changed").stdout
    text = generated if which == "generated" else EXAMPLE.read_text()
    workflow = runners.write(".github/workflows/images.yml", text)
    status, said = act(runners, workflow)
    assert status == 0 and said.count("Job succeeded") == 4, said
    all_are_promoted(runners)
    status, said = act(runners, workflow)
    assert status == 0 and ": build (" not in said, said

    runners.component("note", "false")
    status, said = act(runners, workflow)
    assert status != 0 and f"reproduce: imgctl shell {PLAIN}" in said, said
