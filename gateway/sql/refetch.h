/* The failed_id processor: the source of a replay that fetches each rejected row from the database by its id. */
#pragma once

#include "gateway/engine/source.h"

extern const struct source_type sql_refetch_type;
