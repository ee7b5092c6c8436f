/* What a HiveServer2 sends: Thrift messages, and descriptions of tables. */
#include "codec/thrift/thrift.h"
#include "gateway/hive/description.h"
#include "test/fuzz/fuzz.h"

static void pick_everything(struct thrift_value value, struct bytes whole)
{
    if (value.type == THRIFT_ABSENT)
        return;
    expect(lies_within(value.bytes, whole));
    expect(thrift_string(value).size < value.bytes.size);
    expect(value.type != THRIFT_BYTE || thrift_integer(value) == (int8_t)value.bytes.data[0]);
    for (int id = 0; value.type == THRIFT_STRUCT && id < 4; id++)
        pick_everything(thrift_field(value, id), value.bytes);
    for (struct thrift_items items = thrift_items_of(value); items.count;) {
        struct thrift_value item = thrift_take_item(&items);
        expect(item.type != THRIFT_ABSENT);
        pick_everything(item, value.bytes);
    }
}

static void run_thrift(const struct fuzz_target *target, struct bytes input)
{
    struct thrift_message message;
    struct error err;
    if (thrift_read_message(input, &message, &err) != DECODE_ROW)
        return;
    pick_everything(message.body, input);
    input.size = (size_t)(message.body.bytes.data - input.data) + message.body.bytes.size - 1;
    expect(thrift_read_message(input, &message, &err) == DECODE_SHORT);
}

static void make_thrift_seeds(const struct fuzz_target *target, seed_fn *take)
{
    struct buffer call = { 0 };
    thrift_begin_call(&call, "Go", 1);
    thrift_put_integer(&call, 1, THRIFT_BYTE, -1);
    thrift_put_string_map(&call, 2, (const char *const[]){ "key", "value" }, 1);
    thrift_put_value(&call, 3, (struct thrift_value){ THRIFT_LIST, { "\14\0\0\0\1\0", 6 } });
    thrift_end_struct(&call);
    take(target, buffer_bytes(&call));
    buffer_free(&call);
}

const struct fuzz_target fuzz_thrift = { "thrift", "rows", run_thrift, .make_seeds = make_thrift_seeds };

/* A row to a line, and "|" between its cells. */
static void run_hive_table(const struct fuzz_target *target, struct bytes input)
{
    struct hive_result result = { arena_calloc(&fuzz_arena, input.size + 1, sizeof *result.rows) };
    for (; input.size; result.count++) {
        char *line = arena_copy(&fuzz_arena, fuzz_take_line(&input));
        for (size_t i = 0; i < HIVE_RESULT_COLUMNS; i++)
            result.rows[result.count].cells[i] = line ? strsep(&line, "|") : "";
    }
    struct hive_table table = { 0 };
    struct hive_type columns;
    struct error err;
    if (hive_table_read(&result, &table, &err))
        expect(hive_definition_columns(table.definition, &fuzz_arena, &columns, &err) && columns.count);
    hive_table_free(&table);
}

static const char *const descriptions[] = {
    "a|map<string,array<struct<b:decimal(5,2),c:char(1)>>>\np|int\n# Partition Information\np|int\n# Detailed\n"
    "Location|hdfs://cluster/t/\nSerde Library|" HIVE_SERDE "\nInputFormat|org.apache.hadoop.mapred.TextInputFormat\n"
    "Storage Properties|[field.delim=,, escape.delim=\\]\nTable Parameters:\n|mapkey.delim|\\u001F\\t\n",
    NULL,
};

const struct fuzz_target fuzz_hive_table = { "hive_table", "rows", run_hive_table, descriptions };
