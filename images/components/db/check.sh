# shellcheck shell=sh
links_and_runs "the database libraries" -lhiredis -lleveldb -llmdb -lsnappy <<'CODE'
#include <hiredis/hiredis.h>
#include <leveldb/c.h>
#include <lmdb.h>
#include <snappy-c.h>
int main() { return !(redisReaderCreate() && leveldb_major_version() && mdb_version(0, 0, 0) && snappy_max_compressed_length(1)); }
CODE
pass "hiredis, LevelDB, LMDB and Snappy link and run"
