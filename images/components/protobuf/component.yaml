summary: The distribution's Protocol Buffers library and compiler
kind: step
order: 30
packages:
  default: [libprotobuf-dev, protobuf-compiler]
  rpm: [protobuf-compiler, protobuf-devel]
env: {INSTALLED_PROTOBUF: "yes"}
version: optional
labels_first: '.*[0-9]'
