#include "gateway/sql/options.h"

#include "gateway/config/section.h"

const struct option_spec sql_option_specs[] = {
    { "url", OPTION_TEXT, offsetof(struct sql_options, url), .required = true, .secret = true,
      .help = "postgresql://HOST/DATABASE, sqlite:PATH, odbc:CONNECTION-STRING, or a jdbc: URL for PostgreSQL, SQLite, "
              "MariaDB or MySQL." },
    { "user_name", OPTION_TEXT, offsetof(struct sql_options, user_name), .help = "Overrules the one in the URL." },
    { "password", OPTION_TEXT, offsetof(struct sql_options, password), .secret = true, .help = "Likewise." },
    { "timeout", OPTION_DURATION, offsetof(struct sql_options, timeout), .fallback = "5m", .min = "1s",
      .endless = "forever",
      .help = "A database that owes an answer and is silent for this long is connected to anew." },
    { 0 },
};

bool sql_options_check(struct sql_options *options, const struct section *section, struct error *err)
{
    return sql_url_parse(options, section->file->folder, section_arena(section), err) ||
           section_error(section, "url", err, "%s", err->text);
}
