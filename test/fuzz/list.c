#include "test/fuzz/fuzz.h"

#define TARGETS(X) \
    X(json)        \
    X(avro)        \
    X(avro_datum)  \
    X(spl_bin)     \
    X(spl_csv)     \
    X(spl_txt)     \
    X(csv)         \
    X(hive_text)   \
    X(line)        \
    X(block)       \
    X(number)      \
    X(type)        \
    X(handshake)   \
    X(expression)  \
    X(journal)     \
    X(reject)      \
    X(jks)         \
    X(config)      \
    X(thrift)      \
    X(hive_table)

#define DECLARE(name) extern const struct fuzz_target fuzz_##name;
#define LIST(name) &fuzz_##name,

TARGETS(DECLARE)

const struct fuzz_target *const fuzz_targets[] = { TARGETS(LIST) NULL };
