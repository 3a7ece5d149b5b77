"""Faults planted in a real CUDA image, each caught by its check."""

import json
import re
import xml.etree.ElementTree as xml

import pytest

from support.oci import digest_of
from support.proxy import Answer, Proxy
from support.stack import REGISTRY, derive, docker, sh, unique

LIB = "/usr/lib/x86_64-linux-gnu"
SITE = "/usr/lib/python3/dist-packages"
EXTENSION = f"{SITE}/pkg/ext.cpython-311-x86_64-linux-gnu.so"
NAME = "t-linux-bookworm-cuda12.4-cudnn9-py3.11-gcc12"
FLEET = [{"name": "train", "arch": "sm_90", "driver": "550.54.15"}]


def library(path, flags="", code="int f(){return 0;}"):
    return f"RUN mkdir -p $(dirname {path}) && echo '{code}' | g++ -x c++ -shared -fPIC - -x none -o {path} -Wl,--no-as-needed {flags}"


def needing(soname, folder, flags=""):
    return [
        library(f"{folder}/{soname}", f"-Wl,-soname,{soname}"),
        library(EXTENSION, f"{folder}/{soname} {flags}"),
    ]


def torch(cuda):
    return f'RUN mkdir -p {SITE}/torch && cd {SITE}/torch && touch __init__.py && echo "cuda: Optional[str] = {cuda!r}" >version.py'


def wheel(leaving_out="nothing"):
    home = f"{SITE}/nvidia/cudnn/lib"
    return (
        f"RUN mkdir -p {home} {SITE}/nvidia_cudnn_cu12-9.1.0.70.dist-info && cd {LIB} && "
        f"for f in libcudnn*.so.9; do touch {home}/$f; done && rm -f {home}/*{leaving_out}*"
    )


def cuda_library(code):
    return f"RUN echo '__global__ void k(){{}} void f(){{k<<<1,1>>>();}}' >k.cu && nvcc -shared -Xcompiler -fPIC -gencode arch=compute_75,code={code} k.cu -o /usr/local/lib/libmine.so"


OLD_LIBSTDCXX = (
    "RUN mkdir /old && echo 'GLIBCXX_3.4 { global: *; };' >/old/v && "
    "echo 'int x;' | gcc -x c -shared - -o /old/libstdc++.so.6 -Wl,--version-script=/old/v,-soname,libstdc++.so.6"
)
OTHER_TOOLKIT = "RUN mkdir -p /opt/other/bin && printf '#!/bin/sh\\necho release 11.8, V11.8.89\\n' >/opt/other/bin/nvcc && chmod +x /opt/other/bin/nvcc"
COMPAT = library("/usr/local/cuda/compat/libcuda.so.1")

# name: the check that must fail, what it must say, and the Dockerfile lines that plant the fault
FAULTS = {
    "old cudart": (
        "libraries",
        "ext.cpython.* needs libcudart.so.10.2",
        needing("libcudart.so.10.2", "/nowhere"),
    ),
    "runpath misses": (
        "libraries",
        "needs libmine.so.1",
        needing("libmine.so.1", "/opt/a", "-Wl,-rpath,/opt/b"),
    ),
    "symbol version": (
        "libraries",
        "version `(GLIBCXX|CXXABI)_.*' not found",
        [
            OLD_LIBSTDCXX,
            library(
                EXTENSION,
                "-Wl,-rpath,/old -include string",
                "std::string f(){return std::string(40,65);}",
            ),
        ],
    ),
    "stub in rpath": (
        "libraries",
        "would load a stub",
        needing("libcuda.so.1", "/opt/stubs", "-Wl,-rpath,/opt/stubs"),
    ),
    "cublas half gone": (
        "libraries",
        "libcublas.* needs libcublasLt",
        ["RUN rm /usr/local/cuda/lib64/libcublasLt*"],
    ),
    "nccl in a prefix of its own": (
        "libraries",
        "libnccl.so.2 needs libgone.so.1",
        [
            library("/nowhere/libgone.so.1", "-Wl,-soname,libgone.so.1"),
            library("/opt/nccl/lib/libnccl.so.2", "/nowhere/libgone.so.1"),
            "ENV NCCL_ROOT=/opt/nccl",
        ],
    ),
    "sub-library gone": (
        "cudnn",
        "libcudnn_cnn.so.9 is missing",
        [f"RUN rm {LIB}/libcudnn_cnn.so*"],
    ),
    "sub-library cut short": (
        "cudnn",
        "libcudnn_cnn.so.9",
        [f"RUN truncate -s 3000 {LIB}/libcudnn_cnn.so.9"],
    ),
    "sub-library elsewhere": (
        "cudnn",
        "loaded from /opt/x",
        [f"RUN mkdir /opt/x && cp {LIB}/libcudnn_cnn.so.9 /opt/x", "ENV LD_LIBRARY_PATH=/opt/x"],
    ),
    "sub-library of another version": (
        "cudnn",
        "fails cudnnCnnVersionCheck",
        [
            library(
                f"$(readlink -f {LIB}/libcudnn_cnn.so.9)",
                "-Wl,-soname,libcudnn_cnn.so.9",
                'extern "C" int cudnnCnnVersionCheck(){return 1002;}',
            )
        ],
    ),
    "header patch": (
        "cudnn",
        "header says 9.\\d+.77",
        ["RUN sed -i 's/PATCHLEVEL [0-9]*$/PATCHLEVEL 77/' /usr/include/cudnn_version.h"],
    ),
    "wheel lacks an engine": ("cudnn-wheel", "lacks libcudnn_heuristic.so.9", [wheel("heuristic")]),
    "wheel behind the system's": (
        "cudnn-wheel",
        "LD_LIBRARY_PATH puts first",
        [wheel(), f"ENV LD_LIBRARY_PATH={LIB}"],
    ),
    "another nvcc on PATH": (
        "toolkit",
        "/opt/other/bin/nvcc is 11.8",
        [OTHER_TOOLKIT, "ENV PATH=/opt/other/bin:$PATH"],
    ),
    "alternatives point elsewhere": (
        "toolkit",
        "is of CUDA 11.8",
        [
            OTHER_TOOLKIT,
            "RUN rm /usr/local/cuda && update-alternatives --install /usr/local/cuda cuda /opt/other 1",
            "ENV PATH=/usr/local/cuda-12.4/bin:$PATH",
        ],
    ),
    "other headers": (
        "toolkit",
        "header is of CUDA 12.1",
        [
            "RUN sed -i 's/CUDART_VERSION  *12040/CUDART_VERSION 12010/' /usr/local/cuda/include/cuda_runtime_api.h"
        ],
    ),
    "other cudart": (
        "toolkit",
        "libcudart is of CUDA 12.1",
        [
            "RUN cd /usr/local/cuda/lib64 && mv libcudart.so.12.4.* libcudart.so.12.1.1 && ln -sf libcudart.so.12.1.1 libcudart.so.12"
        ],
    ),
    "cpu torch": ("framework", "CPU-only", [torch(None)]),
    "torch for another cuda": ("framework", "built for CUDA 11.8", [torch("11.8")]),
    "second cub": (
        "compile",
        "CUB",
        [
            "RUN mkdir /opt/cub && cp -rL /usr/local/cuda/include/cub /opt/cub && sed -i 's/define CUB_VERSION .*/define CUB_VERSION 101000/' /opt/cub/cub/version.cuh",
            "ENV NVCC_PREPEND_FLAGS=-I/opt/cub",
        ],
    ),
    "broken functional": (
        "compile",
        "std_function.h",
        [
            "RUN echo '#error parameter packs not expanded' >>/usr/include/c++/12/bits/std_function.h"
        ],
    ),
    "glibc 2.41's cospi": (
        "compile",
        "cospi",
        ["RUN echo 'extern \"C\" double cospi(double) noexcept(true);' >>/usr/include/math.h"],
    ),
    "gcc too new": (
        "smoke",
        "unsupported GNU version",
        ["RUN sed -i 's/__GNUC__ > 13/__GNUC__ > 11/' /usr/local/cuda/include/crt/host_config.h"],
    ),
    "unknown architecture": ("architectures", "sm_100", ["ENV TORCH_CUDA_ARCH_LIST=Blackwell"]),
    "misspelt architecture": ("architectures", "'Amper'", ["ENV TORCH_CUDA_ARCH_LIST=Amper"]),
    "no kernel for the fleet": (
        "kernels",
        "libmine.so has code for sm_75 only",
        [cuda_library("sm_75")],
    ),
    "python's old libstdc++": (
        "python-abi",
        "version `(GLIBCXX|CXXABI)_",
        [OLD_LIBSTDCXX, "RUN patchelf --force-rpath --set-rpath /old /usr/bin/python3.11"],
    ),
    "stubs on the path": (
        "driver",
        "stubs",
        [
            "RUN ln -s libcuda.so /usr/local/cuda/lib64/stubs/libcuda.so.1",
            "ENV LD_LIBRARY_PATH=/usr/local/cuda/lib64/stubs",
        ],
    ),
    "compat first": (
        "driver",
        "00-compat.conf",
        [COMPAT, "RUN echo /usr/local/cuda/compat >/etc/ld.so.conf.d/00-compat.conf && ldconfig"],
    ),
    "driver baked in": (
        "driver",
        "libnvidia-ml.so.535",
        [f"RUN touch {LIB}/libnvidia-ml.so.535.104.05"],
    ),
    "driver requirement": (
        "fleet",
        "does not meet cuda>=99.0",
        ["ENV NVIDIA_REQUIRE_CUDA=cuda>=99.0"],
    ),
    "wrong system": ("os", "debian 11, but", ["RUN sed -i s/12/11/ /usr/lib/os-release"]),
    "wrong gcc": (
        "gcc",
        "gcc is 7.5.0",
        [
            "RUN printf '#!/bin/sh\\necho 7.5.0\\n' >/usr/local/bin/gcc && chmod +x /usr/local/bin/gcc"
        ],
    ),
}

# What looks like one of those, and is not.
SOUND = {
    "origin": (
        "libraries",
        "passed",
        needing("libmine.so.1", f"{SITE}/other.libs", "-Wl,-rpath,'$ORIGIN/../other.libs'"),
    ),
    "loaded by the framework": ("libraries", "passed", needing("libc10.so", f"{SITE}/torch/lib")),
    "needs the driver": ("libraries", "passed", needing("libcuda.so.1", "/nowhere")),
    "a whole wheel": ("cudnn-wheel", "warned", [wheel()]),
    "torch for another minor": ("framework", "warned", [torch("12.1")]),
    "ptx": ("kernels", "passed", [cuda_library("compute_75")]),
    "family names": ("architectures", "passed", ['ENV TORCH_CUDA_ARCH_LIST="Ampere 9.0a"']),
    "compat off the path": ("driver", "passed", [COMPAT]),
}


@pytest.fixture(scope="session")
def healthy(cuda_base):
    return derive(
        cuda_base,
        "RUN apt-get update && apt-get install -y --no-install-recommends python3 patchelf",
        tag=f"{REGISTRY}/healthy:12.4",
    )


def check(ws, image, only, status):
    (result,) = ws.json("test", image, "--as", NAME, "--only", only, "--gpu=off", status=status)[
        "checks"
    ]
    return result


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_caught(ws, healthy, fault):
    only, said, lines = FAULTS[fault]
    ws.set(fleet=FLEET)
    result = check(ws, derive(healthy, *lines), only, 1)
    assert result["status"] == "failed" and re.search(said, result["detail"]), result
    assert all(result["findings"][0][part] for part in ("found", "later", "fix"))


@pytest.mark.parametrize("case", SOUND)
def test_what_only_looks_like_a_fault_does_not_fail(ws, healthy, case):
    only, status, lines = SOUND[case]
    ws.set(fleet=FLEET)
    assert check(ws, derive(healthy, *lines), only, 0)["status"] == status


def test_a_link_error_names_the_library_and_not_the_linker(ws, healthy):
    image = derive(
        healthy,
        "RUN printf '#define NCCL_%s 1\\n' MAJOR MINOR PATCH VERSION_CODE >/usr/include/nccl.h",
        "RUN echo 'int ncclGetVersion(int *);' >>/usr/include/nccl.h",
        library(f"{LIB}/libnccl.so", code="int gone(); int ncclGetVersion(int *){return gone();}"),
    )
    (result,) = ws.json("test", image, "--as", f"{NAME}-nccl", "--only=nccl", status=1)["checks"]
    assert result["findings"][0]["file"].endswith("/libnccl.so")


def test_a_banner_and_a_plain_user_cause_no_failure(ws, healthy):
    image = derive(
        healthy,
        'ENTRYPOINT ["sh", "-c", "echo @failed; echo == CUDA ==; exec \\"$@\\"", "-"]',
        "USER 4321",
        "WORKDIR /root",
    )
    ws.set(fleet=FLEET)
    result = ws.json("test", image)
    assert result["verdict"] == "passed-without-gpu" or result.get("gpu")
    passed = {c["id"] for c in result["checks"] if c["status"] == "passed"}
    assert passed >= {
        "cuda",
        "smoke",
        "cudnn",
        "toolkit",
        "libraries",
        "compile",
        "architectures",
        "kernels",
        "python-abi",
        "driver",
        "fleet",
    }


def test_an_image_with_no_cuda_python_or_compiler_passes(ws, small_base):
    assert ws.json("test", small_base)["verdict"] == "passed"
    assert (
        "nvcc is missing"
        in ws.json("test", small_base, "--as", "t-linux-bookworm-cuda12.4", status=1)["error"]
    )


def test_what_the_catalog_asks_for_is_enforced(ws, healthy):
    ws.set(
        images=[{"name": NAME, "cupti": True, "cudnn": "9.1.0.70", "cuda": "12.4.0"}],
        fleet=[{"name": "old", "driver": "470.1", "compat": True}],
    )
    assert "CUPTI's header is missing" in check(ws, healthy, "cupti", 1)["detail"]
    assert "asks for 9.1.0.70" in check(ws, healthy, "cudnn", 1)["detail"]
    assert "is 12.4.1, but the name asks for 12.4.0" in check(ws, healthy, "cuda", 1)["detail"]
    assert (
        "needs a compat driver"
        in check(ws, derive(healthy, "RUN mkdir /usr/local/cuda/compat"), "driver", 1)["detail"]
    )


def test_an_exact_cudnn_comes_from_a_checksummed_archive(
    quick, cuda_bases, cuda_base, later, tmp_path
):
    """The archive holds the real header and main library, under a build number conda-forge lacks."""
    script = f"mkdir -p /a/lib /a/include && cp -a {LIB}/libcudnn.so* /a/lib && cp /usr/include/cudnn*.h /a/include && tar -C / -c a | base64"
    (tmp_path / "archive").write_text(
        docker("run", "--rm", "--network=none", cuda_base, "sh", "-c", script)
    )
    sh("sh", "-c", "base64 -d archive | xz -0 >archive.xz", cwd=tmp_path)
    archive = (tmp_path / "archive.xz").read_bytes()
    version = re.sub(
        r"\d+$",
        "999",
        docker("run", "--rm", "--network=none", cuda_base, "printenv", "NV_CUDNN_VERSION"),
    )
    server = later(Proxy())
    server.on("", Answer(body=archive))
    quick.component("note", "mkdir /etc/sudoers.d", order=15)
    name = "t-linux-bookworm-cuda12.4-cudnn9-note"
    quick.set(bases=cuda_bases, gpu="off", images=[{"name": name, "cudnn": version}])

    def build(checksum):
        quick.write(
            "images/components/cudnn/downloads.tsv",
            f"version\tcuda\tsha256\turl\n{version}\t12\t{checksum}\thttp://{server.host}/a.tar.xz\n",
        )
        return quick.one("build", name, status=1)

    assert "does not have the SHA-256" in build("0" * 64)["error"]
    image = build(digest_of(archive)[7:])
    assert (
        docker("run", "--rm", "--network=none", image["id"], "cat", "/opt/cudnn/version.txt")
        == version
    )
    assert "libcudnn_graph.so.9 is missing. In: /opt/cudnn/lib" in image["error"]


def test_waivers_own_checks_and_reports(ws, small_base, tmp_path):
    ws.write("checks/mine.sh", "#!/bin/bash\r\n[[ $(cat .data) == $'hello\\r' ]]\r\n")
    ws.write("checks/files/.data", "hello\r\n")
    checks = [
        {"id": "script", "script": "checks/mine.sh", "files": "checks/files"},
        {"id": "known", "run": "printf 'a <b> & \\033[1m'; exit 3"},
        {"id": "hangs", "run": "echo started; sleep 3000", "timeout": "2s"},
        {"id": "on-gpu", "run": "true", "gpu": True},
    ]
    ws.set(gpu="off", defaults={"checks": checks, "waive": {"known": "until the next base"}})
    result = ws.json(
        "test", small_base, "--as", "t-linux-bookworm", "--junit", tmp_path / "report.xml", status=1
    )
    found = {c["id"]: c for c in result["checks"]}
    assert [found[c["id"]]["status"] for c in checks] == ["passed", "waived", "failed", "skipped"]
    assert "until the next base" in found["known"]["detail"]
    assert "time limit of 2s" in found["hangs"]["detail"] and found["hangs"]["output"] == "started"
    suite = xml.parse(tmp_path / "report.xml").find("testsuite")
    assert (
        suite.get("failures"),
        [c.get("name") for c in suite if c.find("failure") is not None],
    ) == ("1", ["hangs"])
    ws.set(defaults={"waive": {"cudnnn": "typo"}})
    assert "the nearest is 'cudnn'" in ws.json("test", small_base, status=2)["error"]


def test_a_flood_of_output_is_cut_to_its_end(ws, small_base):
    ws.set(
        defaults={
            "checks": [
                {
                    "id": "flood",
                    "run": "head -c 60000000 /dev/zero | tr '\\0' x; echo; seq 50000; false",
                }
            ]
        }
    )
    (result,) = ws.json("test", small_base, "--only", "flood", status=1)["checks"]
    assert result["output"].endswith("49999\n50000") and len(result["output"]) < 1000


def test_inventory_and_diff(ws, small_base):
    other = derive(
        small_base,
        "RUN dpkg --purge --force-all e2fsprogs",
        "RUN mkdir -p /opt/conda/conda-meta /opt/conda/lib/python3.9/site-packages/my_pkg-1.2.dist-info && touch /opt/conda/conda-meta/lib-z-1.3-h0_1.json",
        f"ENV WORD={unique()}",
    )
    document = json.loads(ws.run("inventory", other).stdout)
    urls = {component["purl"] for component in document["components"]}
    assert (
        document["bomFormat"] == "CycloneDX"
        and {"pkg:conda/lib-z@1.3", "pkg:pypi/my-pkg@1.2"} <= urls
    )
    assert len(urls) - 2 == int(
        docker("run", "--rm", "--network=none", other, "sh", "-c", "dpkg -l | grep -c ^ii")
    )
    changes = {
        (c["kind"], c["name"]): bool(c["after"])
        for c in ws.json("diff", small_base, other)["changes"]
    }
    assert changes == {
        ("deb", "e2fsprogs"): False,
        ("conda", "lib-z"): True,
        ("pypi", "my_pkg"): True,
        ("env", "WORD"): True,
    }
