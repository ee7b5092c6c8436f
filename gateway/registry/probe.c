#include "gateway/registry/probe.h"

#include "gateway/registry/client.h"

struct registry_probe {
    struct probe brokers;
    struct probe *whole;
    const struct registry_options *options;
    bool needs_subject;
    struct registry *registry;
};

static void on_answer(void *context, const struct registry_answer *answer)
{
    struct registry_probe *self = context;
    const char *earlier = self->brokers.finding.text, *subject = self->options->subject;
    if (answer->outcome == REGISTRY_FOUND)
        probe_passed(self->whole, "%s, subject %s is at schema %u", earlier, subject, answer->id);
    else if (answer->outcome == REGISTRY_UNUSABLE && !self->needs_subject)
        probe_passed(self->whole, "%s, the registry has no Avro schema under subject %s yet", earlier, subject);
    else
        probe_failed(self->whole, &answer->err);
    registry_free(self->registry);
    free(self);
}

static void on_brokers_tried(struct probe *brokers)
{
    struct registry_probe *self = CONTAINER_OF(brokers, struct registry_probe, brokers);
    if (brokers->has_passed) {
        self->registry = registry_new(self->options, on_answer, self);
        registry_find_latest(self->registry);
    } else {
        probe_failed(self->whole, &brokers->finding);
        free(self);
    }
}

struct probe *registry_probe_after(const struct registry_options *options, bool needs_subject, struct probe *probe)
{
    if (!options->url)
        return probe;
    struct registry_probe *self = NEW(struct registry_probe);
    *self = (struct registry_probe){ { probe->subject, .on_answer = on_brokers_tried }, probe, options, needs_subject };
    return &self->brokers;
}
