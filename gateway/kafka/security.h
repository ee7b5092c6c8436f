/* The `tls` and `sasl` groups of a Kafka source or output, and what they tell librdkafka. */
#pragma once

#include <librdkafka/rdkafka.h>

#include "gateway/tls/options.h"

enum sasl_mechanism { SASL_NONE, SASL_PLAIN, SASL_SCRAM_SHA_256, SASL_SCRAM_SHA_512, SASL_OAUTHBEARER, SASL_GSSAPI };

struct kafka_sasl_options {
    enum sasl_mechanism mechanism;
    const char *user_name, *password;

    const char *token;
    const char *token_url, *client_id, *client_secret, *scope;
    struct tls_options token_tls;
    struct pair_list extensions;

    const char *keytab, *principal, *service_name;
};

struct kafka_security {
    struct tls_options tls;
    struct kafka_sasl_options sasl;
};

extern const struct option_spec kafka_security_specs[];

/* Also reads the certificates. */
MUST_CHECK bool kafka_security_check(struct kafka_security *security, const struct section *section, struct error *err);

/* Whether the groups, as they are set, decide this property. */
bool kafka_security_governs(const struct kafka_security *security, const char *property);

void kafka_security_apply(const struct kafka_security *security, rd_kafka_conf_t *conf);
