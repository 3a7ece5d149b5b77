"""Releases of well-known packages, each installed alone with whatever pip picks for it today.

The list and first_examples.py were written by a model that had not seen the checks. Tune the checks
on the half "tuning" only: "held-out" says how they do on packages that they were not made for."""

import random
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from support.stack import BUILD_SETTINGS, REGISTRY, derive, make_bases

EXAMPLES = Path(__file__).with_name("first_examples.py")
INSTALL = "pip install --only-binary :all: --no-compile --no-cache-dir --cert /ca.crt"

# The newest release for Python 3.11 on 2023-07-01, 2025-04-01 and 2026-12-31, or the nearest that
# installs from wheels alone. The larger packages go without the second.
PACKAGES = {
    "albumentations": "1.3.1 2.0.8",
    "cuda-python[all]": "12.2.0 13.5.1",
    "cupy-cuda12x": "12.1.0 14.3.0",
    "datasets": "2.13.1 5.2.0",
    "faiss-cpu": "1.7.4 1.16.1",
    "gensim": "4.3.1 4.4.0",
    "gradio": "3.35.2 6.34.0",
    "gymnasium": "0.28.1 1.1.1 1.4.0",
    "huggingface-hub": "0.15.1 0.30.1 2.8.0",
    "jax[cpu]": "0.4.18 0.10.2",
    "librosa": "0.10.0.post2 0.11.0",
    "lightgbm": "3.3.5 4.6.0 4.7.0",
    "mlflow": "2.4.1 3.19.0",
    "numba": "0.57.1 0.68.1",
    "nvitop": "1.1.2 1.4.2 1.7.2",
    "onnx": "1.14.0 1.17.0 1.24.0",
    "onnxruntime-gpu": "1.15.1 1.32.0",
    "opencv-python": "4.8.0.74 5.1.0.95",
    "optuna": "3.2.0 4.2.1 5.1.0",
    "scikit-learn": "1.3.0 1.9.1",
    "sentencepiece": "0.1.99 0.2.0 0.2.3",
    "spacy": "3.5.4 3.8.21",
    "tensorboard": "2.13.0 2.19.0 2.22.0",
    "tensorflow-cpu": "2.12.0 2.22.1",
    "tokenizers": "0.13.3 0.21.1 1.0.1",
    "torchvision": "0.15.2 0.29.2",
    "transformers": "4.30.2 4.50.3 5.27.1",
    "wandb": "0.16.0 0.19.9 0.32.0",
    "warp-lang": "0.9.0 1.20.1",
    "xgboost": "1.7.6 3.2.0",
}


@dataclass
class Release:
    requirement: str
    version: str

    @property
    def name(self):
        return self.requirement.partition("[")[0]

    def __str__(self):
        return f"{self.name}-{self.version}"


def split():
    """The releases of each half. Those of one package stay together."""
    packages = sorted(PACKAGES)
    random.Random(1).shuffle(packages)
    middle = len(packages) // 2
    return {
        half: [Release(p, version) for p in sorted(part) for version in PACKAGES[p].split()]
        for half, part in {"tuning": packages[:middle], "held-out": packages[middle:]}.items()
    }


HALVES = split()


def make_base():
    """Plain Debian 12 and an empty environment: no compiler, and no CUDA."""
    return derive(
        f"{make_bases()['debian']}:12",
        "RUN apt-get update && apt-get install -y --no-install-recommends python3-venv",
        "RUN python3 -m venv /opt/env",
        "COPY ca.crt /",
        "ENV PATH=/opt/env/bin:$PATH",
        files={"ca.crt": Path(BUILD_SETTINGS["ca_file"]).read_bytes()},
        shared="survey",
    )


def make_image(base, release):
    tag = f"{REGISTRY}/survey:{release}"
    if subprocess.run(["docker", "image", "inspect", tag], capture_output=True).returncode == 0:
        return tag
    return derive(base, f"RUN {INSTALL} '{release.requirement}=={release.version}'", tag=tag)


def run_example(image, release):
    """From a file, since some packages read the source of the functions that they compile."""
    script = f"cd $(mktemp -d) && cat >first.py && timeout 600 python first.py {release.name}"
    command = ["docker", "run", "--rm", "-i", "--network=none", image, "sh", "-c", script]
    done = subprocess.run(command, input=EXAMPLES.read_text(), capture_output=True, text=True)
    assert done.returncode not in (124, 125), f"{release} has no truth: {done.stderr}"
    return done


def truth(image, release):
    """Either ("works", "") or ("broken", the last line that names an error)."""
    done = run_example(image, release)
    if done.returncode == 0:
        return "works", ""
    lines = done.stderr.strip().splitlines() or [f"exit status {done.returncode}"]
    errors = [line for line in lines if re.match(r"[\w.]*(Error|Exception)\b", line)]
    return "broken", (errors or lines)[-1]
