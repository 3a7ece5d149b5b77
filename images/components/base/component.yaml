summary: The distribution's compiler and the tools that every build needs
kind: step
order: 10
always: true
internal: true
packages:
  default: [build-essential, ca-certificates, curl, git, pkg-config, sudo, unzip, xz-utils, zlib1g-dev]
