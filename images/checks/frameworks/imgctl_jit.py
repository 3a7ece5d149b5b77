"""The tools with which frameworks compile at run time, each put to work without a GPU."""

import os
import re
import shutil
import signal
import subprocess
import sys
import sysconfig
import tempfile
from typing import Iterable, List, Optional

from imgctl_check import folder, matching, say

PTX = ".version 6.3\n.target sm_75\n.address_size 64\n.visible .entry k() { ret; }\n"
BITCODE = b"BC\xc0\xde"


def error_of(command: List[str], source: str, name: str) -> Optional[str]:
    """Runs a compiler on a source, and gives its first complaint."""
    with tempfile.TemporaryDirectory(dir=".") as place:
        path = os.path.join(place, name)
        with open(path, "w") as file:
            file.write(source)
        try:
            done = subprocess.run(
                command + [path, "-o", path + ".out"],
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
            )
        except OSError as error:
            return str(error)
    if done.returncode == -signal.SIGKILL:
        say("host", command[0] + " was killed, perhaps for want of memory")
    lines = done.stdout.decode(errors="replace").replace(path, name).splitlines()
    errors = [line for line in lines if re.search("error|fatal", line)] or lines
    return (errors or [f"exit code {done.returncode}"])[0] if done.returncode else None


def builds_module(user: str, compiler: List[str], name: str) -> bool:
    # Debian's default scheme names a folder under /usr/local, where the headers are not.
    include = sysconfig.get_paths("posix_prefix")["include"]
    error = error_of(compiler + ["-shared", "-fPIC", "-I" + include], "#include <Python.h>\n", name)
    if error:
        say(
            "failed",
            f"{user} cannot build a Python module: {error}",
            include,
            "the first kernel or extension that it builds fails",
            "install Python's headers (python3-dev) and the C library's",
        )
    return not error


def first_file(paths: Iterable[Optional[str]]) -> Optional[str]:
    return next((path for path in paths if path and os.path.isfile(path)), None)


def assembles(user: str, ptxas: Optional[str], severity: str = "failed") -> bool:
    error = error_of([ptxas, "-arch=sm_75"], PTX, "k.ptx") if ptxas else "there is none"
    if error:
        say(
            severity,
            f"{user} has no ptxas that works: {error}",
            ptxas or "",
            "the first kernel that it compiles fails",
            "install ptxas, which comes with nvcc",
        )
    return not error


def has_libdevice(user: str, path: Optional[str]) -> bool:
    if path:
        with open(path, "rb") as file:
            if file.read(len(BITCODE)) == BITCODE:
                return True
    say(
        "failed",
        f"{user} has no libdevice" + " that can be read" * bool(path),
        path or "",
        "libdevice not found, at the first kernel that calls a maths function",
        "install libdevice, which comes with nvcc",
    )
    return False


def xla_roots(package: str) -> List[str]:
    """Where XLA looks for a toolkit, in its order."""
    flag = re.search(r"--xla_gpu_cuda_data_dir=(\S+)", os.environ.get("XLA_FLAGS", ""))
    site = os.path.dirname(folder(package))
    roots = [flag.group(1) if flag else "", os.environ.get("CUDA_ROOT", "")]
    roots += matching(site, "nvidia/cuda_nvcc") + matching(site, "nvidia/cu[0-9]*")
    return [root for root in roots + ["/usr/local/cuda", "/opt/cuda", sys.prefix] if root]


def check_xla(package: str, always_compiles: bool = True) -> None:
    roots = xla_roots(package)
    user = package + "'s XLA"
    ptxas = first_file([root + "/bin/ptxas" for root in roots] + [shutil.which("ptxas")])
    libdevice = first_file(root + "/nvvm/libdevice/libdevice.10.bc" for root in roots)
    if not always_compiles and not (ptxas and libdevice):
        say(
            "warned",
            "{} finds no {}".format(user, "libdevice" if ptxas else "ptxas"),
            "",
            "errors where jit_compile is on",
            "install nvcc, and name its folder in XLA_FLAGS=--xla_gpu_cuda_data_dir",
        )
    elif assembles(user, ptxas) and has_libdevice(user, libdevice):
        say("passed", user + " has ptxas and libdevice")
