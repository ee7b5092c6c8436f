#include "gateway/sql/query_options.h"

#include <strings.h>
#include <xxhash.h>

#include "codec/name_index.h"
#include "gateway/core/loop.h"
#include "gateway/sql/driver.h"

#define AT(member) offsetof(struct sql_query_options, member)

static const int64_t odbc_poll_lag = 60 * SECOND;

const struct option_spec sql_query_option_specs[] = {
    { NULL, OPTION_GROUP, AT(sql), .group = sql_option_specs },
    { "query", OPTION_TEXT, AT(query), .required = true, .help = "One SELECT. Its columns give the schema." },
    { "id_field", OPTION_LIST, AT(id_field),
      .help = "The unique, non-null columns that are a row's identity and its position. Without them, each run reads "
              "the whole result as one wave." },
    { "identity", OPTION_TEXT, AT(identity),
      .help = "The name under which the position is kept. The default is made from the address, id_field and the "
              "query. Set the former one to carry on after a failover or an edit." },
    { "fetch_size", OPTION_INTEGER, AT(fetch_size), .fallback = "10", .min = "1", .max = "1000000",
      .help = "Rows are fetched in multiples of this many, without a round trip for each." },
    { "internal_queue_size", OPTION_INTEGER, AT(internal_queue_size), .fallback = "10000", .min = "1",
      .max = "10000000", .help = "Reading pauses when this many rows wait, or 4 MiB of them." },
    { "poll_interval", OPTION_DURATION, AT(poll_interval), .min = "10ms", .max = "720h",
      .help = "Keep looking for higher ids, this often. Without it the job ends with the result." },
    { "poll_lag", OPTION_DURATION, AT(poll_lag), .max = "720h",
      .help = "Poll only up to the highest id that was seen this long ago. The default is 1m through ODBC, else 0." },
    { "processor", OPTION_CHOICE, AT(processor), .fallback = "default",
      .choices = (const char *const[]){ "default", "failed_id", NULL },
      .help = "failed_id fetches the rejected rows again, instead of running the query." },
    { "failed_id_query", OPTION_TEXT, AT(failed_id_query),
      .help = "Selects the row whose id is ${DOC_ID}. By default the query does, by id_field." },
    { "include_content", OPTION_BOOLEAN, AT(include_content), .fallback = "false",
      .help = "Add the column content, with the bytes of the file that content_field names." },
    { "content_field", OPTION_TEXT, AT(content_field), .help = "The column that names a file under input_directory." },
    { "input_directory", OPTION_PATH, AT(input_directory), .help = "A row whose file lies outside it is a reject." },
    { "output_directory", OPTION_PATH, AT(output_directory),
      .help = "Where content of 1 MiB or more is staged until every output has it." },
    { "journal_max_size", OPTION_SIZE, AT(journal_max_size), .fallback = "4GiB", .min = "1MiB",
      .help = "The limit on the result of a query without id_field." },
    { 0 },
};

static bool check_content(const struct sql_query_options *options, const struct section *section, struct error *err)
{
    return !options->include_content || (options->content_field && options->input_directory) ||
           section_error(section, "include_content", err, "needs content_field and input_directory");
}

static bool check_ids(const struct sql_query_options *options, const struct section *section, struct error *err)
{
    if (options->id_field.count)
        return true;
    if (options->poll_interval)
        return section_error(section, "poll_interval", err, "needs id_field, to tell new rows from old");
    return options->processor == PROCESSOR_DEFAULT ||
           section_error(section, "processor", err, "failed_id needs id_field, by which rejects name their rows");
}

/* Takes away the quotes that other tools need around the id. Inside other text it could not be a parameter. */
static bool check_failed_id_query(struct sql_query_options *options, const struct section *section, struct error *err)
{
    if (!options->failed_id_query)
        return true;
    char *query = sql_query_trim(options->failed_id_query, section_arena(section));
    size_t size = strlen(DOC_ID);
    options->failed_id_query = query;
    if (!strstr(query, DOC_ID) || options->id_field.count != 1)
        return section_error(section, "failed_id_query", err, "needs " DOC_ID ", and an id_field of one column");
    bool is_in_text = false;
    for (char *at = query; *at; at++) {
        if (!is_in_text && (*at == '\'' || *at == '"') && strncmp(at + 1, DOC_ID, size) == 0 && at[1 + size] == *at &&
            at[2 + size] != *at)
            *at = at[1 + size] = ' ';
        is_in_text ^= *at == '\'';
        if (is_in_text && strncmp(at, DOC_ID, size) == 0)
            return section_error(section, "failed_id_query", err,
                                 DOC_ID " is a parameter, so it cannot stand inside other text; use CONCAT");
    }
    return true;
}

bool sql_query_options_check(void *untyped, const struct job_config *job, const struct section *section,
                             struct error *err)
{
    struct sql_query_options *options = untyped;
    if (!sql_options_check(&options->sql, section, err) || !check_content(options, section, err) ||
        !check_ids(options, section, err) || !check_failed_id_query(options, section, err))
        return false;
    options->query = sql_query_trim(options->query, section_arena(section));
    if (!section_has(section, "poll_lag") && options->sql.driver == &sql_odbc_driver)
        options->poll_lag = odbc_poll_lag;
    return check_waves_can_end(job, !options->poll_interval, false, section, err);
}

const char *sql_query_caveat(const struct sql_query_options *options, struct arena *arena)
{
    if (!options->poll_interval || options->sql.driver != &sql_odbc_driver)
        return NULL;
    return arena_format(arena, "a row is missed if it commits more than %g s (poll_lag) after one with a higher id",
                        (double)options->poll_lag / SECOND);
}

static const char *after_select_list(const char *query)
{
    for (const char *at = query; (at = strcasestr(at, "from")); at++)
        if (at > query && !is_identifier_character(at[-1]) && !is_identifier_character(at[strlen("from")]))
            return at;
    return query;
}

char *sql_query_identity(const struct sql_query_options *options)
{
    if (options->identity)
        return xstrdup(options->identity);
    uint64_t hash = 0;
    for (const char *at = after_select_list(options->query); *at; at += strspn(at, " \t\r\n")) {
        size_t size = strcspn(at, " \t\r\n");
        hash = XXH64(at, size, hash);
        at += size;
    }
    for (size_t i = 0; i < options->id_field.count; i++)
        hash = XXH64(options->id_field.items[i], strlen(options->id_field.items[i]), hash);
    return xformat("%s query %016llx", options->sql.label, (unsigned long long)hash);
}
