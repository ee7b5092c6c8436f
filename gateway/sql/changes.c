#include "gateway/sql/changes.h"

#include "gateway/sql/postgres_forms.h"

struct composer {
    struct table_plan *plan;
    struct sql_style style;
    const char *table;
    struct buffer text;
    size_t parameters;
};

/* Writes `pattern` for each column from `first` to `end`. In it @ is the column's name, # its number and ? the next
 * parameter. */
static void put_each(struct composer *composer, size_t first, size_t end, const char *pattern, const char *separator)
{
    for (size_t i = first; i < end; i++) {
        buffer_append_text(&composer->text, i > first ? separator : "");
        for (const char *at = pattern; *at; at++) {
            if (*at == '@')
                sql_put_name(&composer->text, composer->style, composer->plan->columns[i].name);
            else if (*at == '#')
                buffer_printf(&composer->text, "%zu", i);
            else if (*at == '?')
                sql_put_parameter(&composer->text, composer->style.dialect, ++composer->parameters);
            else
                buffer_append_byte(&composer->text, *at);
        }
    }
}

static size_t key_start(const struct composer *composer)
{
    return composer->plan->count - composer->plan->key_count;
}

static void put_all(struct composer *composer, const char *before, const char *pattern)
{
    buffer_append_text(&composer->text, before);
    put_each(composer, 0, composer->plan->count, pattern, ", ");
}

static void put_key(struct composer *composer, const char *before, const char *pattern, const char *separator)
{
    buffer_append_text(&composer->text, before);
    put_each(composer, key_start(composer), composer->plan->count, pattern, separator);
}

/* If every column is in the key, one is set to what it is. */
static void put_assignments(struct composer *composer, const char *before, const char *pattern,
                            const char *idle_pattern)
{
    buffer_append_text(&composer->text, before);
    if (key_start(composer))
        put_each(composer, 0, key_start(composer), pattern, ", ");
    else
        put_each(composer, 0, 1, idle_pattern, "");
}

static const char *finish(struct composer *composer, const char *end)
{
    buffer_append_text(&composer->text, end);
    const char *text = arena_copy(&composer->plan->arena, buffer_bytes(&composer->text));
    composer->text.size = composer->parameters = 0;
    return text;
}

static void put_insert_head(struct composer *composer)
{
    buffer_printf(&composer->text, "%s INTO %s", composer->style.dialect->insert, composer->table);
    put_all(composer, " (", "@");
}

static void put_insert(struct composer *composer)
{
    put_insert_head(composer);
    put_all(composer, ") VALUES (", "?");
    buffer_append_byte(&composer->text, ')');
}

static void put_on_conflict(struct composer *composer)
{
    put_key(composer, " ON CONFLICT (", "@", ", ");
    put_assignments(composer, ") DO UPDATE SET ", "@ = excluded.@", "@ = excluded.@");
}

static void plan_update_or_insert(struct composer *composer)
{
    struct sql_statement *statement = &composer->plan->each_row;
    buffer_printf(&composer->text, "UPDATE %s", composer->table);
    put_assignments(composer, " SET ", "@ = ?", "@ = @");
    put_key(composer, " WHERE ", "@ = ?", " AND ");
    statement->text = finish(composer, "");
    put_insert(composer);
    statement->if_unchanged = finish(composer, "");
}

/* ON DUPLICATE KEY updates whichever row is in the way, so it is used only where no other can be. */
static void plan_upsert(struct composer *composer, const struct sql_table *table)
{
    struct sql_statement *statement = &composer->plan->each_row;
    enum sql_upsert upsert = composer->style.dialect->upsert;
    buffer_printf(&composer->text, "DELETE FROM %s", composer->table);
    put_key(composer, " WHERE ", "@ = ?", " AND ");
    statement->for_deletes = finish(composer, "");
    if (upsert == UPSERT_NONE || (upsert == UPSERT_ON_DUPLICATE_KEY && !table->key_decides)) {
        plan_update_or_insert(composer);
        return;
    }
    put_insert(composer);
    if (upsert == UPSERT_ON_CONFLICT)
        put_on_conflict(composer);
    else
        put_assignments(composer, " ON DUPLICATE KEY UPDATE ", "@ = VALUES(@)", "@ = @");
    statement->text = finish(composer, "");
}

/* One statement cannot change a row twice, so only the last row of each key is applied. Nothing can tell. */
static void plan_bulk_upsert(struct composer *composer)
{
    put_insert_head(composer);
    put_key(composer, ") SELECT DISTINCT ON (", "c#", ", ");
    put_all(composer, ") ", "c#");
    put_all(composer, " FROM ROWS FROM (", "unnest(?)");
    put_all(composer, ") WITH ORDINALITY AS given (", "c#");
    put_key(composer, ", place) ORDER BY ", "c#", ", ");
    buffer_append_text(&composer->text, ", place DESC");
    put_on_conflict(composer);
    composer->plan->in_bulk = (struct sql_statement){ STATEMENT_ARRAYS, finish(composer, "") };
}

static void plan_copy(struct composer *composer)
{
    buffer_printf(&composer->text, "COPY %s", composer->table);
    put_all(composer, " (", "@");
    composer->plan->in_bulk =
        (struct sql_statement){ STATEMENT_COPY, finish(composer, ") FROM STDIN (FORMAT binary)") };
}

void sql_plan_changes(struct table_plan *plan, const struct sql_table_options *options, const struct sql_table *table)
{
    struct composer composer = { plan,
                                 { plan->dialect, options->quote },
                                 sql_table_name(options, plan->dialect, options->table, &plan->arena) };
    bool all_are_binary = true;
    bool all_have_arrays = true;
    for (size_t i = 0; i < plan->count; i++) {
        all_are_binary &= plan->columns[i].binary && !plan->columns[i].needs_cast;
        all_have_arrays &= plan->columns[i].binary && plan->columns[i].binary->array_oid;
    }
    if (plan->key_count) {
        plan_upsert(&composer, table);
        if (all_have_arrays && table->key_decides)
            plan_bulk_upsert(&composer);
    } else {
        put_insert(&composer);
        plan->each_row.text = finish(&composer, "");
        if (all_are_binary && table->takes_copy)
            plan_copy(&composer);
    }
    buffer_free(&composer.text);
}
