#include "gateway/config/change.h"

#include <sys/stat.h>
#include <xxhash.h>

#include "gateway/config/document.h"
#include "gateway/config/tables.h"
#include "gateway/engine/sink.h"
#include "gateway/engine/source.h"

struct digest {
    uint64_t value;
    bool skips_live;
};

static void add_bytes(struct digest *digest, const void *data, size_t size)
{
    digest->value = XXH64(data, size, digest->value);
}

static void add_text(struct digest *digest, const char *text)
{
    add_bytes(digest, text ? text : "", text ? strlen(text) + 1 : 0);
}

/* Whoever uses a file reports that it cannot be read. */
static void add_value(struct digest *digest, const struct option_spec *spec, const char *text)
{
    add_text(digest, text);
    struct stat status;
    if (!spec->names_file || !text || stat(text, &status) != 0 || !S_ISREG(status.st_mode))
        return;
    struct buffer contents = { 0 };
    struct error ignored;
    if (read_config_file(text, &contents, &ignored))
        add_bytes(digest, contents.data, contents.size);
    buffer_free(&contents);
}

/* Of a value that holds no pointer; else 0. */
static size_t plain_size(enum option_type type)
{
    if (type == OPTION_BOOLEAN)
        return sizeof(bool);
    if (type == OPTION_CHOICE)
        return sizeof(int);
    return type == OPTION_INTEGER || type == OPTION_DURATION || type == OPTION_SIZE ? sizeof(int64_t) : 0;
}

static void add_option(struct digest *digest, const struct option_spec *spec, const void *field)
{
    const struct address *address = field;
    const struct text_list *list = field;
    const struct pair_list *pairs = field;
    struct schema *const *schema = field;
    const struct format *const *format = field;
    add_bytes(digest, field, plain_size(spec->type));
    switch (spec->type) {
    case OPTION_TEXT:
    case OPTION_PATH:
        add_value(digest, spec, *(const char *const *)field);
        break;
    case OPTION_SCHEMA:
        add_text(digest, *schema ? (*schema)->text : NULL);
        break;
    case OPTION_FORMAT:
        add_text(digest, *format ? (*format)->name : NULL);
        break;
    case OPTION_ADDRESS:
        add_text(digest, address->host);
        add_bytes(digest, &address->port, sizeof address->port);
        break;
    case OPTION_LIST:
        for (size_t i = 0; i < list->count; i++)
            add_value(digest, spec, list->items[i]);
        break;
    case OPTION_PAIRS:
        for (size_t i = 0; i < pairs->count; i++) {
            add_text(digest, pairs->items[i].name);
            add_value(digest, spec, pairs->items[i].value);
        }
        break;
    default:
        break;
    }
}

static void add_table(struct digest *digest, const struct option_spec *table, const void *values)
{
    for (const struct option_spec *spec = table; spec->name || spec->group; spec++) {
        const char *field = (const char *)values + spec->offset;
        if (spec->live && digest->skips_live)
            continue;
        if (spec->group)
            add_table(digest, spec->group, field);
        else
            add_option(digest, spec, field);
    }
}

static void add_source(struct digest *digest, const struct source_config *source)
{
    add_text(digest, source->type->name);
    add_table(digest, source->type->options, source->options);
    add_table(digest, any_source_options, source);
}

static void add_sink(struct digest *digest, const struct output_config *output)
{
    add_text(digest, output->type->name);
    add_table(digest, output->type->options, output->options);
}

static uint64_t digest_of_sink(const struct job_config *job, const struct output_config *output)
{
    struct digest digest = { .skips_live = true };
    add_sink(&digest, output);
    if (output->traits.keeps_first_schema) {
        add_bytes(&digest, &job->source.digest, sizeof job->source.digest);
        add_table(&digest, source_rule_options, &job->source.written_rules);
        add_table(&digest, job_rule_options, &job->written_rules);
        add_table(&digest, output_rule_options, &output->written_rules);
    }
    return digest.value;
}

void change_take_digests(struct job_config *job)
{
    struct digest source = { .skips_live = true };
    add_source(&source, &job->source);
    job->source.digest = source.value;

    struct digest whole = { 0 };
    add_table(&whole, job_options, job);
    add_source(&whole, &job->source);
    for (struct output_config *output = job->outputs; output < job->outputs + job->output_count; output++) {
        output->digest = digest_of_sink(job, output);
        add_text(&whole, output->name);
        add_sink(&whole, output);
        add_table(&whole, any_output_options, output);
    }
    job->digest = whole.value;
}

void change_copy_live(const struct option_spec *table, const void *from, void *to)
{
    for (const struct option_spec *spec = table; spec->name || spec->group; spec++) {
        const char *value = (const char *)from + spec->offset;
        char *field = (char *)to + spec->offset;
        if (spec->group)
            change_copy_live(spec->group, value, field);
        else if (spec->live)
            memcpy(field, value, plain_size(spec->type));
    }
}
