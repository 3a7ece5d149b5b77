"""A repository of real, signed RPMs, and a stand-in for Rocky Linux that has the real dnf."""

import os
import shutil
from pathlib import Path

from support.bases import installing, shared_base
from support.servers import Server
from support.stack import derive, sh

# Debian has all of these, so their RPMs hold nothing.
TOOLS = """ca-certificates curl-minimal diffutils findutils gcc gcc-c++ git-core make patch
    pkgconf-pkg-config shadow-utils sudo tar unzip which xz zlib-devel""".split()
BUILD_DEBS = (
    "build-essential ca-certificates git pkg-config sudo unzip xz-utils zlib1g-dev python3-dev"
)


class Dnf(Server):
    """Like Rocky's, it lists a package's earlier versions too."""

    def __init__(self, folder, **options):
        super().__init__(**options)
        self.folder = Path(folder)
        (self.folder / "repo").mkdir(parents=True)
        self.env = {**os.environ, "GNUPGHOME": str(self.folder), "HOME": str(self.folder)}
        self.gpg("--passphrase=", "--quick-generate-key", "test@example.invalid", "rsa2048")
        self.key = self.gpg("--armor", "--export").encode()
        self.source = f"[test]\nname=test\nbaseurl={self.url}\ngpgcheck=1\ngpgkey={self.url}/key\n"

    def gpg(self, *arguments):
        return sh("gpg", "--batch", *arguments, env=self.env)

    def stop(self):
        sh("gpgconf", "--kill", "all", env=self.env)
        super().stop()

    def add(self, name, version="1", files=None, script="", head="", signed=True, publish=True):
        """@script fills the folder that it is run in."""
        files = {f"/versions/{name}": version} if files is None else files
        root = self.folder / "root"
        shutil.rmtree(root, ignore_errors=True)
        root.mkdir()
        for path, text in files.items():
            (root / path[1:]).parent.mkdir(parents=True, exist_ok=True)
            (root / path[1:]).write_text(text)
        sh("bash", "-ec", script, cwd=root)
        paths = [p for p in root.rglob("*") if p.is_symlink() or not p.is_dir()]
        spec = self.folder / "it.spec"
        spec.write_text(
            f"Name: {name}\nVersion: {version}\nRelease: 1.el9\nSummary: test\nLicense: MIT\n"
            f"BuildArch: noarch\nAutoReqProv: no\n{head}\n%description\ntest\n"
            f"%install\ncp -a {root}/. %{{buildroot}}\n%files\n"
            + "".join(f"/{path.relative_to(root)}\n" for path in paths)
        )
        macros = {
            "_topdir": self.folder / "top",
            "_rpmdir": self.folder / "repo",
            "__os_install_post": "%{nil}",
            "_binary_payload": "w1.gzdio",
            "_gpg_name": "test@example.invalid",
            "__gpg": "/usr/bin/gpg",
        }
        defines = [f"--define={name} {value}" for name, value in macros.items()]
        sh("rpmbuild", "-bb", *defines, spec, env=self.env)
        rpm = self.folder / f"repo/noarch/{name}-{version}-1.el9.noarch.rpm"
        if signed:
            sh("rpmsign", "--addsign", *defines, rpm, env=self.env)
        if publish:
            self.publish()
        return rpm

    def add_tools(self):
        for name in TOOLS:
            head = "Provides: /usr/bin/curl" if name == "curl-minimal" else ""
            self.add(name, files={}, head=head, publish=False)
        self.publish()

    def publish(self):
        repository = self.folder / "repo"
        sh("createrepo_c", "-q", "--no-database", repository)
        found = [path for path in repository.rglob("*") if path.is_file()]
        self.files = {str(path.relative_to(repository)): path.read_bytes() for path in found}
        self.files["key"] = self.key

    def list_of(self, path):
        return None


WITHOUT_APT = "rm /usr/bin/apt*; mkdir -p /etc/rpm; echo '%_dbpath /var/lib/rpm' >/etc/rpm/macros"


def make_rocky(workshop, dnf, tag, release="9", build_tools=False):
    """The workshop base, as a system that has dnf and no apt, and whose only repository is @dnf."""
    name, more = ("dnf-tools", BUILD_DEBS) if build_tools else ("dnf", "")
    with_dnf = shared_base(
        name, workshop, installing(f"dnf rpm gpg gpg-agent {more}") + WITHOUT_APT
    )
    own = dnf.add(
        "rocky-release", release, head=f"Provides: system-release(releasever) = {release}"
    )
    return derive(
        with_dnf,
        "COPY release /usr/lib/os-release",
        "COPY repo /etc/yum.repos.d/test.repo",
        "COPY own.rpm /",
        "RUN rpm -i --nosignature /own.rpm && rm /own.rpm",
        files={
            "release": f'ID="rocky"\nVERSION_ID="{release}.6"\n',
            "repo": dnf.source,
            "own.rpm": own.read_bytes(),
        },
        tag=tag,
        push=True,
    )
