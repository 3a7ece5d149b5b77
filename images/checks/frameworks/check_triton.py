import os
import shutil
from typing import Optional

import imgctl_check as check
import imgctl_jit


def own_file(variable: str, name: str) -> Optional[str]:
    """The file that a variable names, else the one that the wheel brought, even if it is gone."""
    records = "".join(
        check.read(each + "/RECORD") for each in check.distributions("triton", "*triton")
    )
    for place in ("backends/nvidia", "third_party/cuda"):
        path = os.path.join(check.folder("triton"), place, name)
        if os.path.lexists(path) or f"triton/{place}/{name}," in records:
            return os.environ.get(variable, path)
    return os.environ.get(variable)


def jit() -> None:
    """Triton builds a launcher in C for its first kernel. torch always brings it, used or not."""
    compiler = os.environ.get("CC") or shutil.which("gcc") or shutil.which("clang")
    if not compiler or not shutil.which(compiler):
        check.say(
            "warned" if os.environ["IMGCTL_DEPENDENCY"] else "failed",
            "Triton has no C compiler",
            check.folder("triton"),
            "its first kernel, as under torch.compile, fails: Failed to find C compiler",
            "install gcc and Python's headers",
        )
        return
    works = imgctl_jit.builds_module("Triton", [compiler], "launcher.c")
    ptxas = own_file("TRITON_PTXAS_PATH", "bin/ptxas") or shutil.which("ptxas")
    works &= imgctl_jit.assembles("Triton", ptxas)
    libdevice = own_file("TRITON_LIBDEVICE_PATH", "lib/libdevice.10.bc")
    if libdevice:
        works &= imgctl_jit.has_libdevice("Triton", imgctl_jit.first_file([libdevice]))
    if works:
        check.say("passed", "Triton has a compiler, Python.h and ptxas")


check.main(jit=jit)
