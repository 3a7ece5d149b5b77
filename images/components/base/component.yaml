summary: The distribution's compiler and the tools that every build needs
kind: step
order: 10
always: true
internal: true
packages:
  default: [build-essential, ca-certificates, curl, git, pkg-config, sudo, unzip, xz-utils, zlib1g-dev]
  # Some images have curl-minimal, which conflicts with curl.
  rpm: [/usr/bin/curl, ca-certificates, diffutils, findutils, gcc, gcc-c++, git-core, make, patch, pkgconf-pkg-config, shadow-utils, sudo, tar, unzip, which, xz, zlib-devel]
instead: {slim: base-slim}
