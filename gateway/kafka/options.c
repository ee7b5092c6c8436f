#include "gateway/kafka/options.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>

#include "codec/base/ascii.h"

const struct option_spec kafka_option_specs[] = {
    { "brokers", OPTION_LIST, offsetof(struct kafka_options, brokers), .required = true,
      .help = "Brokers to ask first, as HOST:PORT: a list, or separated by commas." },
    { "format", OPTION_FORMAT, offsetof(struct kafka_options, format), .fallback = "json",
      .help = "The format of a message's value, which holds one row." },
    { NULL, OPTION_GROUP, offsetof(struct kafka_options, security), .group = kafka_security_specs },
    { "properties", OPTION_PAIRS, offsetof(struct kafka_options, properties), .secret = true, .names_file = true,
      .help = "librdkafka properties. Those that would break a promise are refused." },
    { 0 },
};

static const struct refusal {
    const char *names[6];
    const char *reason;
} refusals[] = {
    { { "bootstrap.servers", "metadata.broker.list", "test.mock.num.brokers" }, "use the option brokers" },
    { { "group.id" }, "use the source's option group" },
    { { "partition.assignment.strategy", "group.protocol" }, "sharing depends on how the group rebalances" },
    { { "auto.offset.reset" }, "a lost position must stop the job; the source's option start says where to begin" },
    { { "enable.auto.commit", "auto.commit.enable", "enable.auto.offset.store", "offset.store.method" },
      "an offset is committed only when every output has the rows before it" },
    { { "isolation.level" }, "rows of aborted transactions must not be read" },
    { { "transactional.id" }, "the gateway derives it, so that a restart fences the run before" },
    { { "enable.idempotence" }, "use the output's option delivery" },
    { { "acks", "request.required.acks" }, "a row counts as written only when all in-sync replicas have it" },
    { { "max.in.flight", "max.in.flight.requests.per.connection", "queuing.strategy" }, "rows must keep their order" },
    { { "partitioner" }, "keys are partitioned as the Java client does it" },
    { { "enable.partition.eof", "delivery.report.only.error", "consume.callback.max.messages", "enabled_events",
        "log.queue" },
      "the gateway depends on how the library reports to it" },
    { { "api.version.request", "topic.blacklist" }, "the gateway must see what the brokers offer" },
};

static const struct pair shared_defaults[] = {
    { "client.id", "wavegate" },
    { "socket.nagle.disable", "true" },
    { "socket.keepalive.enable", "true" },
    { "reconnect.backoff.max.ms", "2000" },
    { "log.connection.close", "false" }, /* brokers close idle connections as a matter of course */
    { 0 },
};

/* librdkafka also takes a topic's property with "topic." in front. */
static bool is_property(const char *name, const char *property)
{
    static const char prefix[] = "topic.";
    if (strcmp(name, property) == 0)
        return true;
    return has_prefix(name, prefix) && strcmp(name + strlen(prefix), property) == 0;
}

static const char *reason_to_refuse(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(refusals); i++)
        for (const char *const *refused = refusals[i].names; *refused; refused++)
            if (is_property(name, *refused))
                return refusals[i].reason;
    return NULL;
}

/* The library's own explanation is dropped, because it quotes the value. */
static rd_kafka_conf_res_t apply(rd_kafka_conf_t *conf, const struct pair *property)
{
    char explanation[256];
    return rd_kafka_conf_set(conf, property->name, property->value, explanation, sizeof explanation);
}

static void apply_defaults(rd_kafka_conf_t *conf, const struct pair *defaults)
{
    for (; defaults->name; defaults++)
        apply(conf, defaults);
}

static bool check_property(const struct kafka_options *options, const struct pair *property,
                           const struct section *section, struct error *err)
{
    const char *name = property->name;
    const char *key = arena_format(section_arena(section), "properties.%s", name);
    const char *reason = kafka_security_governs(&options->security, name) ? "the options tls and sasl decide it"
                                                                          : reason_to_refuse(name);
    if (reason)
        return section_error(section, key, err, "cannot be set: %s", reason);

    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_res_t result = apply(conf, property);
    rd_kafka_conf_destroy(conf);
    if (result == RD_KAFKA_CONF_OK)
        return true;
    return section_error(section, key, err, "librdkafka %s %s; see its CONFIGURATION.md", rd_kafka_version_str(),
                         result == RD_KAFKA_CONF_UNKNOWN ? "has no such property" : "does not accept this value");
}

bool kafka_check_topic_name(const char *name, const struct section *section, struct error *err)
{
    size_t size = strspn(name, NAME_CHARACTERS);
    if (size && size <= KAFKA_MAX_TOPIC_NAME && !name[size] && strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
        return true;
    return section_error(section, "topic", err, "expected 1 to %d letters, digits and \"._-\", found \"%s\"",
                         KAFKA_MAX_TOPIC_NAME, name);
}

bool kafka_options_check(struct kafka_options *options, const struct section *section, struct error *err)
{
    if (!options->brokers.count || !*options->brokers.items[0])
        return section_error(section, "brokers", err, "expected at least one HOST:PORT");
    for (size_t i = 0; i < options->brokers.count; i++)
        if (strchr(options->brokers.items[i], '@'))
            return section_error(section, "brokers", err, "expected HOST:PORT; credentials belong in sasl");
    for (size_t i = 0; i < options->properties.count; i++)
        if (!check_property(options, &options->properties.items[i], section, err))
            return false;
    return kafka_security_check(&options->security, section, err);
}

bool kafka_conf_check(const struct kafka_options *options, rd_kafka_type_t type, rd_kafka_conf_t *conf,
                      const struct section *section, struct error *err)
{
    static const struct pair offline[] = {
        { "bootstrap.servers", NULL },
        { "sasl.kerberos.min.time.before.relogin", "0" },
        { "sasl.oauthbearer.method", "default" },
        { 0 },
    };
    apply_defaults(conf, offline);
    rd_kafka_conf_set_log_cb(conf, NULL);
    char cause[512];
    rd_kafka_t *trial = options->properties.count ? rd_kafka_new(type, conf, cause, sizeof cause) : NULL;
    if (trial)
        rd_kafka_destroy_flags(trial, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
    else
        rd_kafka_conf_destroy(conf);
    return trial || !options->properties.count ||
           section_error(section, "properties", err, "they contradict each other or a default: %s", cause);
}

const char *kafka_options_property(const struct kafka_options *options, const char *name)
{
    for (size_t i = 0; i < options->properties.count; i++)
        if (is_property(options->properties.items[i].name, name))
            return options->properties.items[i].value;
    return NULL;
}

rd_kafka_conf_t *kafka_conf_new(const struct kafka_options *options, const struct pair *defaults)
{
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    apply_defaults(conf, shared_defaults);
    apply_defaults(conf, defaults);
    for (size_t i = 0; i < options->properties.count; i++)
        apply(conf, &options->properties.items[i]);
    kafka_security_apply(&options->security, conf);

    struct buffer brokers = { 0 };
    for (size_t i = 0; i < options->brokers.count; i++)
        buffer_printf(&brokers, "%s%s", i ? "," : "", options->brokers.items[i]);
    kafka_conf_set(conf, "bootstrap.servers", buffer_text(&brokers));
    buffer_free(&brokers);
    return conf;
}

void kafka_conf_set(rd_kafka_conf_t *conf, const char *name, const char *value)
{
    rd_kafka_conf_res_t result = apply(conf, &(struct pair){ name, value });
    assert(result == RD_KAFKA_CONF_OK);
}

void kafka_conf_set_number(rd_kafka_conf_t *conf, const char *name, int64_t value)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, value);
    kafka_conf_set(conf, name, text);
}

int64_t kafka_conf_number(const rd_kafka_conf_t *conf, const char *name)
{
    char text[24];
    size_t size = sizeof text;
    rd_kafka_conf_res_t result = rd_kafka_conf_get(conf, name, text, &size);
    assert(result == RD_KAFKA_CONF_OK);
    return strtoll(text, NULL, 10);
}
