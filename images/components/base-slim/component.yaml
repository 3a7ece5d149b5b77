summary: What `base` is in a runtime or base image that has nothing to build with
kind: step
order: 10
internal: true
packages:
  default: [ca-certificates, curl, sudo]
  rpm: [/usr/bin/curl, ca-certificates, diffutils, findutils, shadow-utils, sudo]
