"""Keys, and cosign and imgctl as a consumer runs them."""

import base64
import json
import os
import subprocess
import tempfile
from pathlib import Path

from support import usage
from support.stack import BUILD, sh

VERDICT = "urn:imgctl:verdict:v1"
TYPES = ["cyclonedx", "slsaprovenance1", VERDICT]


class Key:
    def __init__(self, path, curve="P-256"):
        self.private, self.public = path.with_suffix(".pem"), path.with_suffix(".pub")
        options = ["-algorithm", "EC", "-pkeyopt", f"ec_paramgen_curve:{curve}"]
        sh("openssl", "genpkey", *options, "-out", self.private)
        sh("openssl", "pkey", "-in", self.private, "-pubout", "-out", self.public)

    def cosign(self, verb, image, *options):
        command = ["cosign", verb, "--key", self.public, "--insecure-ignore-tlog", *options, image]
        offline = {**os.environ, "https_proxy": "http://127.0.0.1:1"}
        return subprocess.run(command, capture_output=True, text=True, env=offline)

    def attested(self, image, kind):
        """The predicates of that type that cosign accepts."""
        lines = self.cosign("verify-attestation", image, "--type", kind).stdout.splitlines()
        return [json.loads(base64.b64decode(json.loads(x)["payload"]))["predicate"] for x in lines]

    def lets_pull(self, image):
        """Whether skopeo takes it under a policy.json that asks for this key, as Podman and CRI-O do."""
        rule = {"type": "sigstoreSigned", "keyPath": str(self.public)}
        policy = {"default": [{**rule, "signedIdentity": {"type": "matchRepository"}}]}
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "policy.json").write_text(json.dumps(policy))
            Path(folder, "all.yaml").write_text("default-docker: {use-sigstore-attachments: true}")
            command = [
                "skopeo",
                f"--policy={folder}/policy.json",
                f"--registries.d={folder}",
                "copy",
            ]
            command += ["--src-tls-verify=false", f"docker://{image}", f"dir:{folder}/image"]
            done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0 or "Source image rejected" in done.stderr, done.stderr
        return done.returncode == 0

    def verify(self, image, *options):
        """Outside any workspace, and with no engine."""
        usage.note_command(["verify", *options])
        done = subprocess.run(
            [BUILD / "imgctl", "verify", "--json", image, "--key", self.public, *options],
            cwd="/",
            env={"DOCKER_HOST": "unix:///no/engine", "HOME": self.public.parent},
            capture_output=True,
        )
        assert done.stdout, done.stderr
        result = json.loads(done.stdout)
        assert result["status"] == done.returncode
        return result

    def accepts(self, image):
        """Whether both tools take the signature and the verdict. They must agree."""
        theirs = (
            self.cosign("verify", image).returncode == 0 and self.attested(image, VERDICT) != []
        )
        ours = self.verify(image)
        assert ours["status"] == (0 if theirs else 1), ours
        return theirs


def list_tag(digest):
    return digest.replace(":", "-")


def attached(repository, digest):
    """The entries of the index that stands in for the referrers API."""
    return repository.manifest(list_tag(digest)).get("manifests", [])


def kinds(entries, signed):
    notes = [entry["annotations"] for entry in entries]
    return sorted(n["imgctl.evidence"] for n in notes if ("imgctl.signer" in n) == signed)


def content(repository, entry):
    (file,) = repository.manifest(entry["digest"])["layers"]
    return repository.call("GET", f"blobs/{file['digest']}").body
