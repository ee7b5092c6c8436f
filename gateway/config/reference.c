#include "gateway/config/reference.h"

#include "gateway/config/scalar.h"
#include "gateway/config/tables.h"
#include "gateway/engine/sink.h"
#include "gateway/engine/source.h"

static void write_default(const struct option_spec *spec, struct buffer *page)
{
    if (spec->required)
        buffer_append_text(page, "required");
    else if (spec->fallback)
        buffer_printf(page, "`%s`", *spec->fallback ? spec->fallback : "\"\"");
}

static void write_row(const struct option_spec *spec, const char *prefix, struct buffer *page)
{
    buffer_printf(page, "| `%s%s` | ", prefix, spec->name);
    describe_values(spec, page);
    buffer_append_text(page, " | ");
    write_default(spec, page);
    buffer_append_text(page, " | ");
    for (const char *letter = spec->help; letter && *letter; letter++) {
        if (*letter == '|')
            buffer_append_byte(page, '\\');
        buffer_append_byte(page, *letter);
    }
    buffer_append_text(page, spec->live ? " A reload changes it on the open connection." : "");
    buffer_append_text(page, spec->secret ? " Never shown. |\n" : " |\n");
}

static void write_rows(const struct option_spec *table, const char *prefix, struct buffer *page)
{
    for (const struct option_spec *spec = table; spec->name || spec->group; spec++) {
        if (spec->name)
            write_row(spec, prefix, page);
        if (spec->group) {
            char *member_prefix = spec->name ? xformat("%s%s.", prefix, spec->name) : xstrdup(prefix);
            write_rows(spec->group, member_prefix, page);
            free(member_prefix);
        }
    }
}

static void write_table(const char *introduction, const struct option_spec *table, struct buffer *page)
{
    buffer_printf(page, "\n%s\n\n| Option | Value | Default | Meaning |\n|---|---|---|---|\n", introduction);
    write_rows(table, "", page);
}

void reference_write(struct buffer *page)
{
    buffer_append_text(page, "# Options\n\n"
                             "`wavegate options` prints this page, and `make docs` saves it. [Commands](commands.md) "
                             "describes the file's syntax.\n"
                             "A name such as `group.key` stands for `key` indented under `group`.\n");
    write_table("## Top level", top_level_options, page);
    write_table("## Job", job_options, page);
    write_table("## Any source\n\n`type` is required, and adds the options of one section below.", any_source_options,
                page);
    for (const struct source_type *const *type = source_types; *type; type++) {
        buffer_printf(page, "\n### Source `type: %s`\n", (*type)->name);
        write_table((*type)->help, (*type)->options, page);
    }
    write_table("## Any output\n\n`type` is required, and adds the options of one section below.", any_output_options,
                page);
    for (const struct sink_type *const *type = sink_types; *type; type++) {
        buffer_printf(page, "\n### Output `type: %s`\n", (*type)->name);
        write_table((*type)->help, (*type)->options, page);
    }
}
