/* Tries a database for `wavegate check --connect`. */
#pragma once

#include "gateway/engine/probe.h"
#include "gateway/sql/connection.h"

struct sql_probe {
    struct probe *probe;
    const void *context;
    /* Adds statements that change nothing. */
    void (*ask)(struct sql_connection *connection, const void *context);
    /* Answers the probe. It also hears of a failure to connect. */
    void (*judge)(struct sql_connection *connection, const struct sql_fault *fault, const struct sql_probe *probe);
    struct sql_connection *connection;
};

/* Whether the database is a SQLite file that is missing from a folder that can be written to. */
bool sql_file_can_be_created(const struct sql_options *options);

/* `probe` is copied. */
void sql_probe(const struct sql_options *options, const struct sql_probe *probe);
