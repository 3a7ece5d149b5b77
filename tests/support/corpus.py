"""Images with real GPU builds, made as users make them, and ways to damage them."""

import json
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from support.stack import BUILD_SETTINGS, derive, docker, make_bases, sh

ENVIRONMENT = "/opt/env"
USES = Path(__file__).with_name("uses.py")
COMPILER = (
    "RUN apt-get update && apt-get install -y --no-install-recommends gcc libc6-dev python3-dev"
)


@dataclass
class Recipe:
    uses: str  # Functions of uses.py.
    lines: list


def pip(packages):
    return f"RUN SSL_CERT_FILE=/ca.crt /opt/uv/bin/uv pip install -q --no-cache -p {ENVIRONMENT} --only-binary :all: {packages}"


def wheels(packages):
    return [f"RUN /opt/uv/bin/uv venv -q -p /usr/bin/python3 {ENVIRONMENT}", pip(packages)]


def conda(cuda, packages):
    return [
        f"RUN CONDA_OVERRIDE_CUDA={cuda} micromamba create -q -y --ssl-verify /ca.crt -r /m -p {ENVIRONMENT}"
        f" -c conda-forge cuda-version={cuda} {packages} && rm -r /m",
        f"ENV CONDA_PREFIX={ENVIRONMENT}",
    ]


CORPUS = {
    "wheel-torch-cu13": Recipe("torch torchaudio", wheels("torch==2.16.0 torchvision torchaudio")),
    "wheel-torch-cu12": Recipe(
        "torch torchaudio",
        [COMPILER, *wheels("torch==2.8.0 torchvision==0.23.0 torchaudio==2.8.0")],
    ),
    "wheel-jax-cu12": Recipe("jax", wheels("'jax[cuda12]'")),
    "wheel-jax-cu13": Recipe("jax", wheels("'jax[cuda13]'")),
    "wheel-tensorflow-cu12": Recipe("tensorflow", wheels("'tensorflow[and-cuda]==2.22.1'")),
    "wheel-cupy-cu13": Recipe("cupy", wheels("'cupy-cuda13x[ctk]==14.2.0'")),
    "wheel-numba-cu13": Recipe("numba", wheels("'numba-cuda[cu13]==0.30.4'")),
    "wheel-onnxruntime-cu13": Recipe(
        "onnxruntime", wheels("'onnxruntime-gpu[cuda,cudnn]==1.32.0'")
    ),
    "wheel-cudf-cu13": Recipe("cudf", wheels("cudf-cu13==26.10.2")),
    "wheel-vllm-cu13": Recipe("vllm", [COMPILER, *wheels("vllm==0.35.0")]),
    # torchvision comes from PyPI. Its torchaudio would refuse this torch, which is for another CUDA.
    "conda-torch-cu12": Recipe(
        "torch",
        [
            *conda("12.9", "pytorch=2.10.0=cuda129_mkl_py313_h623d66f_303 numpy pillow"),
            pip("--no-deps torchvision==0.25.0"),
        ],
    ),
    "conda-jax-cu12": Recipe("jax", conda("12.9", "jax jaxlib=0.10.2=cuda129_py312h3bf43a3_201")),
    "conda-tensorflow-cu11": Recipe(
        "tensorflow", conda("11.8", "tensorflow=2.14.0=cuda118py311heb1bdc4_0")
    ),
    "conda-onnxruntime-numba-cu12": Recipe(
        "onnxruntime numba",
        conda("12.9", "onnxruntime=1.22.0=py312hadc37f1_200_cuda numba-cuda cuda-nvcc-impl"),
    ),
    "conda-cupy-cu13": Recipe("cupy", conda("13.0", "cupy=14")),
}

# Releases other than the corpus's, whose libraries are swapped in.
DONORS = """nvidia-cuda-runtime-cu12==12.1.105 nvidia-cublas-cu12==12.1.3.1 nvidia-cudnn-cu12==9.1.0.70
nvidia-cuda-nvrtc-cu12==12.1.105 nvidia-nvjitlink-cu12==12.1.105 nvidia-nccl-cu12==2.18.1
nvidia-cusparse-cu12==12.1.0.106 nvidia-cusolver-cu12==11.4.5.107 nvidia-cufft-cu12==11.0.2.54
nvidia-cuda-cupti-cu12==12.1.105 torch==2.1.2 torchvision==0.16.2 triton==2.1.0 numpy==1.26.4
jax-cuda12-plugin==0.4.35 cupy-cuda12x==13.3.0 llvmlite==0.43.0 onnxruntime-gpu==1.19.2""".split()


def make_tools():
    """Plain Debian 12 with Python, uv and micromamba, and no toolkit. The stub is for uses.py."""
    bases = make_bases("13.0")
    return derive(
        f"{bases['debian']}:12",
        "RUN apt-get update && apt-get install -y --no-install-recommends python3 libpython3.11",
        f"COPY --from={bases['micromamba']} /bin/micromamba /bin/",
        f"COPY --from={bases['cuda']}:13.0.2-devel-debian12 /usr/local/cuda/lib64/stubs/libcuda.so /opt/driver-stub",
        "COPY ca.crt /",
        "COPY uv /opt/uv/bin/",
        "RUN chmod +x /opt/uv/bin/uv",
        f"ENV PATH={ENVIRONMENT}/bin:$PATH",
        files={
            "ca.crt": Path(BUILD_SETTINGS["ca_file"]).read_bytes(),
            "uv": Path(shutil.which("uv")).read_bytes(),
        },
    )


def run(image, *command):
    command = ["docker", "run", "--rm", "-i", "--network=none", image, *command]
    return subprocess.run(command, input=USES.read_text(), capture_output=True, text=True)


def use(image, recipe, *libraries):
    return run(image, "python", "-", *recipe.uses.split(), *libraries)


def loaded_by(used):
    return json.loads(used.stdout.splitlines()[-1])


def libraries(image):
    found = docker(
        *f"run --rm --network=none {image} find {ENVIRONMENT} -type f -size +2k".split(),
        *["-regex", r".*\.so[.0-9]*", "-not", "-path", "*/stubs/*"],
    )
    return sorted(found.splitlines())


def kind_of(path):
    """The same for every version of a library."""
    return re.sub(r"(\.cpython-.*|\.abi3.*|\.so.*)", "", Path(path).name)


def fetch_donors(folder):
    sh(
        *"uv pip install -q --system-certs --python /usr/bin/python3 --no-cache --no-deps".split(),
        *["--only-binary", ":all:", "--target", folder, *DONORS],
    )
    return {kind_of(path): path for path in sorted(folder.rglob("*.so*"))}


def damage(image, how, path, donors):
    if how == "deleted":
        return derive(image, f"RUN rm {path}")
    if how == "truncated":
        return derive(
            image, f"RUN head -c $(($(stat -c %s {path}) / 3)) {path} >/x && mv /x {path}"
        )
    return derive(image, f"COPY other {path}", files={"other": donors[kind_of(path)].read_bytes()})


def works_in_full(image, recipe, path):
    """Whether users who do more than uses.py does are spared too: the damaged file is a module that
    imports, a library that loads, or one that no other file names."""
    module = re.fullmatch(
        r".*/(?:site-packages|lib-dynload)/([\w/]+)\.(?:cpython.*|abi3\.)?so", path
    )
    if module and not Path(path).name.startswith("lib"):
        return run(image, "python", "-c", f"import {module[1].replace('/', '.')}").returncode == 0
    if use(image, recipe, path).returncode == 0:
        return True
    name = re.match(r".*?\.so", Path(path).name)[0]
    script = f"grep -rlF --include='*.so*' {name} {ENVIRONMENT} | grep -vF /{name}"
    return run(image, "sh", "-c", script).returncode != 0
