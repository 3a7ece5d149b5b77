summary: The distribution's Protocol Buffers library and compiler
kind: step
order: 30
packages:
  default: [libprotobuf-dev, protobuf-compiler]
env: {INSTALLED_PROTOBUF: "yes"}
