/* Stand-ins for a Streams TCPSink and a TCPSource, on the loop: one sends trades, and the other expects them back. */
#pragma once

#include "gateway/demo/trades.h"

struct round_trip;

/* Called whenever rows have come back, and when the trip fails. */
typedef void round_trip_fn(struct round_trip *trip, void *context);

struct stand_in {
    int port; /* on 127.0.0.1 */
    struct evconnlistener *listener;
    struct bufferevent *connection;
};

/* The owner only reads it. */
struct round_trip {
    struct stand_in sender, receiver;
    struct trades sent, returned;
    bool failed;
    struct error failure;
    int64_t start_time; /* when the sender was connected to */
    int64_t end_time;   /* when rows last came back */
    struct timer *stall;
    round_trip_fn *changed;
    void *context;
};

/* Both stand-ins listen from now on. */
MUST_CHECK struct round_trip *round_trip_new(int64_t rows, round_trip_fn *changed, void *context, struct error *err);

/* Accepts NULL. */
void round_trip_free(struct round_trip *trip);
