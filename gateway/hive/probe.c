#include "gateway/hive/probe.h"

#include "gateway/core/blocking.h"
#include "gateway/file_output/probe.h"
#include "gateway/hive/catalog.h"
#include "gateway/hive/fit.h"

struct inquiry {
    struct probe of_files;
    struct probe *probe;
    struct schema *schema;
    struct hive_catalog catalog;
    bool ok;
    struct error err;
};

static void ask(void *context)
{
    struct inquiry *inquiry = context;
    inquiry->ok = hive_describe_table(&inquiry->catalog, &inquiry->err);
    hive_session_close(inquiry->catalog.session);
}

static bool takes_rows(struct inquiry *inquiry)
{
    const json_t *definition = inquiry->catalog.table.definition;
    if (!definition || !inquiry->schema)
        return true;
    struct hive_fit *fit = hive_fit_new(definition, inquiry->schema, true, &inquiry->err);
    bool ok = fit || error_wrap(&inquiry->err, "cannot load the table %s", inquiry->catalog.options.table_name);
    hive_fit_free(fit);
    return ok;
}

static void report(void *context)
{
    struct inquiry *inquiry = context;
    const struct hive_table *table = &inquiry->catalog.table;
    if (inquiry->ok && takes_rows(inquiry))
        probe_passed(inquiry->probe, "%s; the table %s %s%s", inquiry->of_files.finding.text,
                     inquiry->catalog.options.table_name, table->definition ? "is at " : "does not exist yet",
                     table->definition ? table->location : "");
    else
        probe_failed(inquiry->probe, &inquiry->err);
    hive_catalog_free(&inquiry->catalog);
    free(inquiry);
}

static void on_files_probed(struct probe *of_files)
{
    struct inquiry *inquiry = CONTAINER_OF(of_files, struct inquiry, of_files);
    inquiry->err = of_files->finding;
    if (of_files->has_passed)
        blocking_call(ask, report, inquiry);
    else
        report(inquiry);
}

void hive_probe(const struct hive_options *options, struct schema *schema, struct file_system *files, const char *path,
                struct probe *probe)
{
    struct inquiry *inquiry = NEW(struct inquiry);
    *inquiry = (struct inquiry){ { probe->subject, .on_answer = on_files_probed }, probe, schema };
    hive_catalog_init(&inquiry->catalog, options);
    file_output_probe(files, path, &inquiry->of_files);
}
