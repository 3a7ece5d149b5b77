"""GPU code is read for what it will ask of the image and of each machine, once it has a GPU."""

import re

import pytest

from support.plant import assert_caught, assert_rows_are_caught, check, examine, plant

BACK_END = """back_end() {
    CODE=$(naming "${@:2}") kernels $SITE/$1/lib$1.so 75 compute_75
    package $1; record $1-1 $1
}
"""
TORCH = "package torch; echo \"cuda = '13.0'\" >$SITE/torch/version.py"
WHEEL = """library $SITE/nvidia/blas/lib/libcublasLt.so.13
    library $SITE/nvidia/blas/lib/libcublas.so.13 $SITE/nvidia/blas/lib/libcublasLt.so.13 -Wl,-rpath,'$ORIGIN'"""

# name: the check, what it must say, the script that makes it sound, and the one that breaks it
ROWS = {
    "another cublas is opened by name": (
        "first-use",
        "failed: libtranslate.so opens libcublas.so.12, which the loader does not find",
        BACK_END + "back_end translate libcublas.so.13 libnccl.so.3 libcutensor.so.2",
        BACK_END + "back_end translate libcublas.so.12",
    ),
    "a piece of the toolkit is opened, and is not there": (
        "first-use",
        "failed: libspectra.so opens libcufft.so.12",
        "back_end spectra libcufft.so.11 libcufft.so.12; library $LIB/libcufft.so.12",
        "rm $LIB/libcufft.so.12",
    ),
    "the same lies in a wheel that nothing knows of": (
        "first-use",
        "failed: libdice.so opens libcurand.so.10.* put .*/nvidia/curand/lib on LD_LIBRARY_PATH",
        """library $SITE/nvidia/curand/lib/libcurand.so.10; record nvidia_curand-10 nvidia/curand
        back_end dice libcurand.so.10; record dice-1 dice nvidia-curand""",
        "record dice-1 dice",
    ),
    "a program opens another cublas": (
        "first-use",
        "failed: serve.gpu opens libcublas.so.12",
        """mkdir /app; echo "$(naming libcublas.so.13) int main() {}" | g++ -xc++ - -o /app/serve.gpu""",
        "sed -i s/libcublas.so.13/libcublas.so.12/ /app/serve.gpu",
    ),
    "the runtime leaves the encoder out": (
        "first-use",
        "failed: libcodec.so uses libnvidia-encode.so.1.* compute,utility,video",
        """back_end codec libnvidia-ml.so.1
        CODE=$(naming libnvidia-encode.so.1) library $SITE/av.libs/libavcodec.so.61""",
        "back_end codec libnvidia-encode.so.1",
    ),
    "a wheel's cublas loads the system's cublasLt": (
        "first-use",
        "failed: libcublas.so.13 would load with libcublasLt.so.13 of another release",
        WHEEL + " -Wl,--disable-new-dtags",
        WHEEL + " -Wl,--enable-new-dtags",
    ),
    "no member of a set is for torch's cuda": (
        "first-use",
        "failed: its package will look for libbits_cuda130.so",
        f"""{TORCH}; package bits; needing $SITE/bits/libbits_cuda118.so libcudart.so.11.0
        for each in 130 131; do library $SITE/bits/libbits_cuda$each.so; done
        package nearest '# Takes another of the same major version.'; library $SITE/nearest/libn_cuda131.so""",
        "rm $SITE/bits/libbits_cuda130.so",
    ),
    "the member that is chosen cannot load": (
        "libraries",
        "failed: libquant_cuda130.so needs libgone.so.1",
        "package quant; for each in 124 130; do library $SITE/quant/libquant_cuda$each.so; done",
        "needing $SITE/quant/libquant_cuda130.so libgone.so.1",
    ),
    "sources, and no nvcc": (
        "first-use",
        "failed: splat 1 compiles its kernels when they are first used",
        """package splat 'def build(): from torch.utils.cpp_extension import load'
        touch $SITE/splat/draw.cu; record splat-1 splat""",
        "rm $CUDA/bin/nvcc",
    ),
}


def test_each_kind_is_caught_and_its_twin_is_quiet(ws, healthy):
    twin = assert_rows_are_caught(ws, healthy, ROWS)
    without = plant(twin, "", "ENV NVIDIA_DRIVER_CAPABILITIES=graphics,utility")
    assert_caught(ws, without, "first-use", "leave out libcuda.so.1")


@pytest.mark.thorough
def test_what_an_import_really_loads_outranks_the_search_path(ws, healthy):
    opens = "'import ctypes' " + "\"ctypes.CDLL('$SITE/nvidia/blas/lib/lib%s.so.13')\""
    package = f"{WHEEL} -Wl,--enable-new-dtags; library $SITE/net/libnet.so; package net "
    careful = plant(healthy, package + opens % "cublasLt" + " " + opens % "cublas")
    assert check(ws, careful, "first-use", 0)["status"] == "passed"
    assert_caught(ws, plant(healthy, package + opens % "cublas"), "first-use", "by `import net`")


@pytest.mark.thorough
def test_a_program_that_links_the_decoder_needs_the_capability(ws, healthy):
    broken = plant(
        healthy,
        "library /tmp/libnvcuvid.so.1; echo 'int main() {}' | gcc -xc - -xnone -Wl,--no-as-needed /tmp/libnvcuvid.so.1 -o /play; rm /tmp/*.so.1",
        'ENTRYPOINT ["/play"]',
    )
    assert_caught(ws, broken, "entrypoint", "play needs libnvcuvid.so.1, which NVIDIA's runtime")
    twin = plant(broken, "", "ENV NVIDIA_DRIVER_CAPABILITIES=all")
    assert check(ws, twin, "entrypoint", 0)["status"] == "passed"


@pytest.fixture(scope="session")
def shipped(healthy):
    """The PTX is of CUDA 13.0. One file says that it is of 12.9."""
    script = """kernels /opt/libtegra.so 87 sm_87; kernels /opt/libhopper.so 90a compute_90a
        cp "$(fatbin 75 compute_75)" /opt/any.fatbin
        printf '.version 8.8\\n.target sm_75\\n' >/opt/burn.ptx
        echo '__global__ void k() {} int main() { k<<<1, 1>>>(); }' >/tmp/serve.cu
        nvcc -gencode arch=compute_90,code=sm_90 /tmp/serve.cu -o /opt/nvidia/serve
        nvcc -cubin -arch=sm_90 /tmp/k.cu -o /opt/k.cubin"""
    return plant(healthy, script, shared="shipped")


def findings(ws, image, *machines):
    ws.set(fleet=[{"name": f"m{index}", **each} for index, each in enumerate(machines)])
    return [each["found"] for each in check(ws, image, "kernels", 1)["findings"]]


def test_code_must_run_on_every_gpu_of_the_fleet(ws, shipped):
    found = findings(ws, shipped, *({"arch": f"sm_{arch}"} for arch in (87, 89, 90, 100)))
    assert {re.sub(" has code.*fleet has", "", each) for each in found} == {
        *(f"libtegra.so sm_{arch}" for arch in (89, 90, 100)),
        *(
            f"{name} sm_{arch}"
            for arch in (87, 89, 100)
            for name in ("libhopper.so", "serve", "k.cubin")
        ),
    }


def test_code_must_suit_every_driver_of_the_fleet(ws, shipped):
    found = findings(ws, shipped, {"arch": "sm_90", "driver": "535.183.01"})
    too_new = {each.split()[0] for each in found if "built for CUDA 13, and" in each}
    assert too_new == {"libtegra.so", "libhopper.so", "any.fatbin", "serve", "k.cubin"}
    assert any(re.match("burn.ptx .* PTX, which is too new for driver 535", each) for each in found)


@pytest.mark.thorough
@pytest.mark.parametrize("machine", [{"driver": "580.65.06"}, {"driver": "535.1", "compat": True}])
def test_a_newer_or_a_compat_driver_runs_it(ws, shipped, machine):
    (found,) = findings(ws, shipped, {"arch": "sm_90", **machine})
    assert found.startswith("libtegra.so")


@pytest.mark.thorough
def test_a_framework_may_need_a_newer_driver_than_the_base(ws, healthy):
    image = plant(healthy, TORCH, "ENV NVIDIA_REQUIRE_CUDA=cuda>=12.8")
    ws.set(fleet=[{"name": "old", "driver": "570.124.06"}])
    assert_caught(ws, image, "framework", "torch is built for CUDA 13, and the fleet's 'old'")
    ws.set(fleet=[{"name": "new", "driver": "580.65.06"}])
    assert check(ws, image, "framework", 0)["status"] == "passed"


@pytest.mark.thorough
def test_nvcc_need_only_target_the_generation_of_a_gpu(ws, healthy):
    ws.set(fleet=[{"name": "next", "arch": "sm_107"}])
    (result,) = examine(ws, healthy, ["architectures"], 0)["checks"]
    assert result["detail"] == "compiles for 103"


@pytest.mark.thorough
def test_a_compiler_that_the_entry_allows_is_one_that_nvcc_takes(quick, cuda_bases):
    name = "t-linux-bookworm-cuda13.0-note"
    quick.write("images/cuda.tsv", "cuda\tgcc\n13.0\t11\n")
    lower = "sed -i 's/__GNUC__ > 15/__GNUC__ > 11/' /usr/local/cuda/include/crt/host_config.h"
    quick.component("note", f"mkdir /etc/sudoers.d; {lower}", order=15)
    quick.only_checks("smoke", "architectures")
    quick.set(bases=cuda_bases, gpu="off", images=[name])
    assert "gcc-too-new" in quick.run("build", name, status=2).stderr
    quick.set(images=[{"name": name, "allow": ["gcc-too-new"]}])
    assert quick.one("build", name)["verdict"] == "passed-without-gpu"
