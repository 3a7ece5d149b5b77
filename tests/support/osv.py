"""Dumps in OSV's layout, and published images that have only an inventory."""

import json
import os
import subprocess
import time
import zipfile
from pathlib import Path

from support.signing import list_tag

CYCLONEDX = "application/vnd.cyclonedx+json"


def now():
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


def record(id, ecosystem, name, *events, versions=None, **fields):
    """Events are such as "introduced 1.0" and "fixed 2.0"; without the first, all before counts."""
    affected = {"package": {"ecosystem": ecosystem, "name": name}}
    events = [dict([event.split()]) for event in events]
    if not versions and not any("introduced" in event for event in events):
        events.insert(0, {"introduced": "0"})
    if events:
        affected["ranges"] = [{"type": "ECOSYSTEM", "events": events}]
    if versions:
        affected["versions"] = versions
    return {"id": id, "modified": now(), "affected": [affected], **fields}


class Osv:
    """Each dump starts with a record that affects nothing, as a real one is never empty."""

    def __init__(self, folder, *ecosystems):
        self.folder, self.records = Path(folder), {}
        for ecosystem in ecosystems:
            self.add("OTHER-1", ecosystem, "something-else")

    def dump(self, ecosystem):
        return self.folder / ecosystem.split(":")[0] / "all.zip"

    def add(self, *arguments, **fields):
        self.extend([record(*arguments, **fields)])

    def extend(self, records):
        changed = set()
        for each in records:
            path = self.dump(each["affected"][0]["package"]["ecosystem"])
            self.records.setdefault(path, {})[each["id"]] = each
            changed.add(path)
        for path in changed:
            path.parent.mkdir(parents=True, exist_ok=True)
            with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as dump:
                for id, each in self.records[path].items():
                    dump.writestr(f"{id}.json", json.dumps(each))


def component(kind, name, version, source=None, place="/"):
    """A source may be followed by its own version."""
    properties = {"imgctl:place": place}
    if kind in ("deb", "rpm"):
        source, _, own = (source or name).partition(" ")
        properties["aquasecurity:trivy:SrcName"] = source
        properties["aquasecurity:trivy:SrcVersion"] = own or version
    elif kind in ("os", "nvidia"):
        kind, properties["imgctl:kind"] = "generic", kind
    return {
        "type": "library",
        "name": name,
        "version": version,
        "purl": f"pkg:{kind}/{name}@{version}",
        "properties": [{"name": key, "value": value} for key, value in properties.items()],
    }


def publish_inventory(repository, *packages):
    """Each package is the arguments of component(). Returns the document."""
    components = [component(*package) for package in packages]
    document = {"bomFormat": "CycloneDX", "specVersion": "1.5", "components": components}
    image = repository.image("latest")
    del image["platform"]
    manifest = {
        "schemaVersion": 2,
        "mediaType": image["mediaType"],
        "artifactType": CYCLONEDX,
        "config": repository.put_blob(b"{}", "application/vnd.oci.empty.v1+json"),
        "layers": [repository.put_blob(json.dumps(document).encode(), CYCLONEDX)],
        "subject": image,
    }
    notes = {"artifactType": CYCLONEDX, "annotations": {"imgctl.evidence": "inventory"}}
    repository.index(list_tag(image["digest"]), [{**repository.put(None, manifest), **notes}])
    return document


def osv_scanner(osv, document):
    """The ids and packages that the real one finds."""
    cache = osv.folder.parent / "cache"
    cache.mkdir(exist_ok=True)
    (cache / "osv-scanner").unlink(missing_ok=True)
    (cache / "osv-scanner").symlink_to(osv.folder)
    (cache / "image.cdx.json").write_text(json.dumps(document))
    command = ["osv-scanner", "scan", "source", "--offline", "--format=json"]
    done = subprocess.run(
        [*command, "-L", cache / "image.cdx.json"],
        env={**os.environ, "OSV_SCANNER_LOCAL_DB_CACHE_DIRECTORY": str(cache)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1, done.stderr
    return {
        (advisory["id"], each["package"]["name"])
        for source in json.loads(done.stdout)["results"]
        for each in source["packages"]
        for advisory in each.get("vulnerabilities", [])
    }
