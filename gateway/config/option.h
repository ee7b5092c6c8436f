/* An option is declared once, in a table beside the code that reads it. The table drives parsing, validation and the
 * reference page. */
#pragma once

#include "codec/format.h"

/* Each with the C type that it fills. */
enum option_type {
    OPTION_BOOLEAN,  /* bool */
    OPTION_INTEGER,  /* int64_t */
    OPTION_DURATION, /* int64_t milliseconds: "5" is seconds, "250ms", "5m" */
    OPTION_SIZE,     /* int64_t bytes: "64MiB" */
    OPTION_TEXT,     /* const char * */
    OPTION_PATH,     /* const char *, made absolute from the configuration's folder; "-" stays */
    OPTION_CHOICE,   /* an enum: the index in `choices` */
    OPTION_SCHEMA,   /* struct schema * */
    OPTION_FORMAT,   /* const struct format * */
    OPTION_ADDRESS,  /* struct address, from "HOST:PORT" or "[IPV6]:PORT" */
    OPTION_LIST,     /* struct text_list; a single value is a list of one */
    OPTION_PAIRS,    /* struct pair_list, from a mapping of names to values, in order */
    OPTION_GROUP,    /* the struct that `group` describes, in place; its defaults apply even when it is absent */
    OPTION_SECTION,  /* nothing: a mapping that the table's owner reads, such as a job's `source` */
};

struct address {
    const char *host;
    int64_t port;
};

/* From "HOST:PORT" or "[IPV6]:PORT". The host lives in `arena`. */
MUST_CHECK bool address_parse(const char *text, struct arena *arena, struct address *address);
const char *address_print(struct address address, struct arena *arena);

struct text_list {
    const char **items;
    size_t count;
};

struct pair {
    const char *name;
    const char *value;
};

struct pair_list {
    struct pair *items;
    size_t count;
};

/* A table ends with { 0 }. An option that is absent and has no fallback leaves its field zero. */
struct option_spec {
    const char *name; /* NULL with a `group`: that table's options stand in this section, not under a key */
    enum option_type type;
    size_t offset;
    const char *fallback; /* the default and the bounds, as a user would write them */
    const char *min, *max;
    const char *endless; /* a word that a duration may be instead, such as "forever", which stores FOREVER */
    bool required;
    bool secret;                /* never shown, not even in an error about it */
    bool live;                  /* a reload changes it without a new connection; an adapter's is a number or boolean */
    bool names_file;            /* such as a certificate: a reload counts new contents as a new value */
    bool takes_list;            /* pairs may also be a list, in which each item is its own name */
    const char *const *choices; /* then NULL */
    const struct option_spec *group;
    /* The member of `group` that a single value sets: with "enabled", `tls: off` is `tls: {enabled: off}`. The group's
     * `fallback` is such a value, so an absent group can be off while `enabled` itself defaults to true. */
    const char *shorthand;
    const char *help;
};

/* One mapping of the configuration file, for the checks that a table cannot express. A key may be "group.key". */
struct section;

bool section_has(const struct section *section, const char *key);

/* Sets "FILE:LINE: key: message", with the section's own line if the key is NULL or absent. Returns false. */
bool section_error(const struct section *section, const char *key, struct error *err, const char *format, ...)
    PRINTF_LIKE(4);

/* Logs a warning in the same form. */
void section_warn(const struct section *section, const char *key, const char *format, ...) PRINTF_LIKE(3);

/* Memory that lives as long as the configuration. */
struct arena *section_arena(const struct section *section);
