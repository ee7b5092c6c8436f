/* An output's row in the table wavegate_positions, which lies beside its own table: its checkpoint, and the token of
 * the only writer that may change it. Each function adds statements to a run. */
#pragma once

#include "gateway/sql/table.h"

struct sql_position {
    const struct sql_table_options *options;
    char *key;
    uint64_t writer; /* random, and the same for as long as the output runs */
    unsigned attempt;
};

/* The last result has the token and the checkpoint, if there is a row. */
void sql_position_look(struct sql_connection *connection, const struct sql_position *position);
enum { POSITION_TOKEN, POSITION_CHECKPOINT };

bool sql_position_is_own(const struct sql_position *position, const char *token);

void sql_position_create_table(struct sql_connection *connection, const struct sql_position *position);

/* Fences every earlier writer and every earlier attempt, waiting for a commit that is under way. Then it looks. */
void sql_position_claim(struct sql_connection *connection, struct sql_position *position, bool has_row);

/* It changes no row if this attempt has been fenced. */
void sql_position_store(struct sql_connection *connection, const struct sql_position *position, const char *checkpoint);
