"""explain, resolve and render, on PyTorch's names and NVIDIA's tags."""

import csv
import json
import re
import shutil

import pytest
import yaml

from support.cases import repeats
from support.proxy import Answer
from support.stack import ROOT, SHARED_DATA

shared = pytest.mark.skipif(
    not SHARED_DATA.exists(), reason="needs the published name and tag lists"
)
BIONIC = "pytorch-linux-bionic-cuda11.2-cudnn8-py3.8-gcc9"


def serve(ws, front, repo, tags, env=()):
    """Lists these tags, and answers for each with one real image."""
    real = repo()
    real.image("any", env=env)
    front.on("GET .*/tags/list", Answer(body={"tags": list(tags)}))
    front.on(
        "/manifests/(?!sha256)",
        lambda r: setattr(r, "path", re.sub("[^/]*$", "any", r.path, count=1)),
    )
    place = f"{front.host}/{real.path}"
    ws.set(bases={"cuda": place, "ubuntu": place, "debian": place, "micromamba": f"{place}:any"})


def tag_of(answer):
    return answer["base"]["ref"].rsplit(":", 1)[1]


def test_explain_reads_every_field(ws):
    answer = ws.json("explain", BIONIC)
    fields = [answer[key] for key in "os os_version arch cuda cudnn rocm python gcc clang".split()]
    assert fields == ["ubuntu", "18.04", "x86_64", "11.2", "8", None, "3.8", "9", None]
    assert answer["problems"] == []


def test_an_entrys_fields_replace_what_the_name_says(ws, front, repo, tmp_path):
    serve(ws, front, repo, ["12.4.1-devel-ubuntu22.04", "22.04"])
    cuda = {"name": "c-linux-jammy-cuda12.4-py3.9-gcc9", "gcc": "12", "nvcc_host": "gcc11"}
    cuda |= {"cudnn": "9", "python": "3.12", "path": ["/opt/ours/bin"]}
    rocm = {"name": "r-linux-jammy-rocm5.7-clang14", "rocm": "6.1", "clang": "15"}
    ws.set(images=[{**cuda, "arch_list": "8.0;9.0+PTX"}, rocm])
    answer = ws.json("explain", rocm["name"])
    assert (answer["rocm"], answer["clang"]) == ("6.1", "15")
    answer = ws.json("render", cuda["name"], "-o", tmp_path / "context")
    assert (answer["cudnn"], answer["gcc"], answer["python"]) == ("9", "12", "3.12")
    dockerfile = (tmp_path / "context/Dockerfile").read_text()
    assert 'TORCH_CUDA_ARCH_LIST="8.0;9.0+PTX"' in dockerfile
    assert re.search("CUDAHOSTCXX=.*gcc-11", dockerfile)
    assert re.search(r'\bPATH="?/opt/ours/bin:', dockerfile)


def test_an_entry_is_for_the_machines_that_it_names_and_may_allow_what_does_not_suit(ws):
    name = "t-linux-jammy-cuda11.8"
    fleet = [{"name": "t4", "arch": "sm_75"}, {"name": "b200", "arch": "sm_100"}]

    def problems(status, **fields):
        ws.set(fleet=fleet, images=[{"name": name, **fields}])
        found = ws.json("explain", name, status=status)["problems"]
        return {(problem["rule"], problem["severity"]) for problem in found}

    assert problems(2) == {("gpu-arch", "error")}
    assert problems(0, allow=["gpu-arch"]) == {("gpu-arch", "warning")}
    assert problems(0, fleet=["t4"]) == set()


def test_a_matrix_leaves_out_the_points_that_are_excluded(ws):
    axes = {"os": ["jammy", "noble"], "py": ["3.11", "3.12"]}
    ws.set(
        images=[
            {
                "name": "t-linux-{os}-py{py}",
                "matrix": axes,
                "exclude": [{"os": "noble", "py": "3.11"}],
            }
        ]
    )
    assert set(ws.by_name("name", "list")) == {
        "t-linux-jammy-py3.11",
        "t-linux-jammy-py3.12",
        "t-linux-noble-py3.12",
    }


@shared
@pytest.mark.thorough
def test_each_pytorch_name_is_read_or_refused_with_its_token(ws):
    for name in (SHARED_DATA / "pytorch-names.txt").read_text().split():
        process = ws.start("explain", "--json", name)
        answer = json.loads(process.communicate()[0])
        errors = [p for p in answer["problems"] if p["severity"] == "error"]
        assert process.returncode == (2 if errors else 0), name
        unknown = [
            re.match("unknown token '(.*?)'. Declare", p["message"])[1]
            for p in errors
            if p["rule"] == "unknown-token"
        ]
        assert {p["rule"] for p in errors} <= {"unknown-token", "gcc-too-new", "clang-too-new"}, (
            name
        )
        for field, token in dict(
            cuda="cuda", cudnn="cudnn", rocm="rocm", python="py", gcc="gcc", clang="clang"
        ).items():
            written = re.search(rf"-{token}-?([0-9][0-9.t]*)", name)
            version = written and written[1] + ".0" * (field == "cuda" and "." not in written[1])
            assert answer[field] == version, name
        known = "linux|aarch64|riscv64|android|ndk|r19c|r21e|(cuda|cudnn|rocm|py|gcc|clang)[0-9.t]+"
        strange = [t for t in name.split("-")[3:] if not re.fullmatch(known, t)]
        assert "-".join(unknown) == "-".join(strange), name


@shared
def test_the_2021_example_matches_what_pytorch_built(ws, front, repo, tmp_path):
    ws.catalog = yaml.safe_load((ROOT / "images/examples/pytorch-2021.yaml").read_text())
    serve(ws, front, repo, (SHARED_DATA / "nvidia-tags-2021.txt").read_text().split())
    with (SHARED_DATA / "pytorch-images-2021.tsv").open() as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    assert set(ws.by_name("name", "list")) == {row["name"] for row in rows} and len(rows) == 26
    extras = dict(
        DB="db",
        KATEX="katex",
        PROTOBUF="protobuf",
        VISION="vision",
        LLVMDEV="llvmdev",
        ANDROID="android-ndk",
        ANDROID_NDK_VERSION="android-ndk",
        CMAKE_VERSION="cmake",
        GRADLE_VERSION="gradle",
        NINJA_VERSION="ninja",
        SWIFTSHADER="vulkan",
        VULKAN_SDK_VERSION="vulkan",
    )
    for row in rows:
        answer = ws.json("render", row["name"], "-o", tmp_path / row["name"])
        assert tag_of(answer) == row["base_image"].split(":")[1]
        for field in "os os_version cuda cudnn rocm python gcc clang".split():
            assert (answer[field] or "-") == row[field], row["name"]
        wanted = dict(extra.split("=") for extra in row["extras"].split(";") if extra != "-")
        assert set(answer["components"]) & set(extras.values()) == {
            extras[extra] for extra in wanted
        }
        for extra, value in wanted.items():
            assert (
                f'part.sh", "{extras[extra]}"'
                in (text := (tmp_path / row["name"] / "Dockerfile").read_text())
                or f'step.sh", "{extras[extra]}"' in text
            )
            # conda-forge has no Vulkan that old, and LunarG's download has no published checksum.
            assert (
                value == "yes"
                or extra == "VULKAN_SDK_VERSION"
                or answer["versions"][extras[extra]] == value
            )


@shared
def test_todays_tags_give_the_newest_patch_and_refuse_what_was_deleted(ws, front, repo):
    serve(
        ws,
        front,
        repo,
        (SHARED_DATA / "nvidia-tags-2026.txt").read_text().split(),
        ["NV_CUDNN_VERSION=9.8.0.87-1"],
    )
    assert tag_of(ws.json("resolve", BIONIC)) == "11.2.2-cudnn8-devel-ubuntu18.04"
    error = ws.json("resolve", "pytorch-linux-bionic-cuda10.2-cudnn7-py3.9-gcc7", status=2)["error"]
    assert (
        "no devel tag for CUDA 10.2" in error
        and "11.0.3-devel-ubuntu18.04" in error
        and "with: [cuda]" in error
    )
    ws.catalog["images"] = yaml.load((ROOT / "images/catalog.yaml").read_text(), yaml.BaseLoader)[
        "images"
    ]
    ws.set()
    assert set(ws.by_name("action", "plan").values()) == {"build"}


TAGS = [
    "11.1-cudnn8-devel-ubuntu20.04",
    "11.1.1-cudnn8-devel-ubuntu20.04",
    "11.0-devel-ubuntu20.04-rc",
    "12.3.1-cudnn8-devel-ubuntu20.04",
    "12.3.2-devel-ubuntu20.04",
    "12.4.0-devel-ubuntu20.04",
    "12.4.1-cudnn-devel-ubuntu20.04",
    "12.5.1-cudnn-devel-ubuntu20.04",
    "12.6.0-runtime-ubuntu20.04",
    "12.6.0-devel-ubuntu22.04",
]


@pytest.mark.parametrize(
    "tokens, tag, cudnn_from",
    [
        ("cuda11.1-cudnn8", "11.1.1-cudnn8", "base"),
        ("cuda12.3-cudnn9", "12.3.2", "component"),
        ("cuda12.4-cudnn9.2", "12.4.0", "component"),
        ("cuda12.4", "12.4.0", None),
        *repeats(
            ("cuda12.3-cudnn8", "12.3.1-cudnn8", "base"),
            ("cuda12.4-cudnn9", "12.4.1-cudnn", "base"),
            ("cuda12.4-cudnn9.1.0.70", "12.4.1-cudnn", "base"),
            ("cuda12.4-cudnn8", "12.4.0", "component"),
            ("cuda12.4.0-cudnn9", "12.4.0", "component"),
            ("cuda12.5", "12.5.1-cudnn", None),
        ),
    ],
)
def test_the_base_follows_the_rule(ws, front, repo, tokens, tag, cudnn_from):
    serve(ws, front, repo, TAGS, ["NV_CUDNN_VERSION=9.1.0.70-1"])
    answer = ws.json("resolve", f"x-linux-focal-{tokens}")
    assert (tag_of(answer), answer.get("cudnn_from")) == (f"{tag}-devel-ubuntu20.04", cudnn_from)


@pytest.mark.parametrize(
    "tokens", ["cuda11.0", *repeats("cuda12.6", "cuda12.5-cudnn8", "cuda12.4.2")]
)
def test_no_suitable_tag_is_a_refusal(ws, front, repo, tokens):
    serve(ws, front, repo, TAGS, ["NV_CUDNN_VERSION=9.1.0.70-1"])
    assert (
        "The nearest that exist" in ws.json("resolve", f"x-linux-focal-{tokens}", status=2)["error"]
    )


@pytest.mark.parametrize("status", [429, *repeats(401, 503)])
def test_a_registry_in_trouble_is_not_a_missing_tag(ws, front, repo, status):
    front.on("HEAD .*/manifests/", Answer(status, headers={"ratelimit-remaining": "0;w=21600"}))
    serve(ws, front, repo, TAGS)
    error = ws.json("resolve", "x-linux-focal-cuda12.4", status=3)["error"]
    assert str(status) in error and ("quota is spent" in error) == (status == 429)


def test_a_base_that_the_fleet_may_not_start_is_refused_before_building(ws, front, repo):
    serve(ws, front, repo, TAGS, ["NVIDIA_REQUIRE_CUDA=cuda>=99.0"])
    ws.set(fleet=[{"name": "train", "arch": "sm_90", "driver": "550.54.15"}])
    assert (
        "'train' (driver 550.54.15) does not meet cuda>=99.0"
        in ws.one("plan", "x-linux-focal-cuda12.4", status=2)["reason"]
    )


def test_keys_follow_only_what_an_image_uses(ws, front, repo, tmp_path):
    serve(ws, front, repo, TAGS)
    ws.set(
        images=["a-linux-focal-py3.9", "a-linux-focal-gcc9-db", "a-linux-focal-cuda12.4-py3.9-gcc9"]
    )
    shutil.copytree(ROOT / "images/components", ws.path / "images/components")
    before = ws.by_name("key", "plan")
    assert all(re.fullmatch("[0-9a-f]{16}", key) for key in before.values())

    def changed_by(path, addition):
        file = ws.path / path
        original = file.read_bytes() if file.exists() else b""
        ws.write(path, addition(original))
        after = ws.by_name("key", "plan")
        ws.write(path, original)
        return {name for name in before if before[name] != after[name]}

    assert changed_by("images/components/python/install.sh", lambda t: t + b"true\n") == {
        n for n in before if "py3" in n
    }
    assert changed_by(
        "images/components/db/component.yaml", lambda t: t.replace(b"libsnappy", b"libzstd")
    ) == {"a-linux-focal-gcc9-db"}
    for path in [
        "images/catalog.yaml",
        "README.md",
        "images/components/db/component.yaml",
        "images/components/gcc/check.sh",
    ]:
        assert not changed_by(path, lambda t: t + b"# a comment\n")
    assert not changed_by(
        "images/components/gcc/install.sh", lambda t: b"\xef\xbb\xbf" + t.replace(b"\n", b"\r\n")
    )
    ws.commit()
    ws.git("clone", "-q", ".", tmp_path / "clone")
    assert ws.by_name("key", "-C", tmp_path / "clone", "plan") == before
    ws.set(
        bases={
            k: v.replace(front.host, front.host.replace("127.0.0.1", "localhost"))
            for k, v in ws.catalog["bases"].items()
        },
        build={"ca_file": "/etc/ssl/certs/ca-certificates.crt"},
        gpu="off",
    )
    assert ws.by_name("key", "plan") == before
