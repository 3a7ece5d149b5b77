"""Package servers on loopback, whose packages are in the real formats, for the real installers."""

import base64
import hashlib
import io
import json
import re
import tarfile
import tempfile
import zipfile
from pathlib import Path
from urllib.parse import unquote

from support.proxy import Answer, Proxy
from support.stack import REGISTRY, derive, sh, unique


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def tar_of(files, mode):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode=mode) as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))
    return packed.getvalue()


class Server(Proxy):
    """Serves self.files, and the lists that list_of() makes of them."""

    def __init__(self, login=None, tls=None):
        super().__init__(tls=tls)
        self.files, self.login = {}, login
        self.url = f"http{'s' * bool(tls)}://{self.host}"
        self.on("", self.answer)

    def answer(self, request):
        if self.login:
            basic = base64.b64encode(":".join(self.login).encode()).decode()
            if request.headers.get("Authorization") != f"Basic {basic}":
                return Answer(401, headers={"WWW-Authenticate": 'Basic realm="packages"'})
        path = unquote(request.path).replace("/./", "/").lstrip("/")
        if path in self.files:
            return Answer(body=self.files[path])
        return self.list_of(path) or Answer(404)

    def netrc(self):
        return "machine 127.0.0.1\r\nlogin {}\r\npassword {}\r\n".format(*self.login)


class Apt(Server):
    """Like a distribution, it lists only a package's newest version."""

    def __init__(self):
        super().__init__()
        self.listed = {}
        self.source = f"deb [trusted=yes] {self.url}/ ./"

    def serve(self, image, *installed):
        """Publishes a copy of the image that has no other repository, and has those of this one's
        packages. Gives its tag."""
        tag, files = f"{REGISTRY}/{unique()}/debian:12", {"list": self.source}
        steps = ["COPY list /etc/apt/sources.list"]
        for name in installed:
            files[f"{name}.deb"] = self.files[re.search("Filename: (.*)", self.listed[name])[1]]
        if installed:
            steps += ["COPY *.deb /debs/", "RUN dpkg -i /debs/* && rm -r /debs"]
        return derive(image, *steps, files=files, tag=tag, push=True)

    def add(self, name, version, depends=None, delete_old=False, **fields):
        control = f"Package: {name}\nVersion: {version}\nArchitecture: all\nDescription: test\n"
        fields = {"Maintainer": "nobody", "Depends": depends, **fields}
        control += "".join(f"{k}: {v}\n" for k, v in fields.items() if v)
        with tempfile.TemporaryDirectory() as folder:
            for path, text in {"DEBIAN/control": control, f"versions/{name}": version}.items():
                Path(folder, "root", path).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, "root", path).write_text(text)
            sh("dpkg-deb", "-Znone", "--root-owner-group", "-b", f"{folder}/root", f"{folder}/deb")
            data = Path(folder, "deb").read_bytes()
        if delete_old:
            self.files = {k: v for k, v in self.files.items() if not k.startswith(f"pool/{name}_")}
        path = f"pool/{name}_{version.split(':')[-1]}_all.deb"
        self.files[path] = data
        self.listed[name] = (
            f"{control}Filename: {path}\nSize: {len(data)}\nSHA256: {sha256(data)}\n"
        )

    def list_of(self, path):
        return Answer(body="\n".join(self.listed.values()).encode()) if path == "Packages" else None


class Index(Server):
    """It answers in JSON, with the times of uploads, for the packages that self.times has files of."""

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.times = {}

    def add(self, name, version, *requires, code="", more=None):
        info = f"{name}-{version}.dist-info"
        metadata = (
            f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\nProvides-Extra: more\n"
        )
        files = {
            f"{name}.py": f"VERSION = {version!r}\n{code}\n",
            f"{info}/METADATA": metadata + "".join(f"Requires-Dist: {each}\n" for each in requires),
            f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            **(more or {}),
        }
        files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as wheel:
            for path, text in files.items():
                wheel.writestr(zipfile.ZipInfo(path), text)
        self.files[f"files/{name}-{version}-py3-none-any.whl"] = packed.getvalue()
        return packed.getvalue()

    def list_of(self, path):
        found = re.fullmatch("simple/([^/]+)/", path)
        start = found and f"files/{found[1].replace('-', '_')}-"
        files = {k: sha256(v) for k, v in self.files.items() if found and k.startswith(start)}
        if any(file in self.times for file in files):
            rows = [
                {
                    "filename": file[6:],
                    "url": f"/{file}",
                    "hashes": {"sha256": digest},
                    "upload-time": self.times.get(file, "2020-01-01T00:00:00Z"),
                }
                for file, digest in files.items()
            ]
            page = {"meta": {"api-version": "1.1"}, "name": found[1], "files": rows}
            return Answer(
                body=page, headers={"Content-Type": "application/vnd.pypi.simple.v1+json"}
            )
        links = [f'<a href="/{k}#sha256={digest}">{k[6:]}</a>' for k, digest in files.items()]
        return links and Answer(
            body="\n".join(links).encode(), headers={"Content-Type": "text/html"}
        )


class Channel(Server):
    def __init__(self, login=None):
        super().__init__(login)
        self.records = {}

    def add(self, name, version, *depends, build="0", number=0, more=None, **fields):
        record = dict(
            name=name,
            version=version,
            build=build,
            build_number=number,
            depends=list(depends),
            subdir="noarch",
            **fields,
        )
        held = {f"share/{name}.version": version, **(more or {})}
        paths = [
            {
                "_path": path,
                "path_type": "hardlink",
                "sha256": sha256(text.encode()),
                "size_in_bytes": len(text.encode()),
            }
            for path, text in held.items()
        ]
        files = {
            "info/index.json": json.dumps(record),
            "info/paths.json": json.dumps({"paths": paths, "paths_version": 1}),
            **held,
        }
        file, data = f"{name}-{version}-{build}.tar.bz2", tar_of(files, "w:bz2")
        self.files[f"team/noarch/{file}"] = data
        self.records[file] = {**record, "sha256": sha256(data), "size": len(data)}

    def list_of(self, path):
        found = re.fullmatch("team/(.*)/repodata.json", path)
        return found and Answer(
            body={
                "info": {"subdir": found[1]},
                "packages": self.records if found[1] == "noarch" else {},
            }
        )
