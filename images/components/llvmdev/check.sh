# shellcheck shell=sh
config=/opt/llvm/bin/llvm-config
need_program $config
want_version LLVM "$WANT" "$($config --version)" $config
# shellcheck disable=SC2046 # These are several flags.
links_and_runs LLVM -I/opt/llvm/include -L/opt/llvm/lib -Wl,-rpath,/opt/llvm/lib $($config --libs core) <<'CODE'
#include <llvm-c/Core.h>
int main() { return !LLVMModuleCreateWithName("probe"); }
CODE
pass "LLVM $($config --version)"
