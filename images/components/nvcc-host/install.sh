# shellcheck shell=bash
# The variables that name nvcc's compiler came only with CUDA 11.5, and its profile can name no
# clang, so a script stands before it. A compiler that the caller names still wins.
nvcc=$(readlink -f /usr/local/cuda/bin/nvcc)
[ -e "$nvcc.real" ] || mv "$nvcc" "$nvcc.real"
cat >"$nvcc" <<WRAPPER
#!/bin/sh
# For ccache, which knows a compiler by its file: $(cat "$nvcc.real" "$HOST_COMPILER" | sha256sum)
case " \$* \${NVCC_PREPEND_FLAGS:-}" in
*" -ccbin"* | *" --compiler-bindir"*) exec $nvcc.real ${NVCC_FLAG:-} "\$@" ;;
esac
exec $nvcc.real ${NVCC_FLAG:-} -ccbin "\${NVCC_CCBIN:-$HOST_COMPILER}" "\$@"
WRAPPER
chmod +x "$nvcc"
