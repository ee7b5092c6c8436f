#include "gateway/hive/description.h"
#include "gateway/hive/fit.h"
#include "gateway/hive/ql.h"
#include "test/unit/checks.h"
#include "test/unit/random_rows.h"

static void a_url_has_an_address_parameters_and_settings(void **state)
{
    struct arena arena = { 0 };
    struct hive_url url;
    struct error err;
    assert_true(hive_url_parse("jdbc:hive2://[::1]/db;transportMode=http;SSL=true;password=a=b;?q=x;r=y#v=z", &arena,
                               &url, &err));
    assert_string_equal(url.host, "::1");
    assert_string_equal(url.address, "[::1]:10001");
    assert_string_equal(url.database, "db");
    assert_string_equal(url.password, "a=b");
    assert_true(url.uses_http && url.uses_tls && !url.skips_sasl && url.setting_count == 3);
    assert_string_equal(url.settings[2], "set:hiveconf:r");
    assert_string_equal(url.settings[4], "set:hivevar:v");

    static const char *const refused[] = {
        "", "h:", "h:0", "h:65536", "a,b", "u:secret@h", "h;secret", "h;ssl=secret"
    };
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        assert_false(hive_url_parse(arena_format(&arena, "jdbc:hive2://%s", refused[i]), &arena, &url, &err));
        assert_null(strstr(err.text, "secret"));
    }
    arena_free(&arena);
}

static void names_and_values_stay_text(void **state)
{
    struct buffer out = { 0 };
    struct error err;
    hive_append_partition(&out, "a`b=%27);$%7Bx}%5C%0A1/c=" HIVE_NULL_PARTITION "/");
    hive_append_partition_conditions(&out, "a=%2F/c=" HIVE_NULL_PARTITION);
    assert_string_equal(buffer_text(&out),
                        " PARTITION (`a``b`='\\047);\\044{x}\\134\\0121', `c`='" HIVE_NULL_PARTITION "') AND `a`='/'");
    assert_false(hive_check_column_name("${env:HOME}", &err));
    assert_false(hive_check_column_name("a${b}", &err));
    assert_false(hive_check_column_name("a\nb", &err));
    buffer_free(&out);
}

static void a_generated_table_takes_its_own_schema(void **state)
{
    struct random_rows random = { .seed = 1 };
    for (int round = 0; round < 500; round++) {
        struct schema *schema = random_schema(&random);
        struct error err = { 0 };
        json_t *definition = hive_definition_for(schema, &(struct text_list){ 0 }, NULL, &err);
        struct hive_fit *fit = definition ? hive_fit_new(definition, schema, true, &err) : NULL;
        assert_string_equal(fit ? "" : err.text, "");
        assert_true(fit && !fit->reconciler->unmatched_from.count && !fit->reconciler->unmatched_to.count);
        hive_fit_free(fit);
        json_decref(definition);
        schema_release(schema);
    }
}

static void a_type_that_is_not_understood_is_refused(void **state)
{
    static const char *const refused[] = { "",
                                           "uniontype<int>",
                                           "array<int",
                                           "array<int,int>",
                                           "map<int>",
                                           "varchar",
                                           "decimal(39,0)",
                                           "struct<a int>",
                                           "timestamp with local time zone" };
    struct arena arena = { 0 };
    struct hive_type type;
    struct error err;
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_false(hive_type_parse(refused[i], &arena, &type, &err));
    arena_free(&arena);
}

/* The tests' server has Spark's layout, so this one is not from a real server. */
static void hives_own_layout_of_a_description_is_read(void **state)
{
    struct hive_row rows[] = {
        { { "# col_name      ", "data_type     ", "comment" } },
        { { "", "", "" } },
        { { "id", "bigint", "" } },
        { { "# Partition Information", "", "" } },
        { { "day", "date   ", "" } },
        { { "# Detailed Table Information", "", "" } },
        { { "Location:       ", "hdfs://cluster/data/t   ", "" } },
        { { "Table Type:     ", "EXTERNAL_TABLE  ", "" } },
        { { "Table Parameters:", "", "" } },
        { { "", "serialization.null.format", "          " } },
        { { "SerDe Library:  ", HIVE_SERDE, "" } },
        { { "InputFormat:    ", "org.apache.hadoop.mapred.TextInputFormat", "" } },
        { { "Num Buckets:    ", "-1    ", "" } },
        { { "Storage Desc Params:", "", "" } },
        { { "", "escape.delim    ", "\\\\      " } },
        { { "", "field.delim     ", "\\t      " } },
        { { "", "mapkey.delim    ", "\\u001F  " } },
    };
    struct hive_table table = { 0 };
    struct hive_dialect dialect;
    struct error err;
    assert_true(hive_table_read(&(struct hive_result){ rows, COUNT_OF(rows) }, &table, &err));
    assert_string_equal(table.location, "/data/t");
    assert_true(table.keeps_files);
    assert_int_equal(json_array_size(json_object_get(table.definition, "columns")), 1);
    assert_int_equal(json_array_size(json_object_get(table.definition, "partitions")), 1);
    assert_true(hive_definition_dialect(table.definition, &dialect, &err));
    assert_memory_equal(dialect.delimiters, "\t\2\37\4", 4);
    assert_true(dialect.escape == '\\' && !dialect.escapes_line_ends && !dialect.null_text.size);
    hive_table_free(&table);
}

static json_t *definition_of(const char *text, const char *separator)
{
    struct error err;
    struct schema *schema = schema_parse(bytes_of(text), &err);
    json_t *definition = hive_definition_for(schema, &(struct text_list){ 0 }, separator, &err);
    schema_release(schema);
    return definition;
}

static bool reads_older_files(const char *text, const char *separator)
{
    json_t *then = definition_of("tuple<int8 a,int8 b>", NULL), *now = definition_of(text, separator);
    struct error err;
    bool reads = hive_definition_check_unchanged(then, now, &err);
    json_decref(then);
    json_decref(now);
    return reads;
}

static void waiting_rows_allow_only_columns_added_at_the_end(void **state)
{
    assert_true(reads_older_files("tuple<int8 a,int8 b,int8 c>", NULL));
    assert_false(reads_older_files("tuple<int8 b,int8 a>", NULL));
    assert_false(reads_older_files("tuple<int8 a>", NULL));
    assert_false(reads_older_files("tuple<int8 a,date b>", NULL));
    assert_false(reads_older_files("tuple<int8 a,int8 b>", ","));
}

/* In Hive's layout, ADD COLUMNS without CASCADE leaves older partitions as they were. */
static void a_partition_that_lacks_a_column_of_its_files_is_refused(void **state)
{
    struct hive_row rows[] = {
        { { "a", "tinyint", "" } },
        { { "# Detailed Partition Information", "", "" } },
        { { "# Storage Information", "", "" } },
        { { "SerDe Library:  ", HIVE_SERDE, "" } },
        { { "InputFormat:    ", "org.apache.hadoop.mapred.TextInputFormat", "" } },
        { { "Storage Desc Params:", "", "" } },
        { { "", "field.delim     ", ",      " } },
    };
    struct hive_result description = { rows, COUNT_OF(rows) };
    json_t *narrow = definition_of("tuple<int8 a>", ","), *wide = definition_of("tuple<int8 a,int8 b>", ",");
    struct error err;
    assert_true(hive_partition_check(&description, narrow, &err));
    assert_false(hive_partition_check(&description, wide, &err));
    assert_non_null(strstr(err.text, "column 2"));
    json_decref(narrow);
    json_decref(wide);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_url_has_an_address_parameters_and_settings),
        cmocka_unit_test(names_and_values_stay_text),
        cmocka_unit_test(a_generated_table_takes_its_own_schema),
        cmocka_unit_test(a_type_that_is_not_understood_is_refused),
        cmocka_unit_test(hives_own_layout_of_a_description_is_read),
        cmocka_unit_test(waiting_rows_allow_only_columns_added_at_the_end),
        cmocka_unit_test(a_partition_that_lacks_a_column_of_its_files_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
