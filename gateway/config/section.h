/* Fills structs from one mapping of the file, as their option tables direct. */
#pragma once

#include "gateway/config/document.h"
#include "gateway/config/scalar.h"

/* A table, and the struct that it fills. */
struct binding {
    const struct option_spec *table;
    void *target;
};

struct section {
    struct config_file *file;
    const struct section *parent;
    const char *title;  /* what an error calls it, such as "job trades" */
    const char *prefix; /* of a group's keys in errors, such as "tls." */
    const struct node *node;
    unsigned line;
    struct binding bindings[3]; /* those not used are zero */
    bool absent; /* a group that was left out or given as one value, whose members are then not required */
};

/* The section under one of `parent`'s keys, with no bindings yet. Fails unless the key holds a mapping. */
MUST_CHECK bool section_enter(const struct section *parent, const struct entry *entry, const char *title,
                              struct section *child, struct error *err);

/* Refuses a key that no binding knows, then fills every binding. */
MUST_CHECK bool section_read(const struct section *section, struct error *err);

/* Fills one option ahead of the others. */
MUST_CHECK bool section_read_option(const struct section *section, const struct option_spec *spec, void *field,
                                    struct error *err);
