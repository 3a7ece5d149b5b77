"""Machines behind Kubernetes and Slurm: see support/kubernetes.py and support/slurm.py for what is
real there."""

import json
import os
import signal

import pytest
import yaml

from support.fleet import NAME, Machine, reasons
from support.kubernetes import PODS, Cluster
from support.slurm import Slurm
from support.stack import BUILD, sh, until

pytestmark = pytest.mark.xdist_group("schedulers")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nodes")
    cluster = Cluster(folder / "cluster")
    for name in ("t4", "h100"):
        cluster.add_node(Machine(folder, name))
    yield cluster
    cluster.stop()


@pytest.fixture
def slurm(later):
    if os.geteuid() != 0:
        pytest.skip("Slurm's daemons need root")
    return later(Slurm())


def by_pod(machine, **settings):
    return machine.entry(test={"kubernetes": settings})


def test_three_machines_pass_it_with_no_docker_and_only_the_last_promotes(
    for_gpu, cluster, slurm, tmp_path
):
    ws, a100 = for_gpu, Machine(tmp_path, "a100")
    t4, h100 = cluster.machines["t4"], cluster.machines["h100"]
    ws.env.update(slurm.variables, CI_TOKEN="not for the node")
    ws.env["KUBECONFIG"] = str(
        cluster.write_kubeconfig(tmp_path / "kube", {"token": cluster.token})
    )
    closed = a100.entry(test={**slurm.test_of(a100, "closed"), "timeout": 2})
    nowhere = by_pod(h100, node_selector={"pool": "gone"})
    ws.set(fleet=[by_pod(t4, run_as=1000), closed, nowhere])
    assert ws.one("build", "--push", "--candidate", NAME)["awaits"] == ["t4", "a100", "h100"]

    ws.env["DOCKER_HOST"] = "unix:///nonexistent"
    running = ws.start("build", "--push", "--machine=a100", "--machine=h100", NAME)
    until(lambda: cluster.pods() and slurm.jobs())
    running.send_signal(signal.SIGINT)
    ws.finish(running, 130)
    assert (cluster.pods(), slurm.jobs()) == ([], [])

    nowhere["test"]["timeout"] = 2
    ws.set(fleet=[by_pod(t4, run_as=1000), closed, nowhere])
    image = ws.one("build", "--push", NAME)
    assert image["awaits"] == ["a100", "h100"] and image["candidate"]
    assert "no answer within 2s: the pod is Pending: Unschedulable" in reasons(image)["h100"]
    assert "no answer within 2s" in reasons(image)["a100"] and "queued" in reasons(image)["a100"]
    assert (cluster.pods(), slurm.jobs()) == ([], [])

    ws.set(fleet=[by_pod(t4), closed, by_pod(h100, node_selector={"pool": "h100"})])
    assert ws.one("build", "--push", "--machine=h100", NAME)["awaits"] == ["a100"]
    assert not ws.published(NAME).digest("latest")
    ws.set(fleet=[by_pod(t4), a100.entry(test=slurm.test_of(a100)), by_pod(h100)])
    assert ws.one("build", "--push", NAME)["promoted"]
    assert [pod["spec"]["nodeName"] for pod in cluster.seen[-2:]] == ["t4", "h100"]
    assert ws.published(NAME).digest("latest") == image["digest"]


@pytest.mark.thorough
def test_a_wrong_number_under_slurm_fails_the_image_and_no_variable_goes_there(
    for_gpu, slurm, tmp_path
):
    a100 = Machine(tmp_path, "a100", wrong=1)
    for_gpu.env.update(slurm.variables, CI_TOKEN="not for the node")
    test = slurm.test_of(a100)
    (slurm.home / "prolog").write_text(f"#!/bin/sh\nenv >{slurm.home}/seen\n")
    (slurm.home / "prolog").chmod(0o755)
    test["slurm"]["args"].append(f"--task-prolog={slurm.home}/prolog")
    for_gpu.set(fleet=[a100.entry(test=test)])
    assert "on a100: the check" in for_gpu.one("build", "--push", NAME, status=1)["error"]
    seen = (slurm.home / "seen").read_text()
    assert "CUDA_VISIBLE_DEVICES=" in seen and "CI_TOKEN" not in seen


def test_pyxis_is_given_the_image_as_every_enroot_reads_it(for_gpu, tmp_path):
    """No pyxis can be installed here, so srun stands in."""
    t4, srun = Machine(tmp_path, "t4"), for_gpu.write("bin/srun", "#!/bin/sh\necho $*; exit 1\n")
    srun.chmod(0o755)
    for_gpu.env["PATH"] = f"{srun.parent}:{os.environ['PATH']}"
    for_gpu.set(fleet=[t4.entry(test={"slurm": {"runtime": "pyxis", "args": ["-p", "t4"]}})])
    said = reasons(for_gpu.one("build", "--push", NAME))["t4"]
    place = for_gpu.catalog["registry"].replace("/", "#")
    assert f"--container-image={place}/{NAME}:sha256:" in said and " -p t4 " in said


def test_the_jobs_that_matrix_writes_are_accepted_and_test_in_a_pod_of_their_own(
    for_gpu, cluster, tmp_path
):
    ws = for_gpu
    ws.one("build", "--push", NAME)
    (job,) = yaml.safe_load_all(ws.run("matrix", "--format=kubernetes", "--changed").stdout)
    assert cluster.create(job)["metadata"]["uid"] and "docker.sock" not in json.dumps(job)
    pod = job["spec"]["template"]["spec"]
    assert pod["serviceAccountName"] == "imgctl" and "resources" not in pod["containers"][0]

    # Its first token has expired, as a cloud's soon does.
    plugin = ws.write(
        "kube/login",
        '#!/bin/sh\n[ -z "$HOOK" ] || exit 1\n[ -e "$ASKED" ] && token=$1 || token=old; : >"$ASKED"\n'
        'echo "{\\"status\\": {\\"token\\": \\"$token\\"}}"\n',
    )
    plugin.chmod(0o755)
    asked = [{"name": "ASKED", "value": str(tmp_path / "asked")}]
    user = {"exec": {"command": "./login", "args": [cluster.token], "env": asked}}
    config = cluster.write_kubeconfig(plugin.parent / "config", user)
    ws.env.update(KUBECONFIG=f"{tmp_path}/none:{config}", DOCKER_HOST="unix:///nonexistent")
    ws.set(nightly={"webhook_env": "HOOK"})
    ws.env["HOOK"] = "http://127.0.0.1:9/secret"
    left = {"name": "imgctl-check-left", "labels": {"imgctl/checks": "true"}}
    left["annotations"] = {"imgctl/expires": "2020-01-01T00:00:00Z"}
    spec = {"containers": [{"name": "c", "image": "x"}], "nodeSelector": {"pool": "gone"}}
    cluster.call("POST", PODS, {"metadata": left, "spec": spec})
    ws.run(*pod["initContainers"][0]["args"][1:])
    assert ws.one(*pod["containers"][0]["args"][1:])["promoted"] and cluster.pods() == []


@pytest.mark.thorough
def test_a_pods_service_account_and_a_client_certificate_log_in(for_gpu, cluster, tmp_path):
    ws, t4 = for_gpu, cluster.machines["t4"]
    user = {"client-certificate": str(cluster.cert), "client-key": str(cluster.key)}
    cluster.write_kubeconfig(ws.path / "kube", user)
    ws.set(fleet=[by_pod(t4, kubeconfig="kube")])
    assert 'User "test" cannot create' in reasons(ws.one("build", "--push", NAME))["t4"]

    ws.set(fleet=[by_pod(t4)])
    account = tmp_path / "run/secrets/kubernetes.io/serviceaccount"
    account.mkdir(parents=True)
    for name, text in {
        "token": cluster.token,
        "namespace": "ci",
        "ca.crt": cluster.cert.read_text(),
    }.items():
        (account / name).write_text(text)
    ws.env.update(KUBERNETES_SERVICE_HOST="127.0.0.1", KUBERNETES_SERVICE_PORT=str(cluster.port))
    script = f'mount --bind {tmp_path}/run /var/run && exec "$0" build --push {NAME}'
    sh("unshare", "--mount", "sh", "-c", script, BUILD / "imgctl", cwd=ws.path, env=ws.env)
    assert ws.published(NAME).digest("latest")
