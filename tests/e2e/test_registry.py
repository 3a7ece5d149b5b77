"""What registries have been seen to do to their clients."""

import base64
import itertools
import os
import re
import threading
from urllib.parse import parse_qs, urlsplit

import pytest

from support.cases import repeats
from support.oci import Repository
from support.proxy import Answer, Proxy, cut_after
from support.stack import REGISTRY

BIG = 3 << 20


def through(front, repository):
    return repository.name.replace(REGISTRY, front.host)


def require_token(front, valid, challenge='realm="http://{host}/token",service="s"'):
    counter = itertools.count()

    def issue(request):
        valid.add(token := f"t{next(counter)}")
        return Answer(body={"token": token, "expires_in": 300})

    def guard(request):
        if request.headers.get("Authorization", "").removeprefix("Bearer ") not in valid:
            return Answer(
                401, b"<html>", {"WWW-Authenticate": "Bearer " + challenge.format(host=front.host)}
            )

    front.on(" /token", issue)
    front.on(" /v2/", guard)


@pytest.fixture
def pair(repo):
    source = repo()
    source.image("one", [os.urandom(BIG)])
    return source, repo()


def copied(ws, pair, source=None, target=None):
    result = ws.json("sync", source or pair[0], target or pair[1])
    assert pair[1].digests() == pair[0].digests() and pair[1].can_pull("one")
    return result


def test_a_challenge_may_lack_its_service(ws, front, pair):
    require_token(front, set(), 'realm="http://{host}/token",scope="repository:a:pull,push"')
    ws.login({"auths": {front.host: {"auth": base64.b64encode(b"u:p:q").decode()}}})
    copied(ws, pair, through(front, pair[0]))
    (request,) = front.seen(" /token")
    assert parse_qs(urlsplit(request.path).query) == {"scope": [f"repository:{pair[0].path}:pull"]}
    assert request.headers["Authorization"] == "Basic " + base64.b64encode(b"u:p:q").decode()


def test_the_realm_that_an_expired_token_is_sent_to_is_not_believed(ws, front, pair):
    front.on(
        "GET .*/manifests/",
        Answer(401, headers={"WWW-Authenticate": f'Bearer realm="http://{front.host}/other"'}),
        times=1,
    )
    require_token(front, set())
    copied(ws, pair, through(front, pair[0]))
    assert not front.seen("/other") and len(front.seen(" /token")) == 2


def test_a_token_that_runs_out_in_an_upload_costs_only_the_closing_request(ws, front, pair):
    require_token(front, valid := set())
    front.on("PATCH", lambda request: valid.clear())
    copied(ws, pair, target=through(front, pair[1]))
    assert len(front.seen("PATCH")) == 1


def test_helpers_are_asked_and_identity_tokens_posted(ws, front, pair):
    helper = ws.write(
        "bin/docker-credential-mine",
        f'#!/bin/sh\n[ "$(cat)" = {front.host} ] && exec echo \'{{"Username":"<token>","Secret":"s&t"}}\'\n'
        "echo credentials not found in native keychain; false\n",
    )
    helper.chmod(0o755)
    ws.login({"credsStore": "mine"})
    require_token(front, set())
    assert (
        "docker-credential-mine"
        in ws.run("sync", through(front, pair[0]), pair[1], status=3).stderr
    )
    ws.env["PATH"] += f":{helper.parent}"
    copied(ws, pair, through(front, pair[0]))
    assert parse_qs(front.seen("POST /token")[0].body.decode())["refresh_token"] == ["s&t"]


@pytest.mark.parametrize("loops", [False, True])
def test_pages_of_tags_are_followed_to_the_end(ws, front, pair, loops):
    pages = {
        None: (["x", None], "a%2Fb"),
        "a/b": (["sha256:" + "0" * 64], "c"),
        "c": (["one"], "c" if loops else None),
    }

    def page(request):
        tags, following = pages[parse_qs(urlsplit(request.path).query).get("cursor", [None])[0]]
        return Answer(
            body={"tags": tags},
            headers={"Link": f'<list?cursor={following}>; rel="next"'} if following else {},
        )

    front.on("/tags/list", page)
    result = ws.json("sync", through(front, pair[0]), pair[1], "--exclude=x", status=3 * loops)
    assert "in a loop" in result["tags"][0]["error"] if loops else pair[1].tags() == {"one"}


def test_credentials_do_not_follow_a_redirect(ws, front, pair, later):
    store = later(Proxy(REGISTRY))
    store.on(
        "",
        lambda r: (
            Answer(400)
            if "Authorization" in r.headers or not r.path.endswith("?sig=a%2Fb+c")
            else None
        ),
    )
    require_token(front, set())
    front.on(
        "GET .*/blobs/",
        lambda r: Answer(307, headers={"Location": f"http://{store.host}{r.path}?sig=a%2Fb+c"}),
    )
    copied(ws, pair, through(front, pair[0]))
    assert len(store.requests) == 2


@pytest.mark.parametrize("ranges", [True, False])
def test_a_broken_download_resumes(ws, front, pair, ranges):
    layer = pair[0].manifest("one")["layers"][0]["digest"]
    front.on(
        f"GET .*{layer}", lambda r: Answer(body=cut_after(r.forward().whole()[:1_000_000])), times=1
    )
    front.on(
        f"GET .*{layer}",
        lambda r: None if ranges else Answer(body=pair[0].call("GET", f"blobs/{layer}").body),
    )
    copied(ws, pair, through(front, pair[0]))
    assert [r.headers["Range"] for r in front.seen(layer)] == [None, "bytes=1000000-"]


def test_a_stall_is_given_up_and_tried_again(ws, front, pair):
    over = threading.Event()
    front.on("GET .*/manifests/", lambda request: over.wait() and None, times=1)
    ws.set(registries={front.host: {"timeout": "1s"}})
    copied(ws, pair, through(front, pair[0]))
    assert len(front.seen("GET .*/manifests/")) == 2
    over.set()


@pytest.mark.parametrize(
    "pattern",
    [
        "PATCH",
        "PUT .*/manifests",
        *repeats("GET .*/tags", "HEAD .*/blobs", "POST", "PUT .*/uploads"),
    ],
)
@pytest.mark.parametrize(
    "answer", [Answer(503), Answer(429, headers={"Retry-After": "0"})], ids=["503", "429"]
)
def test_a_passing_fault_at_any_request_is_retried(ws, front, pair, pattern, answer):
    refused = front.on(pattern, answer, times=2)
    copied(ws, pair, target=through(front, pair[1]))
    assert refused


def test_retry_after_is_heeded(ws, front, pair):
    front.on("/tags/list", Answer(429, headers={"Retry-After": "1"}), times=1)
    front.on("/manifests/", Answer(429, headers={"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}))
    said = ws.run("sync", through(front, pair[0]), pair[1], status=3).stderr
    assert (
        "trying again in 1.0 s" in said
        and "it asks for a wait of" in said
        and len(front.seen("/manifests/")) == 1
    )


@pytest.mark.parametrize("target", ["registry", *repeats("oci:out", "oci-archive:out.tar")])
def test_a_corrupt_blob_stops_its_tag_and_no_other(ws, front, pair, target):
    pair[0].image("two")
    front.on(
        "GET .*" + pair[0].manifest("one")["layers"][0]["digest"], Answer(body=os.urandom(BIG))
    )
    result = ws.json(
        "sync", through(front, pair[0]), pair[1] if target == "registry" else target, status=1
    )
    assert (result["copied"], result["failed"]) == (1, 1) and "corrupt" in result["tags"][0][
        "error"
    ]
    if target != "registry":
        ws.run("sync", target, pair[1])
    assert pair[1].tags() == {"two"} and pair[1].can_pull("two")


def test_ecrs_201_and_stale_range_do_not_upset_chunks(ws, front, pair):
    def like_ecr(request):
        answer = request.forward()
        answer.headers.update(
            Range="0-1048575", Location=re.sub("^http://[^/]*", "", answer.headers["Location"])
        )
        return Answer(201, headers=answer.headers)

    front.on("PATCH", like_ecr)
    ws.set(registries={front.host: {"chunk_size": "1MB"}})
    copied(ws, pair, target=through(front, pair[1]))
    assert [r.headers["Content-Range"] for r in front.seen("PATCH")] == [
        "0-1048575",
        "1048576-2097151",
        "2097152-3145727",
    ]


def test_a_missing_ecr_repository_is_named_as_such(ws, front, pair):
    front.on(
        "POST",
        Answer(
            404, {"errors": [{"code": "NAME_UNKNOWN", "message": "The repository does not exist"}]}
        ),
    )
    assert "create it first" in ws.run("sync", pair[0], through(front, pair[1]), status=1).stderr


@pytest.mark.parametrize("refused", [False, True])
def test_within_a_registry_blobs_are_mounted_or_else_uploaded(ws, front, pair, refused):
    front.on("POST .*mount=", lambda request: Answer(403) if refused else None)
    result = copied(ws, pair, through(front, pair[0]), through(front, pair[1]))
    assert (result["blobs"], result["mounted"]) == ((2, 0) if refused else (0, 2))


def test_a_target_without_tags_is_not_sent_what_a_broken_sync_left_there(ws, front, pair):
    broken = [True]
    front.on("PUT .*/manifests/", lambda request: Answer(400) if broken else None)
    ws.run("sync", pair[0], through(front, pair[1]), status=1)
    assert len(front.seen("HEAD .*/blobs/")) == 1  # For the large layer, and none for the config.
    broken.clear()
    assert copied(ws, pair, target=through(front, pair[1]))["bytes"] == 0


def test_vendors_quirks_in_manifest_answers(ws, front, pair):
    def without_digest(request):
        answer = request.forward()
        answer.headers.pop("Docker-Content-Digest", None)
        return Answer(403) if answer.status == 404 else answer  # As Artifactory has it.

    front.on("HEAD .*/manifests/", without_digest)
    for counted in ("copied", "unchanged"):
        assert ws.json("sync", f"{pair[0]}:one", through(front, pair[1]))[counted] == 1


def test_a_manifest_past_4_mib_is_refused(ws, front, pair):
    front.on("GET .*/manifests/", Answer(body=b" " * (4 << 20) + b"{}"))
    assert "limit of 4.0" in ws.run("sync", through(front, pair[0]), pair[1], status=1).stderr


def test_referrers_go_from_an_api_to_the_fallback_tag(ws, front, pair):
    subject = pair[0].digest("one")
    signature = pair[0].image(None, subject={"mediaType": "x", "digest": subject, "size": 1})
    front.on(
        "/referrers/",
        lambda r: Answer(body={"manifests": [signature] if subject in r.path else []}),
    )
    assert ws.json("sync", through(front, pair[0]), pair[1])["copied"] == 1
    fallback = subject.replace(":", "-")
    assert pair[1].manifest(fallback)["manifests"] == [signature] and pair[1].can_pull(fallback)
    assert ws.json("sync", through(front, pair[0]), pair[1], "--check")["unchanged"] == 1


def test_only_loopback_goes_without_tls(ws, front):
    """The registry is never reached: all requests end at the proxy that the environment names."""
    front.on("", Answer(404))
    ws.env.update(
        http_proxy=f"http://{front.host}", https_proxy=f"http://{front.host}", no_proxy=""
    )
    source = Repository("registry.invalid/a")
    ws.run("sync", source, "oci:out", status=3)
    assert not front.requests
    ws.set(registries={source.host: {"plain_http": True}})
    ws.run("sync", source, "oci:out", status=2)
    assert front.requests[0].path.startswith("http://registry.invalid/v2/a/")
