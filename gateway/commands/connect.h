/* `wavegate check --connect`. */
#pragma once

#include "gateway/config/config.h"

/* Probes every source and output at once, and prints what each found. Returns the exit status. */
int try_endpoints(const struct config *config);
