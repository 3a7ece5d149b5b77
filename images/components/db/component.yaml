summary: hiredis, LevelDB, LMDB and Snappy
kind: step
order: 31
packages:
  default: [libhiredis-dev, libleveldb-dev, liblmdb-dev, libsnappy-dev]
env: {INSTALLED_DB: "yes"}
