"""A stand-in GPU: a proxy grants the engine's device requests by mounting a made-up driver, and an
nvcc whose programs do the GPU's sum in the shell."""

import json

from support.proxy import Answer
from support.stack import sh

DRIVER = """#include <stdio.h>
#include <stdlib.h>
#include <string.h>
int cuInit(unsigned f) { return INIT; }
int cuDeviceGetName(char *name, int size, int d) { return snprintf(name, size, "Stand-in") < 0; }
int cuDeviceGetAttribute(int *value, int which, int d) { *value = which == 75 ? ARCH / 10 : ARCH % 10; return 0; }
int cuDriverGetVersion(int *version) { *version = VERSION; return 0; }
int cuDevicePrimaryCtxRetain() { return 0; }
int cuCtxSetCurrent() { return 0; }
int cuModuleGetFunction() { return 0; }
int cuMemAlloc_v2(void **memory, size_t size) { *memory = calloc(size, 1); return ALLOC; }
int cuMemcpyDtoH_v2(void *to, void *from, size_t size) { return !memcpy(to, from, size); }
int cuModuleLoadData(void *module, const char *ptx) {
    FILE *assembler = popen("cat >k.ptx && /opt/ptxas -arch=sm_90 k.ptx", "w");
    fputs(ptx, assembler);
    return pclose(assembler) ? 218 : 0;
}
int cuLaunchKernel(void *f, int x, int y, int z, int count, int j, int k, int s, void *q, void **given) {
    for (unsigned i = 0, nonce = *(unsigned *)given[1]; i < count; i++)
        (*(unsigned **)given[0])[i] = (nonce + i) * (nonce + i) % 65521;
    return 0;
}"""
NVCC = """#!/bin/sh
[ "$1" != --help ] || exec echo "'sm_80' 'sm_86' 'sm_87' 'sm_90' 'sm_90a' 'sm_100' 'sm_101'"
while [ "$1" != -o ]; do shift; done
cat >"$2" <<'PROGRAM'
#!/bin/sh
%s
PROGRAM
chmod +x "$2"
"""
HONEST = '[ $# = 1 ] || exit 0; s=0; for i in $(seq 0 255); do s=$((s + ($1 + i) * ($1 + i) % 65521)); done; printf "@fact\\tproof\\t$s\\n"'


def grant_gpu(proxy, folder, program=HONEST, init=0, arch=90, version=13000, alloc=0):
    sh(
        "gcc",
        "-shared",
        "-fPIC",
        *f"-DINIT={init} -DARCH={arch} -DVERSION={version} -DALLOC={alloc}".split(),
        "-xc",
        "-",
        "-o",
        folder / "libcuda.so.1",
        input=DRIVER,
    )
    (folder / "nvcc").write_text(NVCC % program)
    (folder / "nvcc").chmod(0o755)

    def attach(request):
        body = json.loads(request.body)
        host = body["HostConfig"]
        request.variables = body.get("Env", [])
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
