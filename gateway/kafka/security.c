#include "gateway/kafka/security.h"

#include <unistd.h>

#include "gateway/kafka/options.h"

#define AT(member) offsetof(struct kafka_sasl_options, member)

static const char *const mechanisms[] = {
    "none", "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "GSSAPI", NULL,
};

/* What librdkafka must have been built with for each. */
static const char *const features[] = { NULL,         "sasl_plain",       "sasl_scram",
                                        "sasl_scram", "sasl_oauthbearer", "sasl_gssapi" };

static const struct option_spec sasl_specs[] = {
    { "mechanism", OPTION_CHOICE, AT(mechanism), .fallback = "none", .choices = mechanisms,
      .help = "How to log in. GSSAPI is Kerberos." },
    { "user_name", OPTION_TEXT, AT(user_name), .help = "For PLAIN and SCRAM." },
    { "password", OPTION_TEXT, AT(password), .secret = true, .help = "For PLAIN and SCRAM." },
    { "token", OPTION_TEXT, AT(token), .secret = true, .help = "For OAUTHBEARER: a token that does not change." },
    { "token_url", OPTION_TEXT, AT(token_url),
      .help = "For OAUTHBEARER: the endpoint that grants tokens for client credentials." },
    { "client_id", OPTION_TEXT, AT(client_id), .help = "For `token_url`." },
    { "client_secret", OPTION_TEXT, AT(client_secret), .secret = true, .help = "For `token_url`." },
    { "scope", OPTION_TEXT, AT(scope), .help = "What to ask `token_url` for." },
    { "token_tls", OPTION_GROUP, AT(token_tls), .group = tls_option_specs, .shorthand = "enabled",
      .help = "For `token_url`, if the system's authorities are not enough." },
    { "extensions", OPTION_PAIRS, AT(extensions),
      .help = "For OAUTHBEARER: SASL extensions, such as `logicalCluster`." },
    { "keytab", OPTION_PATH, AT(keytab), .help = "For GSSAPI. It is read again whenever a ticket is renewed." },
    { "principal", OPTION_TEXT, AT(principal),
      .help = "Who to log in as. The default is the keytab's first principal." },
    { "service_name", OPTION_TEXT, AT(service_name), .fallback = "kafka", .help = "The brokers' name in Kerberos." },
    { 0 },
};

const struct option_spec kafka_security_specs[] = {
    TLS_OPTION(offsetof(struct kafka_security, tls), "Encrypts the connections, and verifies the brokers."),
    { "sasl", OPTION_GROUP, offsetof(struct kafka_security, sasl), .group = sasl_specs,
      .help = "Logs in to the brokers. PLAIN and OAUTHBEARER show the secret to the network, unless `tls` is on." },
    { 0 },
};

static bool takes_password(const struct kafka_sasl_options *sasl)
{
    return sasl->mechanism >= SASL_PLAIN && sasl->mechanism <= SASL_SCRAM_SHA_512;
}

static bool check_members(const struct kafka_sasl_options *sasl, const struct section *section, struct error *err)
{
    bool is_oauth = sasl->mechanism == SASL_OAUTHBEARER;
    bool asks_for_token = is_oauth && !sasl->token;
    bool is_kerberos = sasl->mechanism == SASL_GSSAPI;
    const struct {
        const char *key;
        bool applies, required;
    } members[] = {
        { "sasl.user_name", takes_password(sasl), true },
        { "sasl.password", takes_password(sasl), true },
        { "sasl.token", is_oauth },
        { "sasl.token_url", asks_for_token, true },
        { "sasl.client_id", asks_for_token, true },
        { "sasl.client_secret", asks_for_token, true },
        { "sasl.scope", asks_for_token },
        { "sasl.token_tls", asks_for_token },
        { "sasl.extensions", is_oauth },
        { "sasl.keytab", is_kerberos, true },
        { "sasl.principal", is_kerberos },
        { "sasl.service_name", is_kerberos },
    };
    const char *mechanism = is_oauth && sasl->token ? "OAUTHBEARER with a token" : mechanisms[sasl->mechanism];
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        bool is_set = section_has(section, members[i].key);
        if (is_set && !members[i].applies)
            return section_error(section, members[i].key, err, "has no use when sasl.mechanism is %s", mechanism);
        if (!is_set && members[i].applies && members[i].required)
            return section_error(section, members[i].key, err, "missing; the mechanism %s needs it", mechanism);
    }
    return true;
}

static bool check_feature(const char *feature, const char *key, const struct section *section, struct error *err)
{
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    char ignored[128];
    bool is_built_in =
        rd_kafka_conf_set(conf, "builtin.features", feature, ignored, sizeof ignored) == RD_KAFKA_CONF_OK;
    rd_kafka_conf_destroy(conf);
    return is_built_in || section_error(section, key, err,
                                        "the linked librdkafka %s was built without %s; docs/kafka-security.md says "
                                        "how to use another",
                                        rd_kafka_version_str(), feature);
}

static bool check_sasl(struct kafka_sasl_options *sasl, const struct section *section, struct error *err)
{
    if (!check_members(sasl, section, err) ||
        (sasl->mechanism && !check_feature(features[sasl->mechanism], "sasl.mechanism", section, err)))
        return false;
    const char *url = sasl->token_url;
    if (url && strstr(url, "https://") != url && strstr(url, "http://") != url)
        return section_error(section, "sasl.token_url", err, "expected a URL that starts with https:// or http://");
    if (sasl->keytab && access(sasl->keytab, R_OK) != 0)
        return error_errno(err, "cannot read %s", sasl->keytab) ||
               section_error(section, "sasl.keytab", err, "%s", err->text);
    return tls_options_load(&sasl->token_tls, section, "sasl.token_tls", err);
}

bool kafka_security_check(struct kafka_security *security, const struct section *section, struct error *err)
{
    return (!security->tls.enabled || check_feature("ssl", "tls", section, err)) &&
           tls_options_load(&security->tls, section, "tls", err) && check_sasl(&security->sasl, section, err);
}

static bool starts_with_any(const char *text, const char *const *prefixes)
{
    while (*prefixes && !has_prefix(text, *prefixes))
        prefixes++;
    return *prefixes != NULL;
}

bool kafka_security_governs(const struct kafka_security *security, const char *property)
{
    static const char *const of_tls[] = { "security.", "enable.ssl.",   "ssl.ca.", "ssl.cert",
                                          "ssl.key",   "ssl.endpoint.", NULL };
    static const char *const of_sasl[] = { "security.", "enable.sasl.", "sasl.", NULL };
    return (security->tls.enabled && starts_with_any(property, of_tls)) ||
           (security->sasl.mechanism && starts_with_any(property, of_sasl));
}

static void set_if_given(rd_kafka_conf_t *conf, const char *name, const char *value)
{
    if (value)
        kafka_conf_set(conf, name, value);
}

static void apply_tls(const struct tls_options *tls, rd_kafka_conf_t *conf)
{
    set_if_given(conf, "ssl.ca.pem", tls->material.trusted);
    set_if_given(conf, "ssl.certificate.pem", tls->material.certificate);
    set_if_given(conf, "ssl.key.pem", tls->material.key);
    /* The library knows only the broker's own name. login.c checks for another. */
    kafka_conf_set(conf, "ssl.endpoint.identification.algorithm", tls->server_name ? "none" : "https");
}

static void apply_sasl(const struct kafka_sasl_options *sasl, rd_kafka_conf_t *conf)
{
    kafka_conf_set(conf, "sasl.mechanism", mechanisms[sasl->mechanism]);
    set_if_given(conf, "sasl.username", sasl->user_name);
    set_if_given(conf, "sasl.password", sasl->password);
    if (sasl->mechanism == SASL_GSSAPI) {
        kafka_conf_set(conf, "sasl.kerberos.service.name", sasl->service_name);
        kafka_conf_set(conf, "sasl.kerberos.min.time.before.relogin", "0"); /* or it would run kinit in a shell */
    }
}

void kafka_security_apply(const struct kafka_security *security, rd_kafka_conf_t *conf)
{
    if (security->tls.enabled)
        apply_tls(&security->tls, conf);
    if (security->sasl.mechanism) {
        apply_sasl(&security->sasl, conf);
        kafka_conf_set(conf, "security.protocol", security->tls.enabled ? "sasl_ssl" : "sasl_plaintext");
    } else if (security->tls.enabled) {
        kafka_conf_set(conf, "security.protocol", "ssl");
    }
}
