"""Bases that all tests share. Each is made once, with its packages, and has one layer."""

import tempfile

from support.oci import Repository
from support.stack import REGISTRY, ROOT, docker, sh, turn

SLIM = """
dpkg --purge tzdata
cd /usr/share
rm -r locale/* man/*/* info/* lintian bash-completion
find doc -type f ! -name copyright -delete
cd /usr/lib/x86_64-linux-gnu
rm -r gconv perl-base/unicore
"""

AGING_ACCOUNTS = """
useradd -D -f 30
sed -i 's/^PASS_MAX_DAYS.*/PASS_MAX_DAYS 365/' /etc/login.defs
"""


def publish_system(archive, tag, platform="linux/amd64"):
    sh(ROOT / "scripts/lib/import-system.sh", archive, tag, platform)


def shared_base(name, parent, script):
    """The system that a script makes of @parent. Only the first test to ask runs it."""
    place = f"{REGISTRY}/base/{name}/debian"
    with turn(name), tempfile.NamedTemporaryFile() as layer:
        if not Repository(place).digest("12"):
            container = docker("create", "--network=host", parent, "sh", "-ec", script)
            docker("start", "-a", container)
            sh(
                "bash",
                "-eo",
                "pipefail",
                "-c",
                f"docker export {container} | igzip -1 >{layer.name}",
            )
            docker("rm", container)
            publish_system(layer.name, f"{place}:12")
    return f"{place}:12"


def installing(packages):
    """A script for shared_base()."""
    return f"""apt-get update
        apt-get install -y --no-install-recommends -o Dpkg::Options::=--force-unsafe-io {packages}
        apt-get clean
        rm -r /var/lib/apt/lists/*
    """


def make_slim(debian):
    """Without manuals, translations and time zones, since each build walks all files of its base."""
    return shared_base("slim", debian, SLIM)


def make_workshop(slim):
    """With make, curl and Python, and with accounts that age."""
    return shared_base("workshop", slim, installing("make curl python3-venv") + AGING_ACCOUNTS)
