/* A source's query: its options, and the statements that are made from it. */
#pragma once

#include <jansson.h>

#include "gateway/sql/connection.h"

enum sql_processor { PROCESSOR_DEFAULT, PROCESSOR_FAILED_ID };

struct sql_query_options {
    struct sql_options sql;
    const char *query;
    struct text_list id_field;
    const char *identity;
    int64_t fetch_size, internal_queue_size;
    int64_t poll_interval, poll_lag; /* 0 is off */
    enum sql_processor processor;
    const char *failed_id_query;
    bool include_content;
    const char *content_field, *input_directory, *output_directory;
    int64_t journal_max_size;
};

#define DOC_ID "${DOC_ID}"

struct result_plan;

/* An id is a JSON integer or string, or an array of them if `id_field` has several columns. */
struct sql_range {
    const json_t *after, *through; /* either may be NULL */
    const json_t *exactly;         /* instead of those */
    const json_t *doc_id;          /* is bound to each DOC_ID in the query */
    bool is_backwards;
    bool only_nulls; /* instead: the rows that lack an id */
    size_t limit;    /* 0 is none */
};

/* Each adds statements, of which the last has the result. */

/* Only the query's columns. `doc_id` may be NULL. */
void sql_query_describe(struct sql_connection *connection, const char *query, const json_t *doc_id);

/* The query as it is. With `page_rows`, MySQL keeps its result in a temporary table, and gives the next page of it. */
void sql_query_whole(struct sql_connection *connection, const char *query, size_t page_rows, bool is_first_page);

/* The rows of a range in the order of their ids, with the plan's columns. Fails on an id that is not of this query. */
MUST_CHECK bool sql_query_select(struct sql_connection *connection, enum statement_kind kind, const char *query,
                                 const struct result_plan *plan, const struct sql_range *range, struct error *err);

/* MySQL: a row if an id is an ENUM or a SET, whose number is not that of its text. An id that has no number fails. */
void sql_query_seek_enum(struct sql_connection *connection, const char *query, const struct result_plan *plan);

/* The query without what may end a statement, since it becomes part of one. */
char *sql_query_trim(const char *query, struct arena *arena);
