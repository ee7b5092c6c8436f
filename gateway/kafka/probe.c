#include "gateway/kafka/probe.h"

#include "gateway/kafka/topic.h"

struct kafka_probe {
    struct probe *probe;
    struct text_list topics;
    struct kafka_client *client;
    struct buffer finding;
};

static bool look_up(struct kafka_probe *self, const char *name, struct error *err)
{
    struct kafka_client view = { self->client->handle, rd_kafka_topic_new(self->client->handle, name, NULL) };
    struct kafka_topic topic = { 0 };
    bool found = kafka_topic_require(&view, &topic, err);
    rd_kafka_topic_destroy(view.topic);
    buffer_printf(&self->finding, "%stopic %s has %d partition%s", self->finding.size ? ", " : "", name,
                  topic.partition_count, topic.partition_count == 1 ? "" : "s");
    return found;
}

static bool look_up_all(void *context, struct error *err)
{
    struct kafka_probe *self = context;
    for (size_t i = 0; i < self->topics.count; i++)
        if (!look_up(self, self->topics.items[i], err))
            return false;
    return true;
}

static void on_looked_up(void *context, const struct error *failure)
{
    struct kafka_probe *self = context;
    kafka_client_close(self->client);
    if (failure)
        probe_failed(self->probe, failure);
    else
        probe_passed(self->probe, "%s", buffer_text(&self->finding));
}

static void free_probe(void *context)
{
    struct kafka_probe *self = context;
    buffer_free(&self->finding);
    free(self);
}

void kafka_probe(const struct kafka_options *options, struct text_list topics, struct probe *probe)
{
    static const struct kafka_handlers handlers = { .free = free_probe };
    rd_kafka_conf_t *conf = kafka_conf_new(options, (struct pair[]){ { 0 } });
    kafka_conf_set(conf, "allow.auto.create.topics", "false");

    struct kafka_probe *self = NEW(struct kafka_probe);
    *self = (struct kafka_probe){ probe, topics };
    struct error err;
    struct kafka_client_options client = { RD_KAFKA_CONSUMER, conf, options, topics.items[0], probe->subject };
    self->client = kafka_client_new(&client, &handlers, self, &err);
    if (self->client) {
        kafka_client_call(self->client, look_up_all, on_looked_up);
        return;
    }
    free_probe(self);
    probe_failed(probe, &err);
}
