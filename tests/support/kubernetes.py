"""A real API server and scheduler. The kubelets stand in: each runs its pods with Docker, and gives
them its machine's stand-in driver."""

import base64
import http.server
import json
import ssl
import subprocess
import threading
import time
import urllib.error
import urllib.request

import yaml

from support.fleet import DRIVER_FOLDER
from support.stack import ROOT, Process, free_port, listens, make_certificate, until

PODS = "/api/v1/namespaces/ci/pods"
RIGHTS = "/apis/rbac.authorization.k8s.io/v1/namespaces/ci"
PLACES = {
    "ServiceAccount": "/api/v1/namespaces/ci/serviceaccounts",
    "Role": f"{RIGHTS}/roles",
    "RoleBinding": f"{RIGHTS}/rolebindings",
    "Job": "/apis/batch/v1/namespaces/ci/jobs",
    "Namespace": "/api/v1/namespaces",
    "Node": "/api/v1/nodes",
}


class Cluster:
    def __init__(self, folder):
        folder.mkdir()
        self.folder, self.machines, self.runs, self.seen = folder, {}, {}, []
        self.cert, self.key = make_certificate(folder)
        self.trust = ssl.create_default_context(cafile=self.cert)
        self.port, store = free_port(), f"http://127.0.0.1:{free_port()}"
        self.url = f"https://127.0.0.1:{self.port}"
        (folder / "tokens").write_text("admin,admin,1,system:masters\n")
        self.processes = [
            Process(
                *["etcd", f"--data-dir={folder}/etcd", "--unsafe-no-fsync"],
                *[f"--listen-client-urls={store}", f"--advertise-client-urls={store}"],
                f"--listen-peer-urls=http://127.0.0.1:{free_port()}",
            ),
            Process(
                *["kube-apiserver", f"--etcd-servers={store}", "--authorization-mode=RBAC"],
                *["--bind-address=127.0.0.1", f"--secure-port={self.port}"],
                *["--advertise-address=192.0.2.1", "--endpoint-reconciler-type=none"],
                *[f"--tls-cert-file={self.cert}", f"--tls-private-key-file={self.key}"],
                *[f"--token-auth-file={folder}/tokens", f"--client-ca-file={self.cert}"],
                f"--service-account-key-file={self.cert}",
                f"--service-account-signing-key-file={self.key}",
                "--service-account-issuer=https://127.0.0.1",
                "--disable-admission-plugins=TaintNodesByCondition",
                "--kubelet-preferred-address-types=InternalIP",
            ),
        ]
        self.stopping, self.kubelet = threading.Event(), None
        try:
            self.furnish()
        except BaseException:
            self.stop()
            raise

    def furnish(self):
        until(
            lambda: listens(self.port) and self.call("GET", "/api/v1/namespaces/default", ok=False)
        )
        self.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "ci"}})
        self.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}})
        for document in yaml.safe_load_all(
            (ROOT / "images/examples/kubernetes-rights.yaml").open()
        ):
            self.create(document)
        self.token = self.call("POST", f"{PLACES['ServiceAccount']}/imgctl/token", {"spec": {}})[
            "status"
        ]["token"]
        admin = self.write_kubeconfig(self.folder / "admin", {"token": "admin"})
        self.processes.append(
            Process(
                "kube-scheduler", f"--kubeconfig={admin}", "--leader-elect=false", "--secure-port=0"
            )
        )
        self.kubelet = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Logs)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.cert, self.key)
        self.kubelet.socket = context.wrap_socket(self.kubelet.socket, server_side=True)
        self.kubelet.runs = self.runs
        threading.Thread(target=self.kubelet.serve_forever, daemon=True).start()
        self.watcher = threading.Thread(target=self.run_pods, daemon=True)
        self.watcher.start()

    def call(self, method, path, body=None, ok=True):
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": "Bearer admin", "Content-Type": kind}
        data = json.dumps(body).encode() if body else None
        request = urllib.request.Request(self.url + path, data, headers, method=method)
        opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=self.trust)
        )
        try:
            return json.load(opener.open(request))
        except urllib.error.HTTPError as error:
            assert not ok, error.read()

    def create(self, document):
        return self.call("POST", PLACES[document["kind"]] + "?fieldValidation=Strict", document)

    def pods(self):
        return self.call("GET", PODS)["items"]

    def write_kubeconfig(self, path, user):
        authority = base64.b64encode(self.cert.read_bytes()).decode()
        cluster = {"server": self.url, "certificate-authority-data": authority}
        config = {
            "current-context": "here",
            "contexts": [
                {"name": "here", "context": {"cluster": "c", "user": "u", "namespace": "ci"}}
            ],
            "clusters": [{"name": "c", "cluster": cluster}],
            "users": [{"name": "u", "user": user}],
        }
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(yaml.safe_dump(config))
        return path

    def add_node(self, machine):
        """With the labels of NVIDIA's feature discovery, and the taint of a pool of GPUs."""
        self.machines[machine.name] = machine
        labels = {"pool": machine.name, "kubernetes.io/arch": "amd64"}
        labels["nvidia.com/gpu.compute.major"] = str(machine.arch // 10)
        labels["nvidia.com/gpu.compute.minor"] = str(machine.arch % 10)
        room = {"cpu": "8", "memory": "8Gi", "pods": "10", "nvidia.com/gpu": "1"}
        status = {"capacity": room, "allocatable": room}
        status["addresses"] = [{"type": "InternalIP", "address": "127.0.0.1"}]
        status["daemonEndpoints"] = {"kubeletEndpoint": {"Port": self.kubelet.server_port}}
        spec = {"taints": [{"key": "nvidia.com/gpu", "effect": "NoSchedule"}]}
        metadata = {"name": machine.name, "labels": labels}
        self.create(
            {
                "apiVersion": "v1",
                "kind": "Node",
                "metadata": metadata,
                "spec": spec,
                "status": status,
            }
        )

    def report(self, pod, phase, state):
        (container,) = pod["spec"]["containers"]
        own = {"name": container["name"], "state": state, "image": "", "imageID": ""}
        status = {"phase": phase, "containerStatuses": [{**own, "ready": False, "restartCount": 0}]}
        self.call("PATCH", f"{PODS}/{pod['metadata']['name']}/status", {"status": status}, ok=False)

    def start(self, pod):
        (container,) = pod["spec"]["containers"]
        assert (
            container["resources"]["limits"] == {"nvidia.com/gpu": "1"} and "env" not in container
        )
        driver = self.machines[pod["spec"]["nodeName"]].driver
        log = self.folder / pod["metadata"]["name"]
        program, *words = container["command"]
        command = ["docker", "run", "--rm", "--network=none", "--security-opt=no-new-privileges"]
        command += [
            "-v",
            f"{driver}:{DRIVER_FOLDER}:ro",
            "--entrypoint",
            program,
            container["image"],
        ]
        with log.open("wb") as file:
            self.runs[log.name] = log, subprocess.Popen(command + words, stdout=file, stderr=file)
        self.seen.append(pod)
        self.report(pod, "Running", {"running": {}})

    def run_pods(self):
        while not self.stopping.wait(0.2):
            for pod in self.pods():
                run = self.runs.get(pod["metadata"]["name"])
                if not run and pod["spec"].get("nodeName"):
                    self.start(pod)
                elif run and run[1].poll() is not None and pod["status"]["phase"] == "Running":
                    code = run[1].returncode
                    self.report(
                        pod, "Failed" if code else "Succeeded", {"terminated": {"exitCode": code}}
                    )

    def stop(self):
        self.stopping.set()
        if self.kubelet:
            self.watcher.join()
            self.kubelet.shutdown()
        for process in reversed(self.processes):
            process.stop()


class Logs(http.server.BaseHTTPRequestHandler):
    """The first reader of each log is hung up on in the middle of a line, as by a load balancer."""

    def do_GET(self):
        log, process = self.server.runs[self.path.split("/")[3]]
        process.wait()
        is_first = not log.with_suffix(".read").exists()
        log.with_suffix(".read").touch()
        self.send_response(200)
        self.send_header("Content-Length", str(log.stat().st_size))
        self.end_headers()
        self.wfile.write(log.read_bytes()[: -200 if is_first else None])
        time.sleep(0.05)

    def log_message(self, *arguments):
        pass
