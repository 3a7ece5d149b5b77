"""The jobs that `matrix` writes: held against their vendors' schemas, and run."""

import os
import re
import shlex
import shutil
import subprocess

import pytest
import yaml

from support.cases import repeats
from support.gpu import grant_gpu
from support.proxy import Proxy
from support.releases import VERSION, archive_of, released
from support.signing import Key
from support.stack import BUILD, ROOT, sh, unique

pytestmark = pytest.mark.lean

PLAIN, CHILD, ON_GPU = "p-linux-bookworm-note", "c-linux-bookworm-note", "g-linux-bookworm-note"
GPU_CHECK = {"id": "mine", "gpu": True, "run": "test -e /usr/local/nvidia/lib64/libcuda.so.1"}
SECRET = {"secrets": {"token": {"env": "OWN_TOKEN"}}, "run": ["grep -q s3cr.t /run/secrets/token"]}
IMAGES = [
    {"name": PLAIN, **SECRET},
    {"name": CHILD, "from": PLAIN},
    {"name": ON_GPU, "checks": [GPU_CHECK]},
]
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
    assert text.count(limit.get(form, 'no_output_timeout: "540m"')) in (4, 12)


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


def test_a_job_gets_the_secrets_of_its_entry_and_of_its_parents_and_no_others(paper):
    paper.set(images=IMAGES, labels=["note"])
    result = paper.json("matrix", "--format=github")
    jobs = yaml.safe_load(result["text"])["jobs"].values()
    token = {"OWN_TOKEN": "${{ secrets.OWN_TOKEN }}"}
    assert {job["name"]: job["steps"][-1].get("env") for job in jobs} == {
        f"build {PLAIN}": token,
        f"build {CHILD}": token,
        f"build {ON_GPU}": None,
        f"test {ON_GPU}": None,
    }
    assert [entry["secrets"] for entry in result["matrices"]["build"]] == [["OWN_TOKEN"], []]
    first = next(yaml.safe_load_all(paper.run("matrix", "--format=kubernetes").stdout))
    assert first["spec"]["template"]["spec"]["containers"][0]["env"][-1] == {
        "name": "OWN_TOKEN",
        "valueFrom": {"secretKeyRef": {"name": "imgctl-secrets", "key": "OWN_TOKEN"}},
    }


def test_what_the_jobs_cannot_do_is_refused(paper, repo):
    (base := repo("debian")).index("12", [base.image(None, arch="arm64")])
    entry = {"name": ON_GPU, "checks": [GPU_CHECK], "platforms": ["linux/arm64"]}
    paper.set(images=[entry], labels=["note"], bases={"debian": base.name})
    for options, cause in [
        (["--format=circleci"], "which CircleCI does not have"),
        (["--format=gitlab", "--gpu-runner=t4", "--gpu-runner=b200"], "given twice"),
        (["--format=gitlab", "--releases=https://a.example/$(id)"], "a plain URL"),
    ]:
        assert cause in paper.run("matrix", *options, status=2).stderr
    config = yaml.safe_load(
        paper.run("matrix", "--format=circleci", "--gpu-runner=we/{arch}").stdout
    )
    machines = {job["resource_class"]: job["machine"] for job in config["jobs"].values()}
    assert machines == {"arm.large": {"image": "ubuntu-2204:current"}, "we/arm64": True}


def publish_release(archive, folder):
    (folder / f"v{VERSION}").mkdir(parents=True)
    shutil.copy(archive, folder / f"v{VERSION}")
    return f"file://{folder}"


def test_a_job_installs_imgctl_where_there_is_none(paper, tmp_path):
    url = publish_release(archive_of(tmp_path), tmp_path / "releases")
    paper.set(images=["a-linux-bookworm"])
    work = "imgctl build --push --gpu=auto a-linux-bookworm"

    def scripts(form, *options):
        """For each shell that the service would start. They ask for the version, and build nothing."""
        text = paper.run("matrix", "--format", form, *options).stdout
        document = yaml.safe_load(text.replace(work, "imgctl --version"))
        if form == "kubernetes":
            (container,) = document["spec"]["template"]["spec"]["containers"]
            assert set(container["args"]) >= set(work.split())
            return [shlex.join([*container["command"], "imgctl", "--version"])]
        (job,) = document.get("jobs", document).values()
        if form == "gitlab":
            return ["\n".join(job["script"])]
        steps = [step["run"] for step in job["steps"][1:]]
        if form == "circleci":
            return [step["command"] for step in steps]
        return [steps[0], f'PATH=$(cat "$GITHUB_PATH") {steps[1]}']

    def run(lines, **variables):
        (files := tmp_path / unique()).mkdir()
        env = {"PATH": "/usr/bin:/bin", "RUNNER_TEMP": files, "GITHUB_PATH": files / "path"}
        env |= {"BASH_ENV": files / "env", **variables}
        return [sh("bash", "-ec", line, env=env) for line in lines][-1]

    for form in "github", "gitlab", "circleci", "kubernetes":
        assert run(scripts(form, "--releases", url)).startswith(f"imgctl {VERSION} ")
    assert VERSION in run(scripts("gitlab"), IMGCTL_RELEASES=url)
    assert VERSION in run(scripts("gitlab"), PATH=f"{BUILD}:/usr/bin")
    with pytest.raises(AssertionError, match="IMGCTL_RELEASES: set this to the URL"):
        run(scripts("gitlab"))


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
    quick.env["OWN_TOKEN"] = "s3cret"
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


@pytest.mark.parametrize(
    "form, read", [("gitlab", read_gitlab), *repeats(("circleci", read_circleci))]
)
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


def act(ws, workflow, *options):
    """Runs it on this machine, as on a runner of one's own."""
    places = [f"--platform={label}=-self-hosted" for label in ("self-hosted", "gpu")]
    command = ["act", "push", "-W", workflow, "--action-offline-mode", "--no-cache-server"]
    command += ["--artifact-server-addr=127.0.0.1", *places, *options]
    env = {**ws.env, "ACT_DISABLE_VERSION_CHECK": "1", "HTTPS_PROXY": "http://127.0.0.1:1"}
    env.pop("OWN_TOKEN", None)
    done = subprocess.run(command, cwd=ws.path, env=env, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


@pytest.mark.slow
def test_the_action_and_a_generated_job_install_the_release_under_act(quick, small_base, tmp_path):
    url = publish_release(released(), tmp_path / "releases")
    checksum = sh("sha256sum", released()).split()[0]
    quick.write(".github/actions/imgctl/action.yml", (ROOT / "action.yml").read_text())
    quick.set(images=[PLAIN])
    quick.commit()
    for given, passes in (checksum, True), ("0" * 64, False):
        steps = [
            {"uses": "actions/checkout@v4"},
            {"uses": "./.github/actions/imgctl", "with": {"releases": url, "sha256": given}},
            {"run": f"imgctl test {small_base} --only environment"},
        ]
        jobs = {"test": {"runs-on": "self-hosted", "steps": steps}}
        status, said = act(
            quick, quick.write("a.yml", yaml.safe_dump({"on": "push", "jobs": jobs}))
        )
        assert (status == 0) == ("verdict: passed" in said) == passes, said

    workflow = quick.write("b.yml", quick.run("matrix", "--format=github").stdout)
    status, said = act(quick, workflow, f"--var=IMGCTL_RELEASES={url}")
    assert status == 0 and quick.published(PLAIN).digest("latest"), said


@pytest.mark.slow
@pytest.mark.parametrize("which", ["generated", "example"])
def test_githubs_jobs_run_under_act(runners, which):
    generated = runners.run("matrix", "--format=github", "--changed").stdout
    example = re.sub(r".*uses: YOUR_ORG.*\n", "", EXAMPLE.read_text())
    text = generated if which == "generated" else example
    secrets = [
        f"--secret=SIGNING_KEY={runners.key.private.read_text()}",
        "--secret=OWN_TOKEN=s3cret",
    ]
    workflow = runners.write(".github/workflows/images.yml", text)
    status, said = act(runners, workflow, *secrets)
    assert status == 0 and said.count("Job succeeded") == 4, said
    all_are_promoted(runners)
    status, said = act(runners, workflow, *secrets)
    assert status == 0 and ": build (" not in said, said

    runners.component("note", "false")
    status, said = act(runners, workflow, *secrets)
    assert status != 0 and f"reproduce: imgctl shell {PLAIN}" in said, said
