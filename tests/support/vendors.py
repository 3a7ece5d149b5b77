"""What the vendors' registries do, put in by a proxy. Each gives the requests that it answered."""

import base64
import itertools
import json
import re
from urllib.parse import parse_qs, urlsplit

from support.oci import INDEX, digest_of
from support.proxy import Answer


def refusal(status, code, message):
    return Answer(status, {"errors": [{"code": code, "message": message}]})


class CachedLists:
    """Quay gives the same list of tags for two minutes. Here that lasts until `expire`."""

    def __init__(self, front):
        self.lists, self.stale = {}, 0
        front.on("GET .*/tags/list", self.answer)

    def answer(self, request):
        fresh = request.forward()
        fresh.whole()
        cached = self.lists.setdefault(urlsplit(request.path).path, fresh)
        self.stale += cached.body != fresh.body
        return cached

    def expire(self):
        self.lists.clear()


def password_of(request):
    scheme, _, value = request.headers.get("Authorization", "").partition(" ")
    return base64.b64decode(value).decode().split(":", 1)[1] if scheme == "Basic" else None


def token_service(front, refuse, allows=lambda scopes, request: True):
    """`refuse` sees each request for a token and its scopes, and may give an Answer."""
    tokens, counter = {}, itertools.count()

    def issue(request):
        scopes = " ".join(parse_qs(urlsplit(request.path).query).get("scope", []))
        tokens[token := f"t{next(counter)}"] = scopes
        return refuse(request, scopes) or Answer(body={"token": token, "expires_in": 300})

    def guard(request):
        scopes = tokens.get(request.headers.get("Authorization", "").removeprefix("Bearer "))
        if scopes is None or not allows(scopes, request):
            challenge = f'Bearer realm="http://{front.host}/token",service="s"'
            return Answer(401, headers={"WWW-Authenticate": challenge})

    front.on(" /token", issue)
    front.on(" /v2/", guard)
    return tokens


def quay_scopes(front, exists):
    """No pull from a repository that does not exist, unless the token has push; no `delete`."""
    refused = []

    def refuse(request, scopes):
        if "delete" in scopes:
            refused.append(scopes)
            return refusal(400, "INVALID_REQUEST", "Unable to decode repository and actions")

    def allows(scopes, request):
        path = re.match("/v2/(.*?)/(tags|manifests|blobs)/", request.path)
        if path and "push" not in scopes and not exists(path[1]):
            refused.append(scopes)
            return False
        return True

    token_service(front, refuse, allows)
    return refused


def google_deletes(front, repository):
    """A digest that has tags cannot be deleted, but a tag can."""
    removed = set()

    def delete(request):
        version = request.path.rsplit("/", 1)[1]
        if not version.startswith("sha256:"):
            removed.add(version)
            return Answer(202)
        if any(d == version and t not in removed for t, d in repository.digests().items()):
            return refusal(
                400, "GOOGLE_MANIFEST_DANGLING_TAG", "Manifest is still referenced by tag"
            )

    return front.on("DELETE .*/manifests/", delete)


def no_deletes(front):
    return front.on(
        "DELETE .*/manifests/", refusal(405, "UNSUPPORTED", "The operation is unsupported.")
    )


def immutable_tags(front):
    seen = {}

    def put(request):
        if seen.setdefault(request.path, request.body) != request.body:
            return refusal(
                400, "TAG_INVALID", "The image tag already exists and cannot be overwritten"
            )

    return front.on("PUT .*/manifests/(?!sha256:)", put)


def missing_repository(front, name):
    return front.on(
        f" /v2/.*/{name}/", refusal(404, "NAME_UNKNOWN", "The repository does not exist")
    )


def referrers_api(front):
    """OCI 1.1's API, which docker-registry lacks. Gives its lists, by repository and subject."""
    lists = {}

    def put(request):
        manifest, answer = json.loads(request.body), request.forward()
        if "subject" in manifest and answer.status == 201:
            subject = answer.headers["OCI-Subject"] = manifest["subject"]["digest"]
            place = request.path.split("/manifests/")[0]
            lists.setdefault((place, subject), {})[digest_of(request.body)] = {
                "mediaType": manifest["mediaType"],
                "digest": digest_of(request.body),
                "size": len(request.body),
                **{
                    key: manifest[key] for key in ("artifactType", "annotations") if key in manifest
                },
            }
        return answer

    def delete(request):
        for listed in lists.values():
            listed.pop(request.path.rsplit("/", 1)[1], None)

    def get(request):
        found = lists.get(tuple(urlsplit(request.path).path.split("/referrers/")), {})
        index = {"schemaVersion": 2, "mediaType": INDEX, "manifests": list(found.values())}
        return Answer(body=index, headers={"Content-Type": INDEX})

    front.on("PUT .*/manifests/", put)
    front.on("DELETE .*/manifests/", delete)
    front.on("GET .*/referrers/", get)
    return lists
