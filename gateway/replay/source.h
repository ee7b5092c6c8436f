/* Gives a round's rejects back to the engine as rows. Its options are the struct round. It reads on the loop, where
 * nothing else runs during a replay. */
#pragma once

#include "gateway/engine/source.h"

extern const struct source_type replay_source_type;
