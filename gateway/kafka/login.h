/* One client's part in proving who it and the brokers are. librdkafka retries a refused login for ever, and its calls
 * merely time out meanwhile, so this also keeps the reason. */
#pragma once

#include "gateway/kafka/security.h"

/* Sets callbacks in `conf`, whose opaque must point to a pointer to the result. `security` must last until the login
 * is closed. */
struct kafka_login *kafka_login_new(const struct kafka_security *security, rd_kafka_conf_t *conf);

/* The end has two steps: one as the client is closed, and one when its handle is gone. */
void kafka_login_close(struct kafka_login *login);
void kafka_login_free(struct kafka_login *login);

/* For the event that asks for a token. */
void kafka_login_renew_token(struct kafka_login *login, rd_kafka_t *handle);

/* For an error event. Returns what to tell of it, which lasts until the next call. */
const char *kafka_login_note_error(struct kafka_login *login, rd_kafka_resp_err_t code, const char *text);

/* After a call to the brokers. A transient `failure` is replaced with the reason for it, if that is known; NULL is a
 * success, which shows that the login works. */
void kafka_login_explain(struct kafka_login *login, struct error *failure);
