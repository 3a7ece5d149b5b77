summary: GCC on an RPM system, which is its own or a gcc-toolset
kind: step
order: 40
internal: true
prefix: /opt/gcc-{major}
packaged:
  el8: [8.5, 9.2, 10.3, 11.2, 12.2, 13.3, 14.2]
  el9: [11.5, 12.2, 13.3, 14.2]
  el10: [14.3]
env: {CC: "{prefix}/bin/gcc", CXX: "{prefix}/bin/g++"}
paths: {PATH: ["{prefix}/bin"]}
