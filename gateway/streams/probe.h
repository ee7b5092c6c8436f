/* For `check --connect`: inspects a link, and judges the operator's offer. */
#pragma once

#include "gateway/engine/probe.h"
#include "gateway/streams/options.h"

/* `schema` is the configured one, or NULL. */
void probe_link(const struct link_options *options, struct schema *schema, struct probe *probe);
