"""imgd at rest, and under load."""

import json
import os
import socket
import sqlite3
import threading
import time
from pathlib import Path

from bench.measure import imgctl, medians, report, versus
from support.daemon import Daemon
from support.oci import Repository
from support.proxy import Proxy
from support.stack import REGISTRY, Workspace, unique, until


def megabytes(pid, field):
    return int(Path(f"/proc/{pid}/status").read_text().split(f"{field}:")[1].split()[0]) / 1024


def report_memory(when, pid):
    """Private memory is what the process alone costs. The rest is its libraries' shared code."""
    report(
        f"{when}, MB private",
        megabytes(pid, "RssAnon"),
        "<= 15",
        f"[resident {megabytes(pid, 'VmRSS'):.1f} MB]",
    )


def ticks(pid):
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().rsplit(")")[1].split()[11:13]))


def daemon(folder):
    ws = Workspace(folder, nightly={"schedule": "0 3 * * *"})
    (source := Repository(f"{REGISTRY}/{unique()}")).image("one")
    imgd = Daemon(ws)
    pid = imgd.process.pid
    time.sleep(1)
    before = ticks(pid)
    time.sleep(15)
    report_memory("idle", pid)
    report("idle, clock ticks of CPU in 15 s", ticks(pid) - before, "<= 0")
    (idle,) = medians(41, lambda: imgctl(ws, "status"))

    def after(jobs):
        for number in range(jobs):
            job = imgd.submit("sync", source, f"{source}-copy", exclude=[str(number)])
            imgd.get(f"/v1/jobs/{job}/log?follow")
        time.sleep(1)
        return megabytes(pid, "RssAnon"), len(os.listdir(f"/proc/{pid}/fd"))

    warm, worn = after(200), after(1000)
    report(
        "over 1,000 jobs, MB more of its own",
        worn[0] - warm[0],
        "<= 0.2",
        f"[{warm[0]:.1f} MB, then {worn[0]:.1f} MB]",
    )
    report("over 1,000 jobs, descriptors more", worn[1] - warm[1], "<= 0")
    report_memory("idle again", pid)

    with sqlite3.connect(ws.path / ".imgd/state/jobs.db") as database:
        columns = "verb, origin, fingerprint, state, wanted, submitted, started, finished, status, request_json, summary_json, result_json"
        for _ in range(4):
            database.execute(
                f"INSERT INTO jobs ({columns}) SELECT {columns} FROM jobs LIMIT 10000 - (SELECT count(*) FROM jobs)"
            )
    stuck, go = Proxy(REGISTRY), threading.Event()
    stuck.on("", lambda request: go.wait() and None)
    job = imgd.submit("sync", f"{stuck.host}/{source.path}", f"{source}-late")
    until(lambda: imgd.state(job) == "running")
    followers = [socket.socket(socket.AF_UNIX) for _ in range(50)]
    for follower in followers:
        follower.connect(imgd.socket)
        follower.sendall(f"GET /v1/jobs/{job}/log?follow HTTP/1.1\r\nHost: imgd\r\n\r\n".encode())
    (busy,) = medians(41, lambda: imgctl(ws, "status"))
    assert json.loads(busy.output)["running"] == 1 and job > 10000
    report(
        "status with 10,000 jobs and 50 followers, over idle",
        busy.seconds / idle.seconds,
        "<= 2",
        versus(busy, idle),
    )
    go.set()
    imgd.stop()
