/* The search for a fetch.max.bytes that suits a topic. The library unpacks each fetch whole and adds some 300 bytes to
 * each record, so a size that keeps a distant broker busy can take a thousand times as much memory. A consumer
 * therefore begins small, and is replaced when the library's statistics show how far its fetches swell. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { KAFKA_LARGEST_FETCH = 512 << 10 };

struct kafka_traffic {
    int64_t received, unpacked; /* bytes */
};

/* A zeroed one has learned nothing. */
struct kafka_fetch_size {
    int64_t chosen;
    struct kafka_traffic reported; /* by the present consumer */
    struct kafka_traffic evidence;
    int reports; /* before any size was chosen */
};

/* For a new consumer: its fetch.max.bytes, and its statistics.interval.ms. */
int64_t kafka_fetch_size_begin(struct kafka_fetch_size *size, int64_t *interval);

/* Takes the consumer's statistics. Returns whether another size is worth a new consumer. */
bool kafka_fetch_size_learn(struct kafka_fetch_size *size, const char *statistics);
