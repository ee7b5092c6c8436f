#include "gateway/sql/probe.h"

#include <unistd.h>

#include "gateway/core/files.h"
#include "gateway/sql/driver.h"

static void on_answered(void *owner, const struct sql_fault *fault)
{
    struct sql_probe *probe = owner;
    probe->judge(probe->connection, fault, probe);
    sql_close(probe->connection);
    free(probe);
}

static void on_connected(void *owner, const struct sql_fault *fault)
{
    struct sql_probe *probe = owner;
    if (fault) {
        on_answered(probe, fault);
        return;
    }
    probe->ask(probe->connection, probe->context);
    sql_run(probe->connection, on_answered);
}

void sql_probe(const struct sql_options *options, const struct sql_probe *probe)
{
    struct sql_probe *own = NEW(struct sql_probe);
    *own = *probe;
    own->connection = sql_connect(options, false, on_connected, own);
}

bool sql_file_can_be_created(const struct sql_options *options)
{
    if (options->driver != &sql_sqlite_driver || access(options->address, F_OK) == 0)
        return false;
    char *folder = parent_folder(options->address);
    bool is_writable = access(folder, W_OK) == 0;
    free(folder);
    return is_writable;
}
