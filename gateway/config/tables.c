#include "gateway/config/tables.h"

const char *const wave_mark_names[] = { "no", "record_count", "window_punctuations", "end_of_input", NULL };

/* config_find_state_dir reads the first. */
const struct option_spec top_level_options[] = {
    { "state_dir", OPTION_PATH, offsetof(struct config, state_dir),
      .help = "The folder for journals, positions and rejects. The default is `$STATE_DIRECTORY`, else "
              "`wavegate-state` beside the configuration file." },
    { "admin_listen", OPTION_ADDRESS, offsetof(struct config, admin_listen),
      .help = "Where to serve the read-only page, `/metrics` and `/healthz`, such as `127.0.0.1:9464`. It is plain "
              "HTTP with no password, and off unless set." },
    { "log_level", OPTION_CHOICE, offsetof(struct config, log_level), .fallback = "info", .choices = log_level_names,
      .help = "The least serious kind of event that is logged." },
    { "log_format", OPTION_CHOICE, offsetof(struct config, log_format), .fallback = "text", .choices = log_format_names,
      .help = "With `json`, each line of the log is an object with `time`, `level`, `subject` and `message`." },
    { "jobs", OPTION_SECTION, .required = true, .help = "Each job, under its name." },
    { 0 },
};

const struct option_spec job_options[] = {
    { "source", OPTION_SECTION, .required = true, .help = "Where the rows come from." },
    { "outputs", OPTION_SECTION, .required = true, .help = "Each output, under its name." },
    { "mark_end_of_wave", OPTION_CHOICE, offsetof(struct job_config, mark_end_of_wave), .fallback = "no",
      .choices = wave_mark_names,
      .help = "Where a wave, the unit of commit, ends. With `no` it ends wherever suits the gateway. The end of the "
              "input always ends one." },
    { "record_count", OPTION_INTEGER, offsetof(struct job_config, record_count), .fallback = "0", .min = "0",
      .max = "999999999", .help = "The rows in a wave under `mark_end_of_wave: record_count`. 0 is no limit." },
    { "max_delay", OPTION_DURATION, offsetof(struct job_config, max_delay),
      .help = "A wave ends at most this long after its first row. The default is `100ms` under "
              "`mark_end_of_wave: no`, and otherwise no limit." },
    { "reject_file_path", OPTION_PATH, offsetof(struct job_config, reject_file_path),
      .help = "The file for rows that are set aside. The default is `rejects.jsonl` in the job's folder under "
              "`state_dir`." },
    { "reject_file_max_size", OPTION_SIZE, offsetof(struct job_config, reject_file_max_size), .fallback = "256MiB",
      .help = "A reject file that has reached this size is renamed to `PATH.<time>` before more is written, and is "
              "never deleted. 0 is no limit." },
    { "abort_after_rejects", OPTION_INTEGER, offsetof(struct job_config, abort_after_rejects), .fallback = "0",
      .min = "0", .help = "Aborts the job at this many rejects, and holds it until `wavegate resume`. 0 is off." },
    { "abort_window", OPTION_DURATION, offsetof(struct job_config, abort_window), .min = "1ms",
      .help = "`abort_after_rejects` counts only the rejects of the last so long. The default is all since the last "
              "`wavegate resume`." },
    { "restart_after", OPTION_DURATION, offsetof(struct job_config, restart_after), .fallback = "1s", .min = "10ms",
      .endless = "never",
      .help = "The wait before a failed job starts again, while other jobs run or under `--service`. It doubles, up "
              "to a minute, with each failure that follows no commit." },
    { .offset = offsetof(struct job_config, written_rules), .group = job_rule_options },
    { 0 },
};

const struct option_spec any_source_options[] = {
    { "schema", OPTION_SCHEMA, offsetof(struct source_config, schema),
      .help = "The type of the rows that arrive, such as `tuple<int64 id, rstring note>`." },
    { "max_tuple_size", OPTION_SIZE, offsetof(struct source_config, max_tuple_size), .fallback = "16MiB", .min = "1",
      .max = "1GiB", .help = "A larger row is refused." },
    { .offset = offsetof(struct source_config, written_rules), .group = source_rule_options, .live = true },
    { 0 },
};

const struct option_spec any_output_options[] = {
    { "reject_file_path", OPTION_PATH, offsetof(struct output_config, reject_file_path),
      .help = "The file for rows that this output sets aside. The default is the job's." },
    { "abort_after_rows", OPTION_INTEGER, offsetof(struct output_config, abort_after_rows), .fallback = "0", .min = "0",
      .help = "Aborts the job when this many rows have gone to the output, and holds it until `wavegate resume`. 1 "
              "stops at the first row, and 0 is off." },
    { "abort_window", OPTION_DURATION, offsetof(struct output_config, abort_window), .min = "1ms",
      .help = "`abort_after_rows` counts only the rows of the last so long. The default is all since the last "
              "`wavegate resume`." },
    { .offset = offsetof(struct output_config, written_rules), .group = output_rule_options },
    { 0 },
};
