"""Puts made-up images into a real registry on plain HTTP, and reads them back."""

import hashlib
import http.client
import json
import os

MANIFEST = "application/vnd.oci.image.manifest.v1+json"
INDEX = "application/vnd.oci.image.index.v1+json"
DOCKER = "application/vnd.docker.distribution.manifest.v2+json"
DOCKER_LIST = "application/vnd.docker.distribution.manifest.list.v2+json"
ACCEPT = {"Accept": ", ".join([MANIFEST, INDEX, DOCKER, DOCKER_LIST])}


def digest_of(data):
    return "sha256:" + hashlib.sha256(data).hexdigest()


class Repository:
    def __init__(self, name):
        self.name = name
        self.host, self.path = name.split("/", 1)
        self.known = set()

    def __str__(self):
        return self.name

    def call(self, method, path, body=None, headers=ACCEPT):
        connection = http.client.HTTPConnection(self.host)
        connection.request(
            method, path if "/v2/" in path else f"/v2/{self.path}/{path}", body, headers
        )
        response = connection.getresponse()
        response.body = response.read()
        connection.close()
        return response

    def put_blob(self, data, kind="application/vnd.oci.image.layer.v1.tar+gzip"):
        digest = digest_of(data)
        if digest not in self.known:
            location = self.call("POST", "blobs/uploads/").headers["Location"]
            assert self.call("PUT", f"{location}&digest={digest}", data).status == 201
            self.known.add(digest)
        return {"mediaType": kind, "digest": digest, "size": len(data)}

    def put(self, tag, document):
        data = json.dumps(document, indent=3).encode()  # No serializer of ours would give this.
        kind, digest = document["mediaType"], digest_of(data)
        answer = self.call("PUT", f"manifests/{tag or digest}", data, {"Content-Type": kind})
        assert answer.status == 201, answer.body
        return {"mediaType": kind, "digest": digest, "size": len(data)}

    def image(self, tag, layers=None, env=(), arch="amd64", kind=MANIFEST, **more):
        layers = [os.urandom(64)] if layers is None else layers
        rootfs = {"type": "layers", "diff_ids": [digest_of(layer) for layer in layers]}
        config = {
            "os": "linux",
            "architecture": arch,
            "config": {"Env": list(env)},
            "rootfs": rootfs,
        }
        types = [
            "application/vnd.oci.image.config.v1+json",
            "application/vnd.oci.image.layer.v1.tar+gzip",
        ]
        if kind == DOCKER:
            types = [
                "application/vnd.docker.container.image.v1+json",
                "application/vnd.docker.image.rootfs.diff.tar.gzip",
            ]
        document = {
            "schemaVersion": 2,
            "mediaType": kind,
            "config": self.put_blob(json.dumps(config).encode(), types[0]),
            "layers": [self.put_blob(layer, types[1]) for layer in layers],
            **more,
        }
        return {**self.put(tag, document), "platform": {"os": "linux", "architecture": arch}}

    def build(self, key, stamp, checks=None, promoted=False, prefix=""):
        """A made-up build, with the tags that a run would have left. Gives its digest."""
        digest = self.image(f"{prefix}build-{key}-{stamp}")["digest"]
        tags = [f"pass-{key}-{stamp}-{checks}", key] if checks else []
        for tag in tags + [f"promo-{key}-{stamp}-{checks}", "latest"] * promoted:
            self.retag(digest, prefix + tag)
        return digest

    def index(self, tag, children, kind=INDEX):
        return self.put(tag, {"schemaVersion": 2, "mediaType": kind, "manifests": children})

    def attested_index(self, tag):
        """Two platforms, each with an attestation as BuildKit attaches them."""
        children = [self.image(None, arch=arch) for arch in ("amd64", "arm64")]
        for image in list(children):
            note = {
                "vnd.docker.reference.type": "attestation-manifest",
                "vnd.docker.reference.digest": image["digest"],
            }
            children.append(
                {
                    **self.image(None),
                    "platform": {"os": "unknown", "architecture": "unknown"},
                    "annotations": note,
                }
            )
        return self.index(tag, children)

    def tags(self):
        return set(json.loads(self.call("GET", "tags/list").body).get("tags") or [])

    def digest(self, tag):
        answer = self.call("HEAD", f"manifests/{tag}")
        return answer.headers["Docker-Content-Digest"] if answer.status == 200 else None

    def digests(self):
        return {tag: self.digest(tag) for tag in self.tags()}

    def manifest(self, tag):
        return json.loads(self.call("GET", f"manifests/{tag}").body)

    def retag(self, old, new):
        answer = self.call("GET", f"manifests/{old}")
        assert (
            self.call(
                "PUT",
                f"manifests/{new}",
                answer.body,
                {"Content-Type": answer.headers["Content-Type"]},
            ).status
            == 201
        )

    def delete(self, tag):
        assert self.call("DELETE", f"manifests/{self.digest(tag)}").status == 202

    def can_pull(self, tag):
        document = self.manifest(tag)
        if "manifests" in document:
            return all(self.can_pull(child["digest"]) for child in document["manifests"])
        blobs = [blob["digest"] for blob in [document["config"], *document["layers"]]]
        return all(digest_of(self.call("GET", f"blobs/{blob}").body) == blob for blob in blobs)
