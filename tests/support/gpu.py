"""A stand-in GPU: a proxy grants the engine's device requests by mounting a made-up driver, and an
nvcc whose programs do the GPU's sum in the shell."""

import json
import tempfile
from pathlib import Path

from support.proxy import Answer
from support.stack import sh

DRIVER = """#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
int cuInit(unsigned f) { return INIT; }
int cuDeviceGetName(char *name, int size, int d) { return snprintf(name, size, "Stand-in") < 0; }
int cuDeviceGetAttribute(int *value, int which, int d) { *value = which == 75 ? ARCH / 10 : ARCH % 10; return 0; }
int cuDriverGetVersion(int *version) { *version = VERSION; return 0; }
int cuDevicePrimaryCtxRetain() { return RETAIN; }
int cuCtxSetCurrent() { return 0; }
int cuModuleGetFunction() { return 0; }
int cuMemAlloc_v2(void **memory, size_t size) { *memory = calloc(size, 1); return ALLOC; }
int cuMemGetInfo_v2(size_t *left, size_t *total) { *left = (size_t)FREE << 20, *total = 16UL << 30; return 0; }
int cuMemcpyHtoD_v2(void *to, void *from, size_t size) { return !memcpy(to, from, size); }
int cuMemcpyDtoH_v2(void *to, void *from, size_t size) { return !memcpy(to, from, size); }
int cuModuleLoadData(void *module, const char *ptx) {
    if (access("/opt/ptxas", X_OK) != 0) return 0;
    FILE *assembler = popen("cat >k.ptx && /opt/ptxas -arch=sm_90 k.ptx", "w");
    fputs(ptx, assembler);
    return pclose(assembler) ? 218 : 0;
}
int cuLaunchKernel(void *f, int x, int y, int z, int count, int j, int k, int s, void *q, void **given) {
    for (unsigned i = 0, nonce = *(unsigned *)given[1]; i < count; i++)
        (*(unsigned **)given[0])[i] = (nonce + i) * (nonce + i) % 65521 + WRONG;
    return 0;
}"""
# It takes the driver's memory for the host's, as that is.
MATHS = """#include <string.h>
static float get(const void *cells, int type, int i) {
    union { unsigned bits; float number; } wide = {(unsigned)((unsigned short *)cells)[i] << 16};
    return type == 0 ? ((float *)cells)[i] : type == 2 ? ((_Float16 *)cells)[i] : wide.number;
}
int cublasGetProperty(int which, int *value) { *value = 12; return 0; }
int cublasCreate_v2() { return 0; }
int cublasGemmEx(void *handle, int ta, int tb, int m, int n, int k, float *alpha, void *a, int type, int lda,
                 void *b, int tB, int ldb, float *beta, void *c, int tC, int ldc, int compute, int algorithm) {
    for (int i = 0; i < m * n; i++) {
        union { float number; unsigned short halves[2]; } sum = {type == WRONG_TYPE};
        for (int j = 0; j < k; j++) sum.number += get(a, type, j * lda + i % m) * get(b, type, i / m * ldb + j);
        if (type == 0) ((float *)c)[i] = sum.number;
        else if (type == 2) ((_Float16 *)c)[i] = sum.number;
        else ((unsigned short *)c)[i] = sum.halves[1];
    }
    return 0;
}
int ncclGetVersion(int *version) { *version = 22700; return 0; }
int ncclCommInitAll() { return 0; }
int ncclAllReduce(void *from, void *to, size_t count) { return WRONG_TYPE < 0 && !memcpy(to, from, count * 4); }"""
NVCC = """#!/bin/sh
[ "$1" != --help ] || exec echo "'sm_80' 'sm_86' 'sm_87' 'sm_90' 'sm_90a' 'sm_100' 'sm_101'"
[ "$1" != --version ] || exec echo "release RELEASE, V"
while [ "$1" != -o ]; do shift; done
cat >"$2" <<'PROGRAM'
#!/bin/sh
%s
PROGRAM
chmod +x "$2"
"""
HONEST = '[ $# = 1 ] || exit 0; s=0; for i in $(seq 0 255); do s=$((s + ($1 + i) * ($1 + i) % 65521)); done; printf "@fact\\tproof\\t$s\\n"'


def compile_library(source, **macros):
    with tempfile.NamedTemporaryFile() as file:
        defined = [f"-D{name}={value}" for name, value in macros.items()]
        sh("gcc", "-shared", "-fPIC", *defined, "-xc", "-", "-o", file.name, input=source)
        return Path(file.name).read_bytes()


def make_driver(
    folder, arch=90, version=13000, release=None, init=0, alloc=0, wrong=0, free=16000, retain=0
):
    """Writes libcuda.so.1. With a @release it is a link to a file of that number, as a real one is."""
    folder.mkdir(parents=True, exist_ok=True)
    for old in folder.glob("libcuda.so*"):
        old.unlink()
    macros = dict(INIT=init, ARCH=arch, VERSION=version, ALLOC=alloc, WRONG=wrong, FREE=free)
    library = compile_library(DRIVER, RETAIN=retain, **macros)
    (folder / f"libcuda.so.{release or 1}").write_bytes(library)
    if release:
        (folder / "libcuda.so.1").symlink_to(f"libcuda.so.{release}")
    return folder


def grant_gpu(proxy, folder, program=HONEST, init=0, nvcc="13.0", **driver):
    make_driver(folder, init=init, **driver)
    (folder / "nvcc").write_text((NVCC % program).replace("RELEASE", nvcc))
    (folder / "nvcc").chmod(0o755)

    def attach(request):
        body = json.loads(request.body)
        host = body["HostConfig"]
        request.variables, request.groups = body.get("Env", []), host.get("GroupAdd")
        request.asked = {
            key: host.pop(key) for key in ("DeviceRequests", "Devices", "Binds") if key in host
        }
        if request.asked:
            host["Binds"] = [f"{folder}/libcuda.so.1:/usr/local/nvidia/lib64/libcuda.so.1"]
            host["Binds"] += [f"{folder}/nvcc:/usr/local/nvidia/bin/nvcc"] * bool(program)
            request.body = json.dumps(body).encode()

    # Podman is never sent device requests, so the proxy passes for Docker before any engine.
    proxy.on("/_ping", Answer(headers={"Api-Version": "1.41"}))
    proxy.on("POST .*/containers/create", attach)
