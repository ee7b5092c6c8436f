/* The registry's part of a Kafka endpoint's probe. */
#pragma once

#include "gateway/engine/probe.h"
#include "gateway/registry/options.h"

/* The probe for the brokers to answer, after which the registry is tried and `probe` has both findings. Without a
 * registry that is `probe` itself. */
struct probe *registry_probe_after(const struct registry_options *options, bool needs_subject, struct probe *probe);
