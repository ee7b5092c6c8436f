/* Carries Thrift calls to a HiveServer2: over TCP, bare or in SASL's frames, or over HTTP. The first two calls are made
 * on the loop, and the others on a blocking_call. */
#pragma once

#include "codec/thrift/thrift.h"
#include "gateway/hive/options.h"

/* Does no I/O. The options outlive the transport. */
struct hive_transport *hive_transport_new(const struct hive_options *options);
void hive_transport_free(struct hive_transport *transport); /* once it has hung up */

/* Connects and logs in if need be. The reply lasts until the next call. */
MUST_CHECK bool hive_transport_call(struct hive_transport *transport, struct bytes call, struct thrift_message *reply,
                                    struct error *err);
void hive_transport_hang_up(struct hive_transport *transport);
