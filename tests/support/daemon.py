"""An imgd for one workspace."""

import json
import os
import signal

from support.proxy import UnixConnection
from support.stack import until


class Daemon:
    def __init__(self, workspace, *options):
        self.workspace, self.options = workspace, options
        # The workspace's path is too long for a socket's address.
        self.folder = os.open(workspace.path, os.O_PATH)
        self.socket = f"/proc/self/fd/{self.folder}/.imgd/imgd.sock"
        self.start()

    def start(self):
        self.log = self.workspace.home / "imgd.log"
        with self.log.open("w") as log:
            self.process = self.workspace.start(
                *self.options, program="imgd", stdout=log, stderr=log
            )
        until(lambda: "serving" in self.log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log.read_text()

    def call(self, method, path, body=None):
        connection = UnixConnection(self.socket)
        connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body)
        response = connection.getresponse()
        data = response.read()
        connection.close()
        return response.status, json.loads(data) if response.headers[
            "Content-Type"
        ] == "application/json" else data.decode()

    def get(self, path):
        status, answer = self.call("GET", path)
        assert status == 200, answer
        return answer

    def submit(self, verb, *arguments, **options):
        status, job = self.call(
            "POST", "/v1/jobs", {"verb": verb, "arguments": list(map(str, arguments)), **options}
        )
        assert status == 202, job
        return job["id"]

    def wait(self, job):
        until(lambda: self.call("GET", f"/v1/jobs/{job}")[1].get("finished"))
        return self.get(f"/v1/jobs/{job}")

    def state(self, job):
        return self.get(f"/v1/jobs/{job}")["state"]

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        if self.process.poll() is None:
            self.process.send_signal(signal.SIGTERM)
            assert self.process.wait(120) == 0, self.log.read_text()
