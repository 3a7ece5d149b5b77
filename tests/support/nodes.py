"""A real containerd that pulls as a node of EKS or GKE does: through the CRI, and keeping no blob."""

import re
import struct
import tempfile
from pathlib import Path

from support.proxy import Proxy
from support.stack import Process, sh, until

CONFIG = """version = 2
root = "{folder}/root"
state = "{state}"
[grpc]
address = "{state}/socket"
[plugins."io.containerd.grpc.v1.cri".containerd]
discard_unpacked_layers = true
"""


def field(number, content):
    """Of protobuf, for under 16 kB."""
    return bytes([number << 3 | 2, len(content) & 127 | 128, len(content) >> 7]) + content


class Node:
    def __init__(self, folder, registry):
        self.state, self.front = tempfile.TemporaryDirectory(), Proxy(registry)
        Path(folder).mkdir(parents=True)
        (folder / "config.toml").write_text(CONFIG.format(folder=folder, state=self.state.name))
        self.process = Process("containerd", "--config", folder / "config.toml")
        until(Path(self.state.name, "socket").exists)

    def call(self, method, message):
        """Returns the answer's headers and trailers."""
        request = Path(self.state.name, "request")
        request.write_bytes(struct.pack(">BI", 0, len(message)) + message)
        options = "-sS --http2-prior-knowledge --noproxy * -o /dev/null -D- -H te:trailers".split()
        options += ["--unix-socket", f"{self.state.name}/socket", "--data-binary", f"@{request}"]
        return sh("curl", *options, "-Hcontent-type:application/grpc", f"http://cri/{method}")

    def pull(self, repository):
        """Returns the bytes of the layers that it fetched for `latest`, and of all."""
        until(lambda: "status: 0" in self.call("runtime.v1.ImageService/ListImages", b""))
        before = len(self.front.seen("GET .*/blobs/"))
        image = f"{self.front.host}/{repository.path}:latest".encode()
        answer = self.call("runtime.v1.ImageService/PullImage", field(1, field(1, image)))
        assert "grpc-status: 0" in answer, answer
        asked = " ".join(each.path for each in self.front.seen("GET .*/blobs/")[before:])
        fetched = set(re.findall("sha256:[0-9a-f]+", asked))
        layers = repository.manifest("latest")["layers"]
        pulled = sum(each["size"] for each in layers if each["digest"] in fetched)
        return pulled, sum(each["size"] for each in layers)

    def stop(self):
        self.process.stop()
        self.front.stop()
        self.state.cleanup()
