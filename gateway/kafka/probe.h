/* For `wavegate check --connect`: logs in, and looks some topics up. */
#pragma once

#include "gateway/engine/probe.h"
#include "gateway/kafka/options.h"

void kafka_probe(const struct kafka_options *options, struct text_list topics, struct probe *probe);
