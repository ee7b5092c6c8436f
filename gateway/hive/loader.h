/* Keeps a Hive table in step with the files that an output publishes. Files for a managed table wait in a folder until
 * Hive moves them away; those of an external table are in place, and only their partitions are registered. */
#pragma once

#include "gateway/file_output/file_system.h"
#include "gateway/hive/fit.h"
#include "gateway/hive/options.h"

enum hive_file_state { HIVE_FILE_STAGED, HIVE_FILE_LOADED, HIVE_FILE_LOST };

/* The files of one publication. */
struct hive_delivery {
    const json_t *definition; /* that they were written for; NULL if no schema was known, and then there are none */
    const char *folder;
    bool replaces; /* the table's rows */
    size_t count;
    struct hive_file {
        const char *name;      /* in the folder */
        const char *partition; /* its folder in the table, with no slash at the end; or "" */
        enum hive_file_state state;
    } * files;

    /* Hears of each file that Hive has moved, before the next is begun. */
    bool (*on_loaded)(void *context, size_t index, struct error *err);
    void *context;
};

/* These are called on the loop, and do no I/O. The loader copies its arguments. */

struct hive_loader *hive_loader_new(const struct hive_options *options, const char *subject);
void hive_loader_free(struct hive_loader *loader); /* accepts NULL */
bool hive_loader_moves_files(const struct hive_loader *loader);

/* Plans for the table that hive_loader_study found. */
MUST_CHECK struct hive_fit *hive_loader_fit(struct hive_loader *loader, struct schema *schema,
                                            const struct text_list *partition_by, struct error *err);

/* The others block. Each series of them ends with hive_loader_hang_up. */

/* Asks what the table is like, having created it with the definition `generated` if it was missing. */
MUST_CHECK bool hive_loader_study(struct hive_loader *loader, const json_t *generated, const char *folder,
                                  struct error *err);

/* Comes first in a delivery. Fails unless the table still reads the files as they are meant. */
MUST_CHECK bool hive_loader_prepare(struct hive_loader *loader, const struct hive_delivery *delivery,
                                    struct error *err);

/* For one that replaces, before any file is in the folder: removes the rows that no file will overwrite. */
MUST_CHECK bool hive_loader_clear(struct hive_loader *loader, const struct hive_delivery *delivery, struct error *err);

/* For one to a managed table that was broken off: sets the state of each file that is not known to be loaded. */
MUST_CHECK bool hive_loader_trace(struct hive_loader *loader, struct file_system *files, struct hive_delivery *delivery,
                                  struct error *err);

/* Has the table take the files that are HIVE_FILE_STAGED. */
MUST_CHECK bool hive_loader_deliver(struct hive_loader *loader, const struct hive_delivery *delivery,
                                    struct error *err);

void hive_loader_hang_up(struct hive_loader *loader);
