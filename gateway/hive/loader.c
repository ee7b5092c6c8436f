#include "gateway/hive/loader.h"

#include <strings.h>

#include "gateway/core/files.h"
#include "gateway/core/log.h"
#include "gateway/hive/catalog.h"

enum { MAX_VERIFIED_PARTITIONS = 10000 };

struct hive_loader {
    struct hive_catalog catalog;
    char *subject;
    json_t *verified;     /* the partitions that are known to read their files */
    json_t *verified_for; /* the definition of those files */

    /* For the loop, which reads them while no study runs. */
    json_t *studied;
    bool is_spark;
    json_t *warned_columns, *warned_attributes;
};

struct hive_loader *hive_loader_new(const struct hive_options *options, const char *subject)
{
    struct hive_loader *loader = NEW(struct hive_loader);
    hive_catalog_init(&loader->catalog, options);
    loader->subject = xstrdup(subject);
    loader->verified = allocated(json_object());
    loader->warned_columns = allocated(json_object());
    loader->warned_attributes = allocated(json_object());
    return loader;
}

void hive_loader_free(struct hive_loader *loader)
{
    if (!loader)
        return;
    hive_catalog_free(&loader->catalog);
    json_decref(loader->verified);
    json_decref(loader->verified_for);
    json_decref(loader->studied);
    json_decref(loader->warned_columns);
    json_decref(loader->warned_attributes);
    free(loader->subject);
    free(loader);
}

bool hive_loader_moves_files(const struct hive_loader *loader)
{
    return !loader->catalog.options.externally_managed;
}

void hive_loader_hang_up(struct hive_loader *loader)
{
    hive_session_close(loader->catalog.session);
}

static bool blame_table(const struct hive_loader *loader, struct error *err)
{
    return error_wrap(err, "cannot load the table %s", loader->catalog.options.table_name);
}

static bool check_partition_by(const struct text_list *own, const struct text_list *wanted, struct error *err)
{
    bool is_same = own->count == wanted->count;
    struct buffer names = { 0 };
    for (size_t i = 0; i < own->count; i++) {
        is_same = is_same && strcasecmp(own->items[i], wanted->items[i]) == 0;
        buffer_printf(&names, "%s%s", i ? ", " : "", own->items[i]);
    }
    bool ok = is_same || !wanted->count ||
              error_set(err, "its partition columns are [%s], and partition_by names others; leave that option out",
                        buffer_text(&names));
    buffer_free(&names);
    return ok;
}

static bool judge_unmatched(struct hive_loader *loader, const struct reconciler *reconciler, struct error *err)
{
    const struct hive_options *options = &loader->catalog.options;
    const struct unmatched_rule columns = { options->unmatched_column, "hive.unmatched_column", "column",
                                            "is not in the table", "it is not stored" };
    const struct unmatched_rule attributes = { options->unmatched_attribute, "hive.unmatched_attribute",
                                               "the table's column", "is not in the rows", "it gets nulls" };
    return unmatched_judge(&columns, reconciler->unmatched_from, loader->warned_columns, loader->subject, err) &&
           unmatched_judge(&attributes, reconciler->unmatched_to, loader->warned_attributes, loader->subject, err);
}

struct hive_fit *hive_loader_fit(struct hive_loader *loader, struct schema *schema,
                                 const struct text_list *partition_by, struct error *err)
{
    struct hive_fit *fit = hive_fit_new(loader->studied, schema, loader->is_spark, err);
    if (fit && check_partition_by(&fit->partition_by, partition_by, err) &&
        judge_unmatched(loader, fit->reconciler, err))
        return fit;
    hive_fit_free(fit);
    blame_table(loader, err);
    return NULL;
}

static bool is_partitioned(const struct hive_table *table)
{
    return json_array_size(json_object_get(table->definition, "partitions")) > 0;
}

static bool check_location(const struct hive_loader *loader, const char *folder, struct error *err)
{
    const struct hive_table *table = &loader->catalog.table;
    if (!hive_loader_moves_files(loader))
        return hive_location_is(table->location, folder) ||
               error_set(err, "it lies at %s, and hive.externally_managed needs it at path, which is %s",
                         table->location, folder);
    if (hive_location_is(table->location, folder) || (*table->location && path_is_within(folder, table->location)))
        return error_set(err,
                         "it lies at %s, where files cannot be staged; set hive.externally_managed or another path",
                         table->location);
    if (strpbrk(folder, "*?[]{}\\%"))
        return error_set(err, "LOAD DATA would misread the path %s, which has one of *?[]{}\\%%", folder);
    return !loader->catalog.options.overwrite_table || !table->keeps_files || !is_partitioned(table) ||
           error_set(err, "it is external, so hive.overwrite_table would leave the files of its partitions; set "
                          "hive.externally_managed, with its folder as path");
}

/* `definition` may be NULL, and then the table may stay missing. */
static bool find_or_create(struct hive_loader *loader, const json_t *definition, const char *folder, struct error *err)
{
    struct hive_catalog *catalog = &loader->catalog;
    if (!hive_describe_table(catalog, err))
        return false;
    if (!catalog->table.definition && !definition)
        return true;
    if (!catalog->table.definition) {
        const char *location = hive_loader_moves_files(loader) ? NULL : folder;
        if (!hive_create_table(catalog, definition, location, err) || !hive_describe_table(catalog, err))
            return false;
        if (!catalog->table.definition)
            return error_transient(err, "the table %s is gone as soon as it was created", catalog->options.table_name);
        log_info(loader->subject, "created the table %s", catalog->options.table_name);
    }
    return check_location(loader, folder, err) || blame_table(loader, err);
}

bool hive_loader_study(struct hive_loader *loader, const json_t *generated, const char *folder, struct error *err)
{
    if (!find_or_create(loader, generated, folder, err))
        return false;
    json_decref(loader->studied);
    loader->studied = allocated(json_deep_copy(loader->catalog.table.definition));
    loader->is_spark = hive_session_is_spark(loader->catalog.session);
    return true;
}

bool hive_loader_prepare(struct hive_loader *loader, const struct hive_delivery *delivery, struct error *err)
{
    if (!find_or_create(loader, delivery->definition, delivery->folder, err))
        return false;
    return !delivery->count ||
           hive_definition_check_unchanged(delivery->definition, loader->catalog.table.definition, err) ||
           error_wrap(err, "rows wait for the table %s as it was; change it back, or rename it to have it generated",
                      loader->catalog.options.table_name);
}

/* As the keys of a new object. */
static json_t *partitions_of(const struct hive_delivery *delivery)
{
    json_t *partitions = allocated(json_object());
    for (size_t i = 0; i < delivery->count; i++)
        json_object_set_new(partitions, delivery->files[i].partition, json_true());
    return partitions;
}

bool hive_loader_clear(struct hive_loader *loader, const struct hive_delivery *delivery, struct error *err)
{
    struct hive_catalog *catalog = &loader->catalog;
    if (!is_partitioned(&catalog->table))
        return !catalog->table.definition || delivery->count || !hive_loader_moves_files(loader) ||
               hive_truncate_table(catalog, err);
    json_t *partitions = partitions_of(delivery);
    bool ok = hive_drop_other_partitions(catalog, partitions, err);
    json_decref(partitions);
    return ok;
}

/* Takes the path. */
static bool look_for(struct file_system *files, char *path, bool *is_there, struct error *err)
{
    struct file_status status = { FILE_ABSENT };
    bool ok = files->type->status(files, path, &status, err);
    *is_there = status.kind == FILE_REGULAR;
    free(path);
    return ok;
}

/* A look into the table's folder saves reading the table, but may not be allowed. */
static bool trace_file(struct hive_loader *loader, struct file_system *files, const char *folder,
                       struct hive_file *file, struct error *err)
{
    bool is_there;
    if (!look_for(files, xformat("%s/%s", folder, file->name), &is_there, err))
        return false;
    if (is_there)
        return true;
    const char *table = loader->catalog.table.location;
    char *loaded = xformat("%s/%s%s%s", table, file->partition, *file->partition ? "/" : "", file->name);
    bool ok = (look_for(files, loaded, &is_there, err) && is_there) ||
              hive_holds_file(&loader->catalog, file->name, file->partition, &is_there, err);
    file->state = is_there ? HIVE_FILE_LOADED : HIVE_FILE_LOST;
    return ok;
}

static bool add_partitions(struct hive_loader *loader, const struct hive_delivery *delivery, const char *location,
                           struct error *err)
{
    json_t *partitions = partitions_of(delivery);
    bool ok =
        !is_partitioned(&loader->catalog.table) || hive_add_partitions(&loader->catalog, partitions, location, err);
    json_decref(partitions);
    return ok;
}

/* A server that failed in mid-load may have moved a file, and not yet registered its partition. */
bool hive_loader_trace(struct hive_loader *loader, struct file_system *files, struct hive_delivery *delivery,
                       struct error *err)
{
    bool ok = add_partitions(loader, delivery, NULL, err);
    for (size_t i = 0; ok && i < delivery->count; i++)
        ok = delivery->files[i].state == HIVE_FILE_LOADED ||
             trace_file(loader, files, delivery->folder, &delivery->files[i], err);
    return ok;
}

/* Only the first file to reach a partition overwrites it. A failure is taken for an outage, since an earlier load that
 * is still running can cause any. */
static bool load_files(struct hive_loader *loader, const struct hive_delivery *delivery, struct error *err)
{
    json_t *reached = allocated(json_object());
    for (size_t i = 0; i < delivery->count; i++)
        if (delivery->files[i].state == HIVE_FILE_LOADED)
            json_object_set_new(reached, delivery->files[i].partition, json_true());
    bool ok = true;
    for (const struct hive_file *file = delivery->files; ok && file < delivery->files + delivery->count; file++) {
        if (file->state != HIVE_FILE_STAGED)
            continue;
        char *path = xformat("%s/%s", delivery->folder, file->name);
        bool overwrites = delivery->replaces && !json_object_get(reached, file->partition);
        ok = hive_load_file(&loader->catalog, path, file->partition, overwrites, err) &&
             delivery->on_loaded(delivery->context, (size_t)(file - delivery->files), err);
        json_object_set_new(reached, file->partition, json_true());
        free(path);
    }
    json_decref(reached);
    err->transient |= !ok;
    return ok;
}

static bool check_partition_location(const struct hive_loader *loader, const char *folder, const char *partition,
                                     struct error *err)
{
    char *expected = xformat("%s/%s", folder, partition);
    char *found = hive_described_location(&loader->catalog.result);
    bool ok = hive_loader_moves_files(loader) || hive_location_is(found, expected) ||
              error_set(err, "the partition %s lies at %s, and its files are in %s; SET LOCATION to that", partition,
                        found, expected);
    free(found);
    free(expected);
    return ok;
}

/* A partition that existed may lie elsewhere and never show the files, or read them as the table once did. */
static bool verify_partition(struct hive_loader *loader, const struct hive_delivery *delivery, const char *partition,
                             struct error *err)
{
    if (!*partition || json_object_get(loader->verified, partition))
        return true;
    if (!hive_describe(&loader->catalog, partition, err) ||
        !check_partition_location(loader, delivery->folder, partition, err))
        return false;
    if (!hive_partition_check(&loader->catalog.result, delivery->definition, err))
        return error_wrap(err, "the partition %s would misread its new files; alter it to match the table %s",
                          partition, loader->catalog.options.table_name);
    if (json_object_size(loader->verified) == MAX_VERIFIED_PARTITIONS)
        json_object_clear(loader->verified);
    json_object_set_new(loader->verified, partition, json_true());
    return true;
}

bool hive_loader_deliver(struct hive_loader *loader, const struct hive_delivery *delivery, struct error *err)
{
    bool ok = hive_loader_moves_files(loader) ? load_files(loader, delivery, err)
                                              : add_partitions(loader, delivery, delivery->folder, err);
    if (!json_equal(loader->verified_for, delivery->definition)) {
        json_object_clear(loader->verified);
        json_decref(loader->verified_for);
        loader->verified_for = allocated(json_deep_copy(delivery->definition));
    }
    for (size_t i = 0; ok && i < delivery->count; i++)
        ok = verify_partition(loader, delivery, delivery->files[i].partition, err);
    return ok;
}
