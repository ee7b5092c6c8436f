#include "gateway/hive/options.h"

#include "gateway/hive/ql.h"

#define AT(member) offsetof(struct hive_options, member)

const struct option_spec hive_option_specs[] = {
    { "url", OPTION_TEXT, AT(url), .secret = true,
      .help = "The HiveServer2, such as jdbc:hive2://hive.example.com:10000/default." },
    { "user_name", OPTION_TEXT, AT(user_name), .help = "The default is the URL's user, or else the one for HDFS." },
    { "password", OPTION_TEXT, AT(password), .secret = true, .help = "The default is the URL's, if it has one." },
    TLS_OPTION(AT(tls), "Whom to trust, and a client certificate. ssl=true in the URL also turns TLS on."),
    { "generate_and_load_table", OPTION_BOOLEAN, AT(generate_and_load_table), .fallback = "true",
      .help = "Create the table if it is missing, and load it. If false, only the files are written." },
    { "table_name", OPTION_TEXT, AT(table_name), .help = "TABLE or DATABASE.TABLE. The default is the output's name." },
    { "overwrite_table", OPTION_BOOLEAN, AT(overwrite_table), .fallback = "false",
      .help = "Replace the table's rows once the first new ones are staged, when a run starts from the beginning." },
    { "externally_managed", OPTION_BOOLEAN, AT(externally_managed), .fallback = "false",
      .help = "The table lies at path. If false, files are staged at path and Hive moves them into its own folder." },
    { "unmatched_column", OPTION_CHOICE, AT(unmatched_column), .fallback = "warning", .choices = unmatched_action_names,
      .help = "For a column that the table lacks. It is not stored." },
    { "unmatched_attribute", OPTION_CHOICE, AT(unmatched_attribute), .fallback = "warning",
      .choices = unmatched_action_names, .help = "For a column of the table that the rows lack. It gets nulls." },
    { "statement_timeout", OPTION_DURATION, AT(statement_timeout), .fallback = "10m", .min = "1ms", .max = "24h",
      .help = "A statement that runs for longer is cancelled, and tried again." },
    { 0 },
};

static bool check_table_name(struct hive_options *options, const char *output_name, const struct section *section,
                             struct error *err)
{
    const char *name = options->table_name ? options->table_name : output_name;
    struct arena *arena = section_arena(section);
    options->table_name = strchr(name, '.') ? name : arena_format(arena, "%s.%s", options->server.database, name);
    const char *dot = strchr(options->table_name, '.');
    struct bytes database = { options->table_name, (size_t)(dot - options->table_name) };
    return (hive_is_plain_name(database) && hive_is_plain_name(bytes_of(dot + 1))) ||
           section_error(section, "hive.table_name", err,
                         "Hive takes only letters, digits and _ in the names of databases and tables, found \"%s\"",
                         options->table_name);
}

static bool check_tls(struct hive_options *options, const struct section *section, struct error *err)
{
    struct tls_options *tls = &options->tls;
    tls->enabled |= options->server.uses_tls;
    if (!tls->ca_file) {
        tls->ca_file = options->server.trust_store;
        tls->ca_password = options->server.trust_store_password;
    }
    return tls_options_load(tls, section, "hive.tls", err);
}

/* A server that checks nobody still refuses an empty name or password. */
static const char *first_given(const char *first, const char *second)
{
    if (first && *first)
        return first;
    return second && *second ? second : "anonymous";
}

bool hive_options_check(struct hive_options *options, const char *output_name, const char *user_name,
                        const struct section *section, struct error *err)
{
    if (!options->url)
        return section_error(section, "hive", err, "needs a url");
    if (!hive_url_parse(options->url, section_arena(section), &options->server, err))
        return section_error(section, "hive.url", err, "%s", err->text);
    options->user_name = first_given(options->user_name, first_given(options->server.user_name, user_name));
    options->password = first_given(options->password, options->server.password);
    return check_table_name(options, output_name, section, err) && check_tls(options, section, err);
}

struct hive_options hive_options_copy(const struct hive_options *options, struct arena *arena)
{
    struct hive_options copy = *options;
    const char **texts[] = { &copy.url, &copy.user_name, &copy.password, &copy.table_name };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = arena_copy(arena, bytes_of(*texts[i]));
    tls_options_keep(&copy.tls, arena);
    struct error impossible;
    (void)!hive_url_parse(copy.url, arena, &copy.server, &impossible);
    return copy;
}
