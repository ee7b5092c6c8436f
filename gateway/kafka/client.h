/* One librdkafka handle for one topic, tied to the loop: its events arrive there, and whatever waits runs off it. */
#pragma once

#include <librdkafka/rdkafka.h>

#include "codec/base/error.h"
#include "gateway/core/blocking.h"
#include "gateway/kafka/options.h"

/* In milliseconds: how long one question to a broker may take, and how often a topic is looked at for changes. */
enum { KAFKA_REQUEST_TIMEOUT = 5000, KAFKA_WATCH_INTERVAL = 5000 };

/* On the last record of a marked wave in each partition. */
#define KAFKA_WAVE_HEADER "wavegate-wave"

/* Each callback gets `owner`. Only `free` is required, and only `farewell` and `free` follow kafka_client_close. */
struct kafka_handlers {
    void (*result)(void *owner, rd_kafka_event_t *event); /* borrows a delivery report or an offset commit's result */
    void (*broken)(void *owner, const struct error *err); /* only a new client can go on */
    void (*cut_off)(void *owner);                         /* no broker is connected; the library keeps trying */
    void (*readable)(void *owner);                        /* for a consumer with a group: see kafka_client_gather */
    blocking_fn *farewell;                                /* off the loop, as the last use of the handle */
    blocking_fn *free;                                    /* nothing uses the owner's memory any more */
    void (*statistics)(void *owner, const char *json);
    bool joins_group; /* so `result` gets the rebalances too, and the farewell must close the consumer */
};

/* Any thread may use these members. */
struct kafka_client {
    rd_kafka_t *handle;
    rd_kafka_topic_t *topic;
    rd_kafka_queue_t *events;
    char *subject;
    _Atomic bool closing; /* tells long work to give up */
};

struct kafka_client_options {
    rd_kafka_type_t type;
    rd_kafka_conf_t *conf; /* which is taken, also on failure */
    const struct kafka_options *kafka;
    const char *topic;
    const char *subject;
};

MUST_CHECK struct kafka_client *kafka_client_new(const struct kafka_client_options *options,
                                                 const struct kafka_handlers *handlers, void *owner, struct error *err);

/* Returns at once. The client ends off the loop, after the calls that are under way. */
void kafka_client_close(struct kafka_client *client);

/* Has a partition's messages join one queue, of which `readable` tells when it stops being empty. What the group has
 * to say goes with the events instead, so it is heard even while nothing is read. */
void kafka_client_gather(struct kafka_client *client, int32_t partition);

typedef bool kafka_work_fn(void *owner, struct error *err);
typedef void kafka_done_fn(void *owner, const struct error *failure);

/* Runs `work` off the loop, and then `done` on it unless the client was closed. `failure` is NULL after success. */
void kafka_client_call(struct kafka_client *client, kafka_work_fn *work, kafka_done_fn *done);

/* Makes that call every KAFKA_WATCH_INTERVAL from now on. A transient failure is only logged.
 */
void kafka_client_watch(struct kafka_client *client, kafka_work_fn *work, kafka_done_fn *done);

/* For trouble that may go on and on: at most one of these in ten seconds is a warning. */
void kafka_client_warn(struct kafka_client *client, const char *text);

/* Sets the transient error "cannot ACTION: cause" unless `code` is success. Returns whether it is. */
MUST_CHECK bool kafka_succeeded(rd_kafka_resp_err_t code, const char *action, struct error *err);
