"""Projects as their own tools lock and install them, and source packages that need no index."""

import os
import re
from pathlib import Path

from support.servers import Server, tar_of
from support.stack import inside, sh

# A build backend that lies in its package. The wheel's module has what build() has returned.
BACKEND = """
import zipfile
NAME, VERSION = {name!r}, {version!r}
def build():
    {build}
def build_wheel(folder, config_settings=None, metadata_directory=None):
    info, file = f"{{NAME}}-{{VERSION}}.dist-info", f"{{NAME}}-{{VERSION}}-py3-none-any.whl"
    files = {{
        f"{{NAME}}.py": f"BUILT = {{build()!r}}\\nSETTINGS = {{config_settings!r}}",
        f"{{info}}/METADATA": f"Metadata-Version: 2.1\\nName: {{NAME}}\\nVersion: {{VERSION}}\\n" + {requires!r},
        f"{{info}}/WHEEL": "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n",
    }}
    files[f"{{info}}/RECORD"] = "".join(f"{{path}},,\\n" for path in [*files, f"{{info}}/RECORD"])
    with zipfile.ZipFile(f"{{folder}}/{{file}}", "w") as wheel:
        for path, text in files.items():
            wheel.writestr(path, text)
    return file
build_editable = build_wheel
"""

LIST = "import importlib.metadata as m; [print(d.metadata['Name'] + '==' + d.version) for d in m.distributions()]"


def source(name, version="1", *requires, build="return 1", tools=(), is_static=True):
    """The files of a package, by their paths."""
    manifest = f"[build-system]\nrequires = {list(tools)}\nbuild-backend = 'backend'\nbackend-path = ['.']\n"
    if is_static:
        manifest += (
            f"[project]\nname = '{name}'\nversion = '{version}'\ndependencies = {list(requires)}\n"
        )
    lines = "".join(f"Requires-Dist: {each}\n" for each in requires)
    backend = BACKEND.format(name=name, version=version, build=build, requires=lines)
    return {"pyproject.toml": manifest, "backend.py": backend}


def write_all(ws, folder, files):
    for path, text in files.items():
        ws.write(f"{folder}/{path}", text)


def add_sdist(index, name, version, files):
    inner = {f"{name}-{version}/{path}": text for path, text in files.items()}
    index.files[f"files/{name}-{version}.tar.gz"] = tar_of(inner, "w:gz")


class Git(Server):
    """One repository, over git's plainest protocol."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.remote = Path(folder), f"{self.url}/r.git"
        sh("git", "init", "-q", "-b", "main", folder)

    def commit(self, files):
        for path, text in files.items():
            (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / path).write_text(text)
        git = ["git", "-C", self.folder, "-c", "user.name=T", "-c", "user.email=t@example.invalid"]
        for words in (["add", "-A"], ["commit", "-qm", "Change"], ["update-server-info"]):
            sh(*git, *words)
        inner = self.folder / ".git"
        self.files = {
            f"r.git/{each.relative_to(inner)}": each.read_bytes()
            for each in inner.rglob("*")
            if each.is_file()
        }
        self.files["r.git/info/refs?service=git-upload-pack"] = self.files["r.git/info/refs"]
        return sh(*git, "rev-parse", "HEAD")

    def list_of(self, path):
        return None


def uv(folder, *arguments):
    """With this machine's Python 3.11, and with an environment outside the folder."""
    private = Path(folder).parent.parent / "uv"
    env = {"UV_CACHE_DIR": f"{private}/cache", "UV_PROJECT_ENVIRONMENT": f"{private}/env"}
    env |= {"UV_PYTHON": "/usr/bin/python3.11", "UV_PYTHON_DOWNLOADS": "never"}
    sh("uv", "-q", *arguments, cwd=folder, env={**os.environ, **env})
    return private / "env/bin/python"


def fold(listing):
    pairs = (line.split("==") for line in listing.split())
    return {re.sub(r"[-_.]+", "-", name).lower(): version for name, version in pairs}


def installed_by(python):
    return fold(sh(python, "-Ic", LIST))


def assert_has_just(image, wanted):
    """Besides those, conda's Python may have brought pip and what goes with it."""
    found = fold(inside(image, f'python -Ic "{LIST}"'))
    for name in {"pip", "setuptools", "wheel", "packaging"} - set(wanted):
        found.pop(name, None)
    assert wanted and found == wanted


def conda_records(listing):
    return sorted(each for each in listing if each.endswith(".json"))


def assert_has_same_conda(image, prefix):
    ours = conda_records(inside(image, "ls /opt/conda/conda-meta").split())
    assert ours and ours == conda_records(os.listdir(Path(prefix, "conda-meta")))
