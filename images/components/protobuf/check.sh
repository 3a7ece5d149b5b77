# shellcheck shell=sh
need_program protoc
want_version protobuf "$WANT" "$(protoc --version | cut -d' ' -f2)" "$(command -v protoc)"
echo 'syntax = "proto2"; message Probe { optional int32 number = 1; }' >probe.proto
try "protoc fails" "generating code fails" "reinstall protobuf" protoc --cpp_out=. probe.proto
links_and_runs protobuf -std=c++14 probe.pb.cc -lprotobuf -pthread <<'CODE'
#include "probe.pb.h"
int main() { Probe probe; probe.set_number(7); return probe.SerializeAsString().size() != 2; }
CODE
pass "$(protoc --version)"
