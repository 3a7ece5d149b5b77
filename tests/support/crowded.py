"""A stand-in for one repository with very many builds. docker-registry reads every tag for each
delete, so it would take hours over these."""

import json
import threading

from support.oci import MANIFEST, digest_of
from support.proxy import Answer, Proxy


class Crowded(Proxy):
    """Like docker-registry, it gives all tags in one list. It counts the bytes of its answers."""

    def __init__(self, builds):
        super().__init__()
        self.tags, self.by_digest, self.bytes, self.lock = {}, {}, 0, threading.Lock()
        self.digests = [digest_of(b"%d" % number) for number in range(builds)]
        for number, digest in enumerate(self.digests):
            key = f"{number:016x}"
            build = f"{key}-20200101T000000Z-{number:06}"
            for tag in f"build-{build}", f"pass-{build}-aa", key:
                self.tag(digest, tag)
        self.on("/imgctl-parts/", Answer(404))
        self.on("", self.answer)

    def tag(self, digest, tag):
        self.tags[tag] = digest
        self.by_digest.setdefault(digest, []).append(tag)

    def answer(self, request):
        with self.lock:
            answer = self.find(request.method, request.path.rsplit("/", 1)[1])
            self.bytes += len(request.path) + len(str(answer.headers)) + len(answer.body)
        return answer

    def find(self, method, last):
        if last.startswith("list"):
            return Answer(body=json.dumps({"tags": list(self.tags)}).encode())
        if method == "HEAD" and last in self.tags:
            headers = {"Docker-Content-Digest": self.tags[last], "Content-Type": MANIFEST}
            return Answer(headers=headers)
        if method == "DELETE":
            for tag in self.by_digest.pop(last):
                del self.tags[tag]
            return Answer(202)
        return Answer(404)
