"""Faults planted in a real CUDA image, each caught by its check. Unless a case makes its own, the
healthy twin is the image that it is planted in, which passes all checks."""

import json
import re
import xml.etree.ElementTree as xml

import pytest

from support.cases import repeats, sampled
from support.oci import digest_of
from support.plant import assert_all_are_caught, assert_caught, check, plant, statuses
from support.proxy import Answer, Proxy
from support.stack import derive, inside, sh, unique

LIB = "/usr/lib/x86_64-linux-gnu"
NAME = "t-linux-bookworm-cuda13.0-cudnn9-py3.11-gcc12"
FLEET = [{"name": "train", "arch": "sm_90", "driver": "580.95.05"}]
OTHER_TOOLKIT = "script /opt/other/bin/nvcc 'echo release 11.8, V11.8.89'\n"
SERVER = """echo 'int nvrtcVersion(int *, int *); int main() { int n; return nvrtcVersion(&n, &n); }' |
    gcc -x c - -L$CUDA/lib64 -lnvrtc -o /usr/bin/server\n"""
NO_NVRTC = "rm $CUDA/lib64/libnvrtc*; ldconfig"

# name: the check that must fail, what it must say, the script that plants it, and Dockerfile lines
FAULTS = {
    "cublas half gone": (
        "libraries",
        "libcublas.* needs libcublasLt",
        "rm $CUDA/lib64/libcublasLt*",
    ),
    "the same, with no find or sed": (
        "libraries",
        "libcublas.* needs libcublasLt",
        "rm $CUDA/lib64/libcublasLt* /usr/bin/find /usr/bin/sed",
    ),
    "cusparse's linker gone": (
        "libraries",
        "libcusparse.* needs libnvJitLink",
        "rm $CUDA/lib64/libnvJitLink*",
    ),
    "nccl in a prefix of its own": (
        "libraries",
        "libnccl.so.2 needs libgone.so.1",
        "needing /opt/nccl/lib/libnccl.so.2 libgone.so.1",
        "ENV NCCL_ROOT=/opt/nccl",
    ),
    "a server's back end": (
        "libraries",
        "libback_end.so needs libcublas.so.12",
        "needing /opt/server/libback_end.so libcublas.so.12",
    ),
    "sub-library gone": ("cudnn", "libcudnn_cnn.so.9 is missing", "rm $LIB/libcudnn_cnn.so*"),
    "sub-library cut short": (
        "cudnn",
        "libcudnn_cnn.so.9",
        "truncate -s 3000 $LIB/libcudnn_cnn.so.9",
    ),
    "sub-library elsewhere": (
        "cudnn",
        "loaded from /opt/x",
        "mkdir /opt/x && cp $LIB/libcudnn_cnn.so.9 /opt/x",
        "ENV LD_LIBRARY_PATH=/opt/x",
    ),
    "sub-library of another version": (
        "cudnn",
        "fails cudnnCnnVersionCheck",
        """CODE='extern "C" int cudnnCnnVersionCheck() { return 1002; }' library /tmp/libcudnn_cnn.so.9
        mv /tmp/libcudnn_cnn.so.9 "$(readlink -f $LIB/libcudnn_cnn.so.9)" """,
    ),
    "sub-library with an undefined symbol, under an old dash": (
        "cudnn",
        "undefined symbol.*gone",
        """CODE='int gone(); int f() { return gone(); }' library /tmp/libcudnn_cnn.so.9
        mv /tmp/libcudnn_cnn.so.9 "$(readlink -f $LIB/libcudnn_cnn.so.9)"; ln -sf false /bin/sh""",
    ),
    "cudnn's cublas gone": ("cudnn", "libcublasLt", "rm $CUDA/lib64/libcublasLt*"),
    "header patch": (
        "cudnn",
        "header says 9.\\d+.77",
        "sed -i 's/PATCHLEVEL [0-9]*$/PATCHLEVEL 77/' /usr/include/cudnn_version.h",
    ),
    "nvrtc's built-ins gone": ("jit", "NVRTC cannot compile", "rm $CUDA/lib64/libnvrtc-builtins*"),
    "another nvcc on PATH": (
        "toolkit",
        "/opt/other/bin/nvcc is 11.8",
        OTHER_TOOLKIT,
        "ENV PATH=/opt/other/bin:$PATH",
    ),
    "alternatives point elsewhere": (
        "toolkit",
        "is of CUDA 11.8",
        OTHER_TOOLKIT + "ln -sfn /opt/other /etc/alternatives/cuda",
        "ENV PATH=/usr/local/cuda-13.0/bin:$PATH",
    ),
    "other headers": (
        "toolkit",
        "header is of CUDA 12.1",
        "sed -i 's/CUDART_VERSION  *13000/CUDART_VERSION 12010/' $CUDA/include/cuda_runtime_api.h",
    ),
    "other cudart": (
        "toolkit",
        "libcudart is of CUDA 13.1",
        "cd $CUDA/lib64 && mv libcudart.so.13.0.* libcudart.so.13.1.1 && ln -sf libcudart.so.13.1.1 libcudart.so.13",
    ),
    "second cub": (
        "compile",
        "CUB",
        """mkdir /opt/cub && cp -rL $CUDA/include/cccl/cub /opt/cub
        sed -i 's/define CUB_VERSION .*/define CUB_VERSION 101000/' /opt/cub/cub/version.cuh""",
        "ENV NVCC_PREPEND_FLAGS=-I/opt/cub",
    ),
    "cub only in a conda prefix's include": (
        "compile",
        "cub/",
        """mkdir -p /opt/conda/{conda-meta,include} && mv $CUDA/include/cccl/cub /opt/conda/include
        script /opt/conda/bin/nvcc 'exec /usr/local/cuda/bin/nvcc "$@"'""",
        "ENV PATH=/opt/conda/bin:$PATH",
    ),
    "broken functional": (
        "compile",
        "std_function.h",
        "echo '#error parameter packs not expanded' >>/usr/include/c++/12/bits/std_function.h",
    ),
    "glibc 2.42's rsqrt": (
        "compile",
        "rsqrt",
        """echo 'extern "C" double rsqrt(double) noexcept(true);' >>/usr/include/math.h""",
    ),
    "gcc too new": (
        "smoke",
        "unsupported GNU version",
        "sed -i 's/__GNUC__ > 15/__GNUC__ > 11/' $CUDA/include/crt/host_config.h",
    ),
    "dropped architecture": ("architectures", "sm_70", "", "ENV TORCH_CUDA_ARCH_LIST=Volta"),
    "misspelt architecture": ("architectures", "'Amper'", "", "ENV TORCH_CUDA_ARCH_LIST=Amper"),
    "python's old libstdc++": (
        "python-abi",
        "version `(GLIBCXX|CXXABI)_",
        "old_libstdcxx; patchelf --force-rpath --set-rpath /old /usr/bin/python3.11",
    ),
    "python without its library": (
        "environment",
        "Python does not start: .*encoding",
        "rm -r /usr/lib/python3.11",
    ),
    "a PATH that was not expanded": (
        "environment",
        r"holds the text \$PATH",
        "",
        "ENV PATH='/workspace/bin:$PATH'",
    ),
    "stubs on the path": (
        "driver",
        "stubs",
        "ln -s libcuda.so $CUDA/lib64/stubs/libcuda.so.1",
        "ENV LD_LIBRARY_PATH=/usr/local/cuda/lib64/stubs",
    ),
    "compat first": (
        "driver",
        "00-compat.conf",
        "echo $CUDA/compat >/etc/ld.so.conf.d/00-compat.conf && ldconfig",
    ),
    "driver baked in": ("driver", "libnvidia-ml.so.535", "touch $LIB/libnvidia-ml.so.535.104.05"),
    "driver requirement": (
        "fleet",
        "does not meet cuda>=99.0",
        "",
        "ENV NVIDIA_REQUIRE_CUDA=cuda>=99.0",
    ),
    "wrong system": ("os", "debian 11, but", "sed -i s/12/11/ /usr/lib/os-release"),
    "wrong gcc": ("gcc", "gcc is 7.5.0", "script /usr/local/bin/gcc 'echo 7.5.0'"),
}

# name: the check, what it must say, the healthy twin, and the script that then breaks that
TWINS = {
    "an entrypoint that needs nvrtc": (
        "entrypoint",
        "server needs libnvrtc.so.13",
        [SERVER, 'ENTRYPOINT ["/usr/bin/server"]'],
        [NO_NVRTC],
    ),
    "the same behind a script": (
        "entrypoint",
        "server needs libnvrtc.so.13",
        [
            SERVER + """script /start 'set -- "$@" -v' 'server --port=1 \\' '  "$@"' 'exit 1'""",
            'ENTRYPOINT ["/start"]',
        ],
        [NO_NVRTC],
    ),
    "the same as CMD": (
        "entrypoint",
        "server needs libnvrtc.so.13",
        [SERVER, 'CMD ["server"]'],
        [NO_NVRTC],
    ),
    "the same after a cd": (
        "entrypoint",
        "server needs libnvrtc.so.13",
        [SERVER, "CMD cd /usr/bin && ./server --port=1"],
        [NO_NVRTC],
    ),
    "an entrypoint in the shell's form": (
        "entrypoint",
        "server ",
        [SERVER, "ENTRYPOINT /usr/bin/server --port=1"],
        ["chmod a-x /usr/bin/server"],
    ),
    "an entrypoint saved on Windows": (
        "entrypoint",
        "Windows line ends",
        ["""script /start 'exec "$@"'""", 'ENTRYPOINT ["/start"]'],
        ["sed -i 's/$/\\r/' /start"],
    ),
    "an entrypoint whose shell drops the command": (
        "entrypoint",
        "passes none on",
        ["""script /start 'exec "$@"'""", 'ENTRYPOINT ["/start"]'],
        ["", "ENTRYPOINT /start"],
    ),
    "an architecture list without a gpu of the fleet": (
        "architectures",
        "TORCH_CUDA_ARCH_LIST is 8.0, and the fleet has sm_90",
        ["", "ENV TORCH_CUDA_ARCH_LIST=8.0+PTX"],
        ["", "ENV TORCH_CUDA_ARCH_LIST=8.0"],
    ),
    "python under /root": (
        "environment",
        "/opt/venv/bin/python3 .*unreadable",
        [
            "mkdir -p /opt/py /opt/venv/bin; cp /usr/bin/python3.11 /opt/py; ln -s /opt/py/python3.11 /opt/venv/bin/python3",
            "ENV PATH=/opt/venv/bin:$PATH",
            "USER 4321",
        ],
        [
            "",
            "USER root",
            "RUN mv /opt/py /root && ln -sf /root/py/python3.11 /opt/venv/bin/python3",
            "USER 4321",
        ],
    ),
    "an environment of another user": (
        "environment",
        "/opt/venv belongs to uid 1014, and the image runs as uid 2000",
        [
            "python3 -m venv --without-pip /opt/venv; chown -hR 1014 /opt/venv; useradd -u 2000 late",
            "ENV PATH=/opt/venv/bin:$PATH",
            "USER 3000",
        ],
        ["", "USER 2000"],
    ),
    "a PATH that only the entrypoint sets": (
        "toolkit",
        "nvcc is not on PATH",
        [
            """script /start "export PATH=$PATH" 'exec "$@"'""",
            "ENV PATH=/usr/bin",
            'ENTRYPOINT ["/start"]',
        ],
        ["", "ENTRYPOINT []"],
    ),
    "a requirement that is switched off": (
        "fleet",
        "does not meet cuda>=99.0",
        ["", "ENV NVIDIA_REQUIRE_CUDA=cuda>=99.0 NVIDIA_DISABLE_REQUIRE=1"],
        ["", "ENV NVIDIA_DISABLE_REQUIRE=0"],
    ),
}


def test_a_fault_for_each_check_is_caught(ws, healthy):
    ws.set(fleet=FLEET)
    together = [
        "python's old libstdc++",
        "the same, with no find or sed",
        "sub-library gone",
        "nvrtc's built-ins gone",
        "compat first",
        "driver requirement",
        "wrong gcc",
    ]
    assert_all_are_caught(ws, healthy, [FAULTS[each] for each in together], "--as", NAME)


@pytest.mark.parametrize(
    "fault",
    sampled(
        FAULTS,
        "another nvcc on PATH",
        "cub only in a conda prefix's include",
        "gcc too new",
        "dropped architecture",
    ),
)
def test_a_planted_fault_is_caught(ws, healthy, fault):
    only, said, *how = FAULTS[fault]
    ws.set(fleet=FLEET)
    assert_caught(ws, plant(healthy, *how), only, said, NAME)


@pytest.mark.parametrize(
    "case",
    sampled(
        TWINS,
        "an entrypoint that needs nvrtc",
        "python under /root",
    ),
)
def test_a_fault_is_caught_and_its_twin_passes(ws, healthy, case):
    only, said, sound, broken = TWINS[case]
    ws.set(fleet=FLEET)
    twin = plant(healthy, *sound)
    assert check(ws, twin, only, 0)["status"] == "passed"
    assert_caught(ws, plant(twin, *broken), only, said)


@pytest.mark.parametrize("left_out", [["compile"], *repeats([])], ids=["most checks", "all checks"])
def test_the_healthy_image_passes_with_all_that_only_looks_like_a_fault(ws, healthy, left_out):
    """The base's own libnvtx3interop names no file in DT_AUXILIARY, and its cuDNN 9.20 names an
    engine that it does not ship. `compile` takes long, and passes on this base in test_build.py."""
    ws.write(
        "images/checks/checks.tsv",
        "id\tneeds\nos\tname\n" + "".join(f"{id}\tnever\n" for id in left_out),
    )
    image = plant(
        healthy,
        """needing $CUDA/lib64/libcufile_rdma.so.1 librdmacm.so.1
        ldconfig $CUDA/compat; ldconfig -p | grep -q compat/libcuda.so.1
        readelf -d $CUDA/lib64/libnvtx3interop.so.1 | grep -q AUXILIARY""",
        'ENV TORCH_CUDA_ARCH_LIST="Ampere 9.0a"',
        'ENTRYPOINT ["sh", "-c", "echo @failed; echo == CUDA ==; exec \\"$@\\"", "-"]',
        "USER 4321",
        "WORKDIR /root",
    )
    ws.set(fleet=FLEET)
    result = ws.json("test", image, "--as", NAME, "--gpu=off")
    found = statuses(result)
    assert result["verdict"] == "passed-without-gpu"
    planted = {case[0] for case in [*FAULTS.values(), *TWINS.values()]} - set(left_out)
    assert {found[each] for each in planted} == {"passed"}


@pytest.mark.thorough
def test_a_cudnn_that_has_dropped_a_gpu_of_the_fleet_fails(ws, healthy):
    ws.set(fleet=[{"name": "v100", "arch": "sm_70"}])
    assert_caught(ws, healthy, "cudnn", "needs sm_75 or newer, and the fleet has sm_70")


@pytest.mark.thorough
def test_a_python_that_does_not_start_is_not_blamed_on_libstdcxx(ws, healthy):
    result = check(ws, plant(healthy, "rm -r /usr/lib/python3.11"), "python-abi", 0)
    assert "Python does not start" in result["detail"] and "libstdc++" not in str(result)


@pytest.mark.thorough
def test_a_link_error_names_the_library_and_not_the_linker(ws, healthy):
    image = plant(
        healthy,
        "rm $LIB/libnccl.so; CODE='int gone(); extern \"C\" int ncclGetVersion(int *) { return gone(); }' library $LIB/libnccl.so",
    )
    result = check(ws, image, "nccl", 1, f"{NAME}-nccl")
    assert result["findings"][0]["file"].endswith("/libnccl.so")


def test_an_image_with_no_cuda_python_or_compiler_passes(ws, small_base):
    assert ws.json("test", small_base)["verdict"] == "passed"
    assert (
        "nvcc is missing"
        in ws.json("test", small_base, "--as", "t-linux-bookworm-cuda12.4", status=1)["error"]
    )


def test_what_the_catalog_asks_for_is_enforced(ws, healthy):
    ws.set(
        images=[{"name": NAME, "cupti": True, "cudnn": "9.12.0.46", "cuda": "13.0.0"}],
        fleet=[{"name": "old", "driver": "535.1", "compat": True}],
    )
    assert_caught(ws, healthy, "cupti", "CUPTI's header is missing", NAME)
    assert_caught(ws, healthy, "cudnn", "asks for 9.12.0.46", NAME)
    assert_caught(ws, healthy, "cuda", "is 13.0.2, but the name asks for 13.0.0", NAME)
    assert check(ws, healthy, "driver", 0, NAME)["status"] == "passed"
    assert_caught(ws, plant(healthy, "rm $CUDA/compat/*"), "driver", "needs a compat driver", NAME)


@pytest.mark.thorough
def test_an_exact_cudnn_comes_from_a_checksummed_archive(
    quick, cuda_bases, cuda_base, later, tmp_path
):
    """The archive holds the real header and main library, under a build number conda-forge lacks."""
    script = f"mkdir -p /a/lib /a/include && cp -a {LIB}/libcudnn.so* /a/lib && cp /usr/include/cudnn*.h /a/include && tar -C / -c a | base64"
    (tmp_path / "archive").write_text(inside(cuda_base, script))
    sh("sh", "-c", "base64 -d archive | xz -0 >archive.xz", cwd=tmp_path)
    archive = (tmp_path / "archive.xz").read_bytes()
    version = re.sub(r"\d+-1$", "999", inside(cuda_base, "printenv NV_CUDNN_VERSION"))
    server = later(Proxy())
    server.on("", Answer(body=archive))
    quick.component("note", "mkdir /etc/sudoers.d", order=15)
    quick.only_checks("cudnn")
    name = "t-linux-bookworm-cuda13.0-cudnn9-note"
    quick.set(bases=cuda_bases, gpu="off", images=[{"name": name, "cudnn": version}])

    def build(checksum):
        quick.write(
            "images/components/cudnn/downloads.tsv",
            f"version\tcuda\tsha256\turl\n{version}\t13\t{checksum}\thttp://{server.host}/a.tar.xz\n",
        )
        return quick.one("build", name, status=1)

    assert "does not have the SHA-256" in build("0" * 64)["error"]
    image = build(digest_of(archive)[7:])
    assert inside(image["id"], "cat /opt/cudnn/version.txt") == version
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


@pytest.mark.thorough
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
    (system,) = [c for c in document["components"] if c["type"] == "operating-system"]
    assert (system["name"], system["version"]) == ("debian", "12")
    assert len(urls) - 3 == int(inside(other, "dpkg -l | grep -c ^ii"))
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
