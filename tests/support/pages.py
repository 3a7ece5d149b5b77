"""The status pages as a reader meets them, and a made-up history to fill them."""

import html
import json
import re
import sqlite3
import urllib.error
import urllib.request
from datetime import datetime

from support.daemon import Daemon
from support.stack import free_port


class Page:
    def __init__(self, url, **headers):
        try:
            answer = urllib.request.urlopen(urllib.request.Request(url, headers=headers))
        except urllib.error.HTTPError as refusal:
            answer = refusal
        self.url, self.status = url, answer.status
        self.html = re.sub("<style>.*</style>", "", answer.read().decode(), flags=re.S)
        self.text, self.title = words(self.html), self.part("<title>", "</title>")
        self.refreshes = "http-equiv=refresh" in self.html

    def part(self, start, end="</section>"):
        found = re.search(f"{re.escape(start)}(.*?){re.escape(end)}", self.html, re.S)
        return found and words(found[1])

    def link(self, pattern):
        """Follows the first link whose markup matches."""
        tag = next(a for a in re.findall("<a .*?</a>", self.html) if re.search(pattern, a))
        target = html.unescape(re.search("href='(.*?)'", tag)[1])
        return Page(urllib.parse.urljoin(self.url, target))

    def nights(self):
        return re.findall("aria-label='The night of (.*?)'", self.html)

    def row(self, name):
        """An image's state, and then its nights."""
        row = re.search(rf"<tr><td>(.*?)<th scope=row><a [^>]*>{name}</a>(.*)", self.html)
        return [words(row[1]).split(" ", 1)[1], *re.findall("aria-label='.*?: (.*?)'", row[2])]

    def machines(self, name):
        """An image's row in the table of machines; None if it has none."""
        row = re.search(rf"<tr><th scope=row><a [^>]*>{name}</a>(<td data-machine.*)", self.html)
        return row and [words(cell).split(" ", 1)[1] for cell in re.split("<td .*?>", row[1])[1:]]


def words(markup):
    spaced = re.sub(r"<(?:li|p|td|th|dt|dd|br|div|h\d)\b[^>]*>", " ", markup)
    return " ".join(html.unescape(re.sub("<[^>]*>", "", spaced)).split())


class Site(Daemon):
    def __init__(self, workspace):
        self.url = f"http://127.0.0.1:{free_port()}"
        super().__init__(workspace, "--page", self.url.rsplit(":", 1)[1])

    def page(self, path="/", **headers):
        return Page(self.url + path, **headers)

    def metrics(self):
        """Each sample's value, by its name and labels less the prefix."""
        samples = re.findall("^imgd_(.*) (.*)$", self.page("/metrics").html, re.M)
        return {name: float(value) for name, value in samples}

    def execute(self, statement, *values):
        with sqlite3.connect(self.workspace.path / ".imgd/state/jobs.db") as database:
            database.execute(statement, values)
        database.close()

    def record(self, when, outcomes, origin="nightly"):
        """Writes a nightly that has ended, in format 1 of the job database. Gives its id."""
        time = int(datetime.fromisoformat(when).timestamp() * 1e6)
        status = min((o["status"] for o in outcomes if o["status"]), default=0)
        done = [o["action"] for o in outcomes if not o["status"]]
        counts = {"built": done.count("build"), "tested": done.count("test")}
        counts |= {"unchanged": done.count("none"), "failed": len(outcomes) - len(done)}
        failures = [
            {"cause": o["error"], "detail": o["error"], "fault": "image", "images": [o["name"]]}
            for o in outcomes
            if o["status"]
        ]
        with sqlite3.connect(self.workspace.path / ".imgd/state/jobs.db") as database:
            job = database.execute(
                "INSERT INTO jobs VALUES (NULL, 'nightly', ?, '', ?, 1, ?, ?, ?, ?, NULL, ?, ?, '{}')",
                [origin, "failed" if status else "done", time, time, time + 600 * 10**6, status]
                + [json.dumps({"verb": "nightly", "arguments": []})]
                + [json.dumps({"counts": counts, "failures": failures, "warnings": []})],
            ).lastrowid
            for o in outcomes:
                columns = [
                    o.get(key) for key in ("name", "status", "action", "verdict", "took", "size")
                ]
                database.execute(
                    "INSERT INTO outcomes VALUES (?, ?, ?, ?, ?, ?, ?, ?, NULL)",
                    [job, *columns, json.dumps(o)],
                )
        database.close()
        return job


def outcome(name, action="none", status=0, **more):
    verdict = None if status == 3 else "failed" if status else "passed"
    return {"name": name, "action": action, "status": status, "verdict": verdict, **more}


def machine(name, **more):
    """One of an outcome's `machines`: by default, a gating one that is awaited."""
    awaited = {"gate": True, "proven": False, "failed": False, "fits": True, "reason": None}
    return {"name": name, **awaited, **more}
