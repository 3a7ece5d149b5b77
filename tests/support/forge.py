"""conda-forge's own Python, pip and six, as a channel on loopback.

The real channel is slow to solve against, and half the files of its Python are data that no test
reads. The engine copies each of those several times in a build."""

import json
import re
import shutil
from pathlib import Path

from support.proxy import Answer
from support.servers import Server, sha256
from support.stack import sh, turn

SPECS = ["python=3.11", "pip", "six"]
UNREAD = re.compile(
    r"(share/(terminfo|zoneinfo|man|doc)|man|include/(?!python)[^/]*|lib/(tcl|tk|itcl|tdbc|thread)[^/]*"
    r"|lib/python[\d.]+/(idlelib|lib2to3|turtledemo|test|ensurepip)|site-packages/.*/tests)/"
)
# Three quarters of these are symbols for a debugger.
SYMBOLS = re.compile(r"bin/python3\.\d+|lib/libpython3.*\.so.*|lib/python[\d.]+/lib-dynload/.*\.so")


def repack(source, archive):
    """Makes a package of an unpacked one, less the files that are unread."""
    folder = archive.with_suffix("")
    shutil.copytree(source / "info", folder / "info", ignore=lambda *_: ["recipe", "test"])
    listing = json.loads((folder / "info/paths.json").read_text())
    listing["paths"] = [
        path
        for path in listing["paths"]
        if not UNREAD.match(path["_path"] + "/") and (source / path["_path"]).is_file()
    ]
    for path in listing["paths"]:
        (copy := folder / path["_path"]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(source / path["_path"], copy, follow_symlinks=False)
        if path["path_type"] == "hardlink" and SYMBOLS.fullmatch(path["_path"]):
            sh("strip", copy)
            path.update(sha256=sha256(copy.read_bytes()), size_in_bytes=copy.stat().st_size)
    (folder / "info/paths.json").write_text(json.dumps(listing))
    sh("micromamba", "package", "compress", "--compression-level=1", folder, archive)
    shutil.rmtree(folder)


def stock(folder):
    """Fills a folder with the packages, and lists them in its records.json."""
    sh("micromamba", "create", "-qy", "--no-pyc", "-p", folder / "env", "-c", "conda-forge", *SPECS)
    records = {}
    for file in (folder / "env/conda-meta").glob("*.json"):
        installed, archive = json.loads(file.read_text()), folder / f"{file.stem}.conda"
        source = Path(installed["extracted_package_dir"])
        repack(source, archive)
        records[archive.name] = json.loads((source / "info/index.json").read_text()) | {
            "depends": installed["depends"],
            "sha256": sha256(archive.read_bytes()),
            "size": archive.stat().st_size,
        }
    shutil.rmtree(folder / "env")
    (folder / "records.json").write_text(json.dumps(records))


class Forge(Server):
    """Those that are given the same folder fill it once."""

    def __init__(self, folder):
        super().__init__()
        with turn("forge"):
            if not (folder / "records.json").exists():
                stock(folder)
        self.records = json.loads((folder / "records.json").read_text())
        for file, record in self.records.items():
            self.files[f"conda-forge/{record['subdir']}/{file}"] = (folder / file).read_bytes()
        self.channel = f"{self.url}/conda-forge"

    def list_of(self, path):
        found = re.fullmatch("conda-forge/(.*)/repodata.json", path)
        if not found:
            return None
        listed = {file: each for file, each in self.records.items() if each["subdir"] == found[1]}
        return Answer(body={"info": {"subdir": found[1]}, "packages.conda": listed})
