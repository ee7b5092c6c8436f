/* The failed_id processor: the source of a replay that fetches each rejected row from the database by its id. */
#pragma once

#include "gateway/engine/source.h"

const struct source_type *sql_refetch_type(void);
