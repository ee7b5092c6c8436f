/* The text of the statements that change a table's rows. */
#pragma once

#include "gateway/sql/table_plan.h"

/* Sets `each_row` and `in_bulk` for the plan's columns. */
void sql_plan_changes(struct table_plan *plan, const struct sql_table_options *options, const struct sql_table *table);
