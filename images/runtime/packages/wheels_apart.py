"""Installs each wheel under a root of its own, and reports that to descriptor 3.

    wheels_apart.py SCRATCH PREFIX

SCRATCH/apart.tsv has a line for each: its SHA-256, and the arguments for pip. The files are those
that pip would write into PREFIX itself, owned as that is.
"""

import compileall
import functools
import glob
import os
import shutil
import subprocess
import sys
from typing import Any, List

import pip_notes
import wheels_forks

PROBE = os.path.join(os.path.dirname(__file__), "imgprobe")
REPORTS = 3


def name_sources_without(root: str) -> None:
    """Bytecode holds the path of its source."""
    compile_file = compileall.compile_file

    def compile_as_installed(path: str, **options: Any) -> bool:
        return compile_file(path, ddir=os.path.dirname(path)[len(root) :], **options)

    compileall.compile_file = compile_as_installed  # type: ignore[assignment]


def settle_owners(root: str, prefix: str) -> None:
    owner = os.stat(prefix)
    for folder, folders, files in os.walk(root):
        for name in folders + files:
            path = os.path.join(folder, name)
            real = path[len(root) :]
            if os.path.isdir(real) and name in folders:
                like = os.stat(real)
                os.chmod(path, like.st_mode)
                os.lchown(path, like.st_uid, like.st_gid)
            elif owner.st_uid != 0 and real.startswith(prefix + "/"):
                os.lchown(path, owner.st_uid, owner.st_gid)


def install(scratch: str, prefix: str, root: str, arguments: List[str]) -> bool:
    # A virtual environment's lib64 is a link to its lib.
    link = prefix + "/lib64"
    os.makedirs(root + prefix + "/lib")
    if os.path.islink(link):
        os.symlink("lib", root + link)
    name_sources_without(root)
    options = ["--no-deps", "--ignore-installed", "--no-cache-dir", "--no-warn-script-location"]
    if not wheels_forks.run(["install", "--root", root, *options, *arguments]):
        return False
    if os.path.islink(link):
        os.remove(root + link)
    for note in glob.glob(root + prefix + "/lib/*/site-packages/*.dist-info/direct_url.json"):
        pip_notes.mend(note, scratch, {})
    settle_owners(root, prefix)
    return True


def main(scratch: str, prefix: str) -> None:
    with open(os.path.join(scratch, "apart.tsv"), encoding="utf-8") as file:
        rows = [line.rstrip("\n").split("\t") for line in file]
    roots = [os.path.join(scratch, "roots", row[0]) for row in rows]
    jobs = [
        functools.partial(install, scratch, prefix, roots[number], row[1:])
        for number, row in enumerate(rows)
    ]
    for number, is_installed in wheels_forks.each_ended("install", list(jobs)):
        if is_installed:
            os.write(REPORTS, rows[number][0].encode() + b"\n")
            subprocess.run([PROBE, "folder", roots[number]], stdout=REPORTS, check=True)
        shutil.rmtree(roots[number], ignore_errors=True)


if __name__ == "__main__":
    main(*sys.argv[1:3])
