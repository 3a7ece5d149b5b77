import os

import pytest

from support.bases import make_slim, make_workshop
from support.daemon import Daemon
from support.fleet import write_gpu_image
from support.forge import Forge
from support.oci import Repository
from support.proxy import Answer, Proxy
from support.rpms import Dnf, make_rocky
from support.servers import Apt
from support.stack import BUILD_SETTINGS, REGISTRY, Registry, Workspace, derive, make_bases, unique

if not REGISTRY:
    pytest.exit('these tests need a stack: run scripts/test, or eval "$(scripts/stack start DIR)"')


def pytest_collection_modifyitems(items):
    """The CUDA base may still be in the making, so the tests that need it come last."""
    items.sort(key=lambda item: "cuda_bases" in item.fixturenames)


@pytest.fixture
def later():
    """Takes things that have a stop(), and stops them after the test."""
    started = []
    yield lambda thing: started.append(thing) or thing
    for thing in reversed(started):
        thing.stop()


@pytest.fixture
def ws(tmp_path):
    return Workspace(tmp_path)


@pytest.fixture
def repo():
    """Makes an empty repository in the stack's registry."""
    return lambda name="r": Repository(f"{REGISTRY}/{unique()}/{name}")


@pytest.fixture
def registry(tmp_path, later):
    return lambda **options: later(Registry(tmp_path / unique("registry"), **options))


@pytest.fixture
def front(later):
    """A proxy before the stack's registry."""
    return later(Proxy(REGISTRY))


@pytest.fixture(scope="session")
def bases():
    return make_bases()


@pytest.fixture(scope="session")
def small_base(bases):
    slim = make_slim(f"{bases['debian']}:12")
    tag = f"{REGISTRY}/{unique()}/debian:12"
    return derive(slim, "RUN mkdir /etc/sudoers.d", tag=tag, push=True)


@pytest.fixture(scope="session")
def workshop_base(small_base):
    return make_workshop(small_base)


@pytest.fixture
def quick(ws, bases, small_base, request):
    """A workspace whose images build in seconds, since they go without the base component."""
    ws.component("base", "", internal=True, order=10)
    ws.component("note", f"echo {unique()} >/note")
    if request.node.get_closest_marker("lean"):
        ws.go_lean()
    ws.set(
        registry=f"{REGISTRY}/{unique()}",
        build=BUILD_SETTINGS,
        bases={**bases, "debian": small_base.rsplit(":", 1)[0]},
    )
    ws.published = lambda name: Repository(f"{ws.catalog['registry']}/{name}")
    return ws


@pytest.fixture
def apt(later):
    return later(Apt())


@pytest.fixture
def own_apt(quick, small_base, apt):
    """A quick workspace, on a base whose only apt repository is the test's."""
    quick.start_from(apt.serve(small_base))
    return quick


@pytest.fixture
def dnf(later, tmp_path_factory):
    return later(Dnf(tmp_path_factory.mktemp("r")))


@pytest.fixture
def rocky(quick, workshop_base, dnf, request):
    """A quick workspace with a base for rockylinux9. Its parameter asks for build tools on that."""
    place, build_tools = f"{REGISTRY}/{unique()}/rockylinux", getattr(request, "param", False)
    make_rocky(workshop_base, dnf, f"{place}:9", build_tools=build_tools)
    quick.set(bases={**quick.catalog["bases"], "rockylinux": place})
    return quick


@pytest.fixture(scope="session")
def forge(tmp_path_factory):
    folder = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        folder = folder.parent
    server = Forge(folder / "forge")
    yield server
    server.stop()


@pytest.fixture
def near_conda(quick, forge):
    """The quick workspace's Python comes from the channel of support/forge.py."""
    quick.set(defaults={"conda_channels": [forge.channel]})


@pytest.fixture
def paper(ws, repo):
    """A workspace whose base is made up, for what needs no engine."""
    (base := repo("debian")).image("12")
    ws.set(registry=f"{REGISTRY}/{unique()}", bases={"debian": base.name})
    direct = ws.catalog["registry"]
    ws.published = lambda name: Repository(f"{direct}/{name}")
    return ws


@pytest.fixture
def engine(ws, later):
    """A proxy between imgctl and the real engine."""
    proxy = later(Proxy(os.environ["DOCKER_HOST"]))
    ws.env["DOCKER_HOST"] = f"tcp://{proxy.host}"
    return proxy


@pytest.fixture
def engine_pushes(quick, engine):
    """An own Dockerfile's image is left to an engine that will not hand it out."""
    quick.write("own/Dockerfile", f"FROM {quick.catalog['bases']['debian']}:12\nUSER nobody\n")
    quick.set(images=[{"name": "t-linux-bookworm-note", "dockerfile": "own/Dockerfile"}])
    engine.on("/images/.*/get", Answer(403))


@pytest.fixture(scope="session")
def cuda_bases():
    return make_bases("13.0", "9")


@pytest.fixture(scope="session")
def cuda_base(cuda_bases):
    return f"{cuda_bases['cuda']}:13.0.2-cudnn-devel-debian12"


@pytest.fixture(scope="session")
def healthy(cuda_base):
    packages = "python3-dev python3-pip patchelf"
    install = f"RUN apt-get update && apt-get install -y --no-install-recommends {packages}"
    return derive(cuda_base, install, shared="healthy")


@pytest.fixture
def imgd(later):
    return lambda workspace, *options: later(Daemon(workspace, *options))


@pytest.fixture
def for_gpu(quick, small_base):
    """A quick workspace with one tiny GPU image: see support/fleet.py."""
    quick.only_checks("gpu-runtime", "gpu-cublas", "gpu-nccl")
    quick.set(images=[write_gpu_image(quick, small_base)], gpu_attach="request")
    return quick
