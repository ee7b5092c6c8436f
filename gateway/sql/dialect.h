/* What differs in the SQL of each database. A member that is NULL or false is something that it lacks. */
#pragma once

#include "codec/type.h"

enum sql_upsert { UPSERT_NONE, UPSERT_ON_CONFLICT, UPSERT_ON_DUPLICATE_KEY };

/* The columns of a dialect's `facts` about a table. */
enum sql_fact {
    FACT_TAKES_COPY, /* 1 if COPY does what INSERT would */
    FACT_SOLE_INDEX, /* its columns, between commas, if nothing but one unique index bears on an upsert */
    FACT_CAN_ROLL_BACK,
    FACT_MAX_ROW_SIZE,
};

struct sql_dialect {
    const char *name;        /* in which ODBC's name for the database starts */
    const char *quotes;      /* that open and close a name */
    size_t max_name_size;    /* bytes past which a name is silently cut; 0 if never */
    bool numbers_parameters; /* $1 rather than ? */
    bool has_one_qualifier;  /* a catalog and a schema are the same thing */
    bool has_one_writer;     /* at a time, in the whole database */
    bool has_nan, has_infinity, has_nul_in_text;
    bool buffers_results; /* whole, so that a large one is asked for in pages */

    const char *session[4];        /* statements that prepare every connection */
    const char *writer_session[3]; /* and those for an output */
    const char *transaction_start; /* follows the start of an output's transaction */
    const char *savepoint, *release_savepoint, *roll_back_to_savepoint;
    const char *insert;
    enum sql_upsert upsert;
    const char *first_rows_before, *first_rows_after; /* around the number, after an ORDER BY */
    const char *describing;                           /* follows a SELECT that is run only for its columns */
    /* A query of one row. Its parameters are the table's name in SQL or, with one qualifier, that and the bare name. */
    const char *facts;

    const char *types[TYPE_TUPLE + 1]; /* where one is missing, its values are kept as text */
    const char *text_type, *json_type;
    const char *key_text_type, *key_blob_type; /* where the others cannot be in a key */
    const char *bounded_text_type;             /* followed by the bound, if that is at most `max_text_bound` */
    uint32_t max_text_bound;
    const char *decimal_type; /* followed by precision and scale */
    const char *table_options;
};

extern const struct sql_dialect sql_postgres_dialect, sql_sqlite_dialect, sql_mysql_dialect;

/* By the name that an ODBC driver gives its database. Standard SQL if that is not known. */
const struct sql_dialect *sql_dialect_behind_odbc(const char *database_name);

/* Appends the type of a new column that holds the values exactly. */
void sql_declare_type(const struct sql_dialect *dialect, const struct type *type, bool is_key, struct buffer *out);
