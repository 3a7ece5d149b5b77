"""What someone asked for is used: its modules, its commands and its programs. test_reported.py has
the same kinds with real packages."""

import pytest

from support.plant import assert_caught, assert_rows_are_caught, check, examine, plant, statuses
from support.servers import Index

LAZY = """package lazy '__all__ = ["a", "b", "__a__", "__b__", "__c__"]' 'def __getattr__(name): return __import__("lazy.inner") if name[0] != "_" else 1 / 0'"""
CONDA = """mkdir -p /opt/c/{bin,conda-meta}; cp /bin/true /opt/c/bin/viewer; script /opt/c/bin/mpirun 'exit 0'
    echo '{"name": "viewer", "files": ["bin/viewer"], "depends": ["openmpi >=4"]}' >/opt/c/conda-meta/viewer-1-0.json
    echo '{"name": "openmpi", "files": ["bin/mpirun"]}' >/opt/c/conda-meta/openmpi-4-0.json
    echo "# update specs: ['conda-forge::openmpi=4.1']" >/opt/c/conda-meta/history"""

# name: the check, what it must say, the script that makes it sound, and the one that breaks it
ROWS = {
    "a dependency has dropped a name": (
        "imports",
        "failed: painter cannot be imported: .*'fetch' from 'hub'.* rules out hub 0.26",
        """package hub 'def fetch(): pass'; record hub-0.26 hub
        package painter 'from hub import fetch'; record painter-1.0 painter 'hub>=0.20'""",
        "package hub",
    ),
    "a library that ctypes opens": (
        "imports",
        "failed: magic cannot be imported: .*libmagic.so.1.*install the package that has",
        """ln -s libz.so.1 $LIB/libmagic.so.1
        package magic 'import ctypes' 'ctypes.CDLL("libmagic.so.1")'; record python_magic-0.4 magic""",
        "rm $LIB/libmagic.so.1",
    ),
    "a requirement that is not met is the cause": (
        "imports",
        "failed: trainer cannot.*trainer 2.0 requires arrays<2, and 2.1 is installed",
        """package arrays 'old = 1'; record arrays-1.9 arrays
        package trainer 'from arrays import old'; record trainer-2.0 trainer 'arrays<2' "winapi; os_name == 'nt'" """,
        "rm -r $SITE/arrays-*; package arrays; record arrays-2.1 arrays",
    ),
    "the same, where all imports": (
        "python-requirements",
        "warned: plots 1.0 requires fonts, which is not installed",
        "package plots; record plots-1.0 plots fonts; package fonts; record fonts-1 fonts",
        "rm -r $SITE/fonts*",
    ),
    "two that require each other": (
        "imports",
        "failed: hen cannot be imported",
        "package hen; record hen-1 hen egg; package egg; record egg-1 egg hen",
        "package hen 'import nest'",
    ),
    "a package in a namespace": (
        "imports",
        "failed: cloud.store cannot be imported",
        "package cloud/store; record cloud_store-1 cloud",
        "package cloud/store 'import grpc'",
    ),
    "a package that imports lazily": (
        "imports",
        "failed: lazy imports, but most of what it offers does not",
        LAZY + "; touch $SITE/lazy/inner.py; record lazy-1 lazy",
        "echo 'from os import gone' >$SITE/lazy/inner.py",
    ),
    "a command needs what nothing declares": (
        "imports",
        "failed: the command board does not start: .*No module named 'resources'",
        """touch $SITE/resources.py; package board; printf 'import resources\\ndef run(): pass' >$SITE/board/main.py
        echo 'import aiohttp' >$SITE/board/served.py; echo 'import tabulate' >$SITE/board/side.py
        record board-2 board "aiohttp; extra == 'd'"
        commands board-2 board=board.main:run board-cli=board.served:run traces=board.side:run""",
        "rm $SITE/resources.py",
    ),
    "a command loads, and does not start": (
        "promised-programs",
        "failed: `typed --help` fails: TypeError",
        "package typed 'def run(): exit(2)'; record typed-1 typed; commands typed-1 typed=typed:run",
        "package typed 'def run(): len(1, 2)'",
    ),
    "a command's interpreter is gone": (
        "promised-programs",
        "failed: moved needs /build/bin/python",
        "package moved 'def run(): pass'; record moved-1 moved; commands moved-1 moved=moved:run",
        "sed -i '1s|.*|#!/build/bin/python|' /usr/bin/moved",
    ),
    "a conda package's program": (
        "promised-programs",
        "failed: viewer needs libq.so.6",
        CONDA,
        "unloadable /opt/c/bin/viewer",
    ),
    "a program that must do real work": (
        "promised-programs",
        "failed: `mpirun -n 1 true` fails: no ssh.*install an ssh client",
        "",
        "script /opt/c/bin/mpirun '[ $1 = --help ] || { echo no ssh; exit 1; }'",
    ),
    "a program that was put on PATH by hand": (
        "promised-programs",
        "warned: tool needs libq.so.6",
        "cp /bin/true /usr/local/bin/tool",
        "unloadable /usr/local/bin/tool",
    ),
    "a module whose name speaks of the gpu is missing": (
        "imports",
        "failed: monitor cannot be imported: .*pynvml",
        "touch $SITE/pynvml.py; package monitor 'import pynvml'; record monitor-1 monitor",
        "rm $SITE/pynvml.py",
    ),
    "an editable project has lost its sources": (
        "imports",
        "failed: my_app cannot be imported",
        """mkdir -p /src/my_app; touch /src/my_app/__init__.py; echo /src >$SITE/_my_app.pth; record my_app-1 _my_app.pth
        echo '{"dir_info": {"editable": true}}' >$SITE/my_app-1.dist-info/direct_url.json""",
        "rm -r /src",
    ),
    "a server lacks a module": (
        "entrypoint",
        "failed: `python3 serve.py` fails: ModuleNotFoundError: No module named 'web'",
        "mkdir /app; touch /app/web.py; echo 'import web, time; time.sleep(3000)' >/app/serve.py",
        "rm /app/web.py",
    ),
}

# What only wants more than a check is given, and a dependency that nobody imports.
HARMLESS = """package online 'raise OSError("Temporary failure in name resolution")'; record online-1 online
    package eager 'raise RuntimeError("this needs a GPU")'; record eager-1 eager unused
    package configured 'import os' 'open("web.py" if os.path.exists("web.py") else "serve.py")' 'os.environ["DATABASE_URL"]'
    record configured-1 configured
    package unused 'import gone'; record unused-1 unused"""


def test_each_kind_is_caught_and_its_twin_is_quiet(ws, workshop_base):
    rows = {**ROWS, "harmless": ("imports", "", HARMLESS, "")}
    assert_rows_are_caught(ws, workshop_base, rows, "WORKDIR /app", 'CMD ["python3", "serve.py"]')


@pytest.mark.thorough
def test_a_dependency_is_imported_if_the_entry_names_it(quick, workshop_base, later):
    index = later(Index())
    index.add("app", "1.0", "helper")
    index.add("helper", "1.0", code="import gone")
    quick.start_from(workshop_base)
    entry = {"python_from": "distribution", "pip_index": f"{index.url}/simple"}
    images = {"a-linux-bookworm-py3.11": ["app"], "b-linux-bookworm-py3.11": ["app", "helper"]}
    quick.set(images=[{"name": name, "pip": pip, **entry} for name, pip in images.items()])
    errors = quick.by_name("error", "build", "--all", status=1)
    assert not errors["a-linux-bookworm-py3.11"]
    assert "helper cannot be imported" in errors["b-linux-bookworm-py3.11"]


@pytest.mark.thorough
def test_a_program_of_the_entry_must_load(quick):
    entry = {"name": "t-linux-bookworm", "apt": ["make"]}
    quick.set(images=[entry])
    assert quick.one("build", "--all")["verdict"] == "passed"
    quick.set(images=[{**entry, "run": ["sed -i s/libc.so.6/libq.so.6/ /usr/bin/make"]}])
    assert "make needs libq.so.6" in quick.one("build", "--all", status=1)["error"]


@pytest.mark.thorough
def test_a_library_that_comes_first_must_not_break_the_systems_programs(ws, healthy):
    twin = plant(healthy, "old_libstdcxx")
    assert check(ws, twin, "promised-programs", 0)["status"] == "passed"
    broken = plant(twin, "", "ENV LD_LIBRARY_PATH=/old")
    assert_caught(ws, broken, "promised-programs", "break the system's programs: apt")


@pytest.mark.thorough
def test_a_package_that_loads_none_of_its_code_has_its_compiled_module_imported(ws, healthy):
    twin = plant(
        healthy, "package mpi; CODE=$(module MPI) library $SITE/mpi/MPI.$EXT; record mpi-4 mpi"
    )
    assert check(ws, twin, "imports", 0)["status"] == "passed"
    broken = plant(twin, "CODE=$(module MPI '__builtin_exit(1)') library $SITE/mpi/MPI.$EXT")
    assert_caught(ws, broken, "imports", "mpi.MPI cannot be imported")


BANNER = "echo no NVIDIA driver is in sight; "
ENDINGS = {
    "echo usage: serve MODEL; exit 2": "passed",
    "nvidia-smi": "passed",
    "python3 -c 'import os; os.environ[\"TOKEN\"]'": "passed",
    'trap "kill -9 0" EXIT': "passed",
    '/once && rm /once && exec "$@"': "passed",
    "sh /workspace/mounted.sh || exec /workspace/mounted.sh": "warned",
    "setpriv --reuid 1000 mkdir -p /data/out": "warned",
    "python3 -c 'import argparse; argparse.Namespace().func'": "warned",
    "setpriv --reuid 1000 mkdir /var/lib/out": "failed",
    BANNER + "exec uvicorn app:main": "failed",
    BANNER + "python3 -m uvicorn": "failed",
    "sleep 2; python3 -c 'from IPython.display import HTML'": "failed",
}


@pytest.mark.thorough
@pytest.mark.parametrize("line", ENDINGS)
def test_an_entrypoint_fails_only_for_what_the_image_lacks(ws, workshop_base, line):
    script = f"script /once; cat >/start <<'END'\n{line}\nEND"
    image = plant(workshop_base, script, 'ENTRYPOINT ["sh", "/start"]', 'CMD ["sleep", "3000"]')
    assert statuses(examine(ws, image, ["entrypoint"], (0, 1))) == {"entrypoint": ENDINGS[line]}
