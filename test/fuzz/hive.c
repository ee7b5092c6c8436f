/* What a HiveServer2 says: Thrift's replies, and in them the description of a table. */
#include "codec/thrift/thrift.h"
#include "gateway/hive/column_type.h"
#include "gateway/hive/description.h"
#include "test/fuzz/fuzz.h"

enum { FIELDS_TRIED = 4 };

static void pick_everything(struct thrift_value value, struct bytes whole)
{
    expect(value.type == THRIFT_ABSENT || lies_within(value.bytes, whole));
    expect(!thrift_string(value).size || lies_within(thrift_string(value), value.bytes));
    thrift_integer(value);
    for (int id = 0; value.type == THRIFT_STRUCT && id < FIELDS_TRIED; id++)
        pick_everything(thrift_field(value, id), value.bytes);
    for (struct thrift_items items = thrift_items_of(value); items.count;)
        pick_everything(thrift_take_item(&items), value.bytes);
}

static void run_thrift(const struct fuzz_target *target, struct bytes input)
{
    struct thrift_message message;
    struct error err;
    if (thrift_read_message(input, &message, &err) != DECODE_ROW)
        return;
    pick_everything(message.body, input);
    size_t size = (size_t)(message.body.bytes.data + message.body.bytes.size - input.data);
    expect(thrift_read_message(fuzz_copy((struct bytes){ input.data, size - 1 }), &message, &err) == DECODE_SHORT);
}

static void make_thrift_seeds(const struct fuzz_target *target, seed_fn *take)
{
    static const char two_strings[] = "\13\0\0\0\2\0\0\0\2ab\0\0\0\0";
    struct buffer out = { 0 };
    thrift_begin_call(&out, "Go", 7);
    thrift_begin_struct(&out, 0);
    thrift_put_integer(&out, 1, THRIFT_I32, -2);
    thrift_put_value(&out, 2, (struct thrift_value){ THRIFT_LIST, { two_strings, sizeof two_strings - 1 } });
    thrift_put_string_map(&out, 3, (const char *const[]){ "key", "value" }, 1);
    thrift_end_struct(&out);
    thrift_end_struct(&out);
    take(target, fuzz_keep(&out));
}

static struct bytes printed(const struct hive_type *type)
{
    struct buffer text = { 0 };
    hive_type_print(type, &text);
    return fuzz_keep(&text);
}

static void check_type(const char *text)
{
    struct hive_type type, again;
    struct error err;
    if (!hive_type_parse(text, &fuzz_arena, &type, &err))
        return;
    expect(hive_type_parse(arena_copy(&fuzz_arena, printed(&type)), &fuzz_arena, &again, &err));
    expect_same_bytes(printed(&type), printed(&again), "a type's spelling changed");
}

/* The input has a line for each row of the reply, and a bar between cells. */
static void run_description(const struct fuzz_target *target, struct bytes input)
{
    struct hive_result reply = { arena_calloc(&fuzz_arena, input.size, sizeof *reply.rows) };
    for (; input.size; reply.count++) {
        char *line = arena_copy(&fuzz_arena, fuzz_take_line(&input));
        for (size_t i = 0; i < HIVE_RESULT_COLUMNS; i++)
            reply.rows[reply.count].cells[i] = arena_copy(&fuzz_arena, bytes_of(line ? strsep(&line, "|") : ""));
        check_type(reply.rows[reply.count].cells[1]);
    }
    struct hive_table table = { 0 };
    struct error err;
    expect(!hive_table_read(&reply, &table, &err) || (table.definition && table.location));
    hive_table_free(&table);
    free(hive_described_location(&reply));
}

static const char *const description_seeds[] = {
    "# col_name|data_type\nid|decimal(9,2)\nnested|map<varchar(3),array<struct<`a b`:int,c:timestamp>>>\n\n"
    "# Partition Information\n# col_name|data_type\nday|date\n\n# Detailed Table Information\n"
    "Location:|hdfs://host:1/a%20b/\nTable Type:|EXTERNAL_TABLE\nTable Parameters:\n|transactional|false\n"
    "SerDe Library:|org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe\n"
    "InputFormat:|org.apache.hadoop.mapred.TextInputFormat\nNum Buckets:|-1\nStorage Desc Params:\n"
    "|escape.delim|\\\\\n|field.delim|\\u0001\n|serialization.escape.crlf|true\n"
    "Storage Properties|[escape.delim=\\, field.delim=,]\n",
    NULL,
};

const struct fuzz_target fuzz_thrift = { "thrift", "rows", run_thrift, NULL, make_thrift_seeds };
const struct fuzz_target fuzz_hive_table = { "hive_table", "rows", run_description, description_seeds };
