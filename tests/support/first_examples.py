"""What each package of the survey shows first, with made-up data for its downloads: the truth.

Run inside an image, in an empty folder, as `python first_examples.py PACKAGE`. A package that exists
only for the GPU works if the driver is all that it lacks."""

import ctypes
import glob
import json
import os
import subprocess
import sys
import sysconfig
import time
import urllib.error
import urllib.request
from pathlib import Path

SITE = sysconfig.get_paths()["purelib"]
KERNEL = b'extern "C" __global__ void twice(float *x) { x[threadIdx.x] *= 2; }'
SENTENCES = ["the cat sat on the mat", "a dog ran to the cat", "the dog sat on a log"]


def noise(*shape, dtype="float32"):
    import numpy

    return (numpy.random.default_rng(0).random(shape) * 255).astype(dtype)


def two_classes():
    rows = noise(60, 4)
    return rows, (rows[:, 0] > 128).astype(int)


def albumentations():
    import albumentations as A

    steps = A.Compose([A.RandomCrop(16, 16), A.HorizontalFlip(), A.RandomBrightnessContrast()])
    assert steps(image=noise(32, 32, 3, dtype="uint8"))["image"].shape == (16, 16, 3)


def cuda_python():
    try:
        from cuda.bindings import driver, nvrtc
    except ModuleNotFoundError:  # They moved in 12.6.
        from cuda import cuda as driver
        from cuda import nvrtc

    status, program = nvrtc.nvrtcCreateProgram(KERNEL, b"twice.cu", 0, [], [])
    assert int(status) == 0 and int(nvrtc.nvrtcCompileProgram(program, 0, [])[0]) == 0
    assert nvrtc.nvrtcGetPTXSize(program)[1] and driver.cuInit


def cupy_cuda12x():
    """Its first sum compiles a kernel. Some releases link the driver, and stop at their import."""
    try:
        import cupy
    except ImportError as error:
        if "libcuda.so.1" not in str(error):
            raise
        return ctypes.CDLL("libnvrtc.so.12")
    from cupy_backends.cuda.libs import nvrtc

    nvrtc.compileProgram(nvrtc.createProgram(KERNEL.decode(), "twice.cu", [], []), [])
    try:
        cupy.arange(8).reshape(2, 4).sum(axis=0)
    except cupy.cuda.runtime.CUDARuntimeError as error:
        assert "InsufficientDriver" in str(error) or "NoDevice" in str(error)


def datasets():
    from datasets import load_dataset

    Path("rows.csv").write_text("\n".join(["text", *SENTENCES]))
    rows = load_dataset("csv", data_files="rows.csv")
    assert rows.map(lambda row: {"size": len(row["text"])})["train"][0]["size"] == 22


def faiss_cpu():
    import faiss

    vectors, index = noise(100, 8), faiss.IndexFlatL2(8)
    index.add(vectors)
    assert index.search(vectors[3:4], 2)[1][0, 0] == 3


def gensim():
    from gensim import corpora, models

    texts = [sentence.split() for sentence in SENTENCES]
    words = corpora.Dictionary(texts)
    bags = [words.doc2bow(text) for text in texts]
    assert models.TfidfModel(bags)[bags[0]]


def gradio():
    import gradio

    app = gradio.Interface(fn=lambda word: word.upper(), inputs="text", outputs="text")
    app.launch(prevent_thread_lock=True, server_name="127.0.0.1", server_port=7860)
    assert urllib.request.urlopen("http://127.0.0.1:7860/").read()


def gymnasium():
    import gymnasium

    world = gymnasium.make("CartPole-v1")
    world.reset(seed=0)
    assert world.step(world.action_space.sample())[1] == 1
    world.close()


def huggingface_hub():
    """The file that it would download is in its cache already."""
    from huggingface_hub import hf_hub_download

    model, commit = Path("cache/models--someone--tiny"), "a" * 40
    for path, text in {"refs/main": commit, f"snapshots/{commit}/config.json": "{}"}.items():
        (model / path).parent.mkdir(parents=True)
        (model / path).write_text(text)
    found = hf_hub_download("someone/tiny", "config.json", cache_dir="cache")
    assert Path(found).read_text() == "{}"


def jax():
    import jax
    import jax.numpy as jnp

    slope = jax.jit(jax.grad(lambda weights, x: jnp.tanh(x @ weights).sum()))
    assert slope(jnp.zeros(3), jnp.ones((2, 3))).tolist() == [2, 2, 2]


def librosa():
    import librosa
    import soundfile

    soundfile.write("clicks.wav", librosa.clicks(times=[n / 2 for n in range(12)]), 22050)
    sound, rate = librosa.load("clicks.wav")
    _, beats = librosa.beat.beat_track(y=sound, sr=rate)
    assert len(librosa.frames_to_time(beats, sr=rate))


def lightgbm():
    import lightgbm

    rows, labels = two_classes()
    model = lightgbm.train({"objective": "binary"}, lightgbm.Dataset(rows, label=labels), 3)
    assert len(model.predict(rows)) == len(rows)


def mlflow():
    import mlflow

    with mlflow.start_run() as run:
        mlflow.log_param("depth", 3)
        mlflow.log_metric("loss", 0.5)
    assert mlflow.get_run(run.info.run_id).data.metrics == {"loss": 0.5}


def numba():
    import numba
    import numpy

    @numba.njit
    def total(values):
        result = 0
        for value in values:
            result += value
        return result

    assert total(numpy.arange(5)) == 10


def nvitop():
    done = subprocess.run(["nvitop", "--once"], capture_output=True, text=True)
    no_driver = "(NVML) not found" in done.stderr and "Traceback" not in done.stderr
    assert done.returncode == 0 or no_driver, done.stderr


def onnx():
    import onnx
    from onnx import helper

    x, y = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [2]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Relu", ["x"], ["y"])], "tiny", [x], [y])
    onnx.save(helper.make_model(graph), "tiny.onnx")
    onnx.checker.check_model(onnx.load("tiny.onnx"))


def onnxruntime_gpu():
    """Its provider may link the driver, so the loader is only asked what that would get."""
    import onnxruntime

    assert "CUDAExecutionProvider" in onnxruntime.get_available_providers()
    home = f"{SITE}/onnxruntime/capi/libonnxruntime_providers"
    ctypes.CDLL(f"{home}_shared.so")
    env = {"LD_LIBRARY_PATH": ":".join(glob.glob(f"{SITE}/nvidia/*/lib"))}
    found = subprocess.run(["ldd", f"{home}_cuda.so"], env=env, capture_output=True, text=True)
    if found.returncode != 0:  # The loader itself dies on some files that lack a library.
        ctypes.CDLL(f"{home}_cuda.so")
    missing = {line.split()[0] for line in found.stdout.splitlines() if "not found" in line}
    assert missing <= {"libcuda.so.1"}, f"its CUDA provider lacks {sorted(missing)}"


def opencv_python():
    """Without the window, since there is no display."""
    import cv2

    assert cv2.imwrite("noise.png", noise(8, 8, 3, dtype="uint8"))
    assert cv2.imread("noise.png").shape == (8, 8, 3)


def optuna():
    import optuna

    study = optuna.create_study()
    study.optimize(lambda trial: abs(trial.suggest_float("x", -5, 5) - 1), n_trials=20)
    assert "x" in study.best_params


def scikit_learn():
    from sklearn.ensemble import RandomForestClassifier

    rows, labels = two_classes()
    assert len(RandomForestClassifier(5).fit(rows, labels).predict(rows)) == len(rows)


def sentencepiece():
    import sentencepiece

    Path("text").write_text("\n".join(SENTENCES))
    sentencepiece.SentencePieceTrainer.train(input="text", model_prefix="tiny", vocab_size=20)
    model = sentencepiece.SentencePieceProcessor(model_file="tiny.model")
    assert model.decode(model.encode("the cat")) == "the cat"


def spacy():
    import spacy

    spacy.blank("en").to_disk("pipeline")
    assert [token.text for token in spacy.load("pipeline")("Cats sit.")] == ["Cats", "sit", "."]


def tensorboard():
    server = subprocess.Popen(["tensorboard", "--logdir=.", "--host=127.0.0.1", "--port=6006"])
    while server.poll() is None:
        try:
            return urllib.request.urlopen("http://127.0.0.1:6006/").read()
        except urllib.error.HTTPError:
            raise
        except OSError:
            time.sleep(0.2)
    sys.exit(1)


def tensorflow_cpu():
    import tensorflow as tf

    assert tf.add(2, 3).numpy() == 5
    assert tf.constant("text").numpy() == b"text"


def tokenizers():
    from tokenizers import Tokenizer

    words = {"t": 0, "h": 1, "e": 2, "th": 3, "the": 4}
    model = {"type": "BPE", "vocab": words, "merges": ["t h", "th e"]}
    Path("tiny.json").write_text(json.dumps({"version": "1.0", "added_tokens": [], "model": model}))
    tokenizer = Tokenizer.from_file("tiny.json")
    tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
    assert list(tokenizer.encode("the").ids) == [4]


def torchvision():
    from PIL import Image
    from torchvision import models, transforms

    prepare = transforms.Compose([transforms.Resize(32), transforms.ToTensor()])
    batch = prepare(Image.new("RGB", (48, 48), "teal")).unsqueeze(0)
    assert models.resnet18(weights=None).eval()(batch).shape == (1, 1000)


def transformers():
    """Its models need a framework beside it. Its tokenizers do not."""
    from transformers import AutoTokenizer, BertConfig

    BertConfig().save_pretrained("tiny")
    Path("tiny/vocab.txt").write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\nthe\ncat\n")
    assert AutoTokenizer.from_pretrained("tiny")("the cat")["input_ids"] == [2, 5, 6, 3]


def wandb():
    import wandb

    run = wandb.init(project="tiny", config={"depth": 3}, mode="offline")
    run.log({"loss": 0.5})
    run.finish()


def warp_lang():
    import warp as wp

    wp.init()

    @wp.kernel
    def measure(points: wp.array(dtype=wp.vec3), sizes: wp.array(dtype=float)):
        i = wp.tid()
        sizes[i] = wp.length(points[i])

    points, sizes = wp.array(noise(4, 3), dtype=wp.vec3), wp.zeros(4, dtype=float)
    wp.launch(measure, dim=4, inputs=[points, sizes])
    assert sizes.numpy().all()


def xgboost():
    """Its very first example needs scikit-learn beside it. This is the first of its own interface."""
    import xgboost

    rows, labels = two_classes()
    data = xgboost.DMatrix(rows, label=labels)
    assert len(xgboost.train({"objective": "binary:logistic"}, data, 3).predict(data)) == len(rows)


# Nothing reports its use or looks for updates.
os.environ.update(
    DO_NOT_TRACK="true",
    GRADIO_ANALYTICS_ENABLED="False",
    HF_DATASETS_OFFLINE="1",
    HF_HUB_OFFLINE="1",
    NO_ALBUMENTATIONS_UPDATE="1",
    WANDB_ERROR_REPORTING="false",
)
globals()[sys.argv[1].replace("-", "_")]()
os._exit(0)
