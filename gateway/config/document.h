/* A YAML file as a tree, with its aliases and merge keys resolved. */
#pragma once

#include "codec/base/arena.h"
#include "codec/base/error.h"

enum { MAX_EXPANDED_MIB = 32 };

enum node_kind { NODE_EMPTY, NODE_SCALAR, NODE_LIST, NODE_MAPPING };

struct entry {
    const char *key; /* NULL in a list */
    unsigned line;
    const struct node *value;
};

struct node {
    enum node_kind kind;
    const char *text;            /* NODE_SCALAR */
    const struct entry *entries; /* NODE_LIST and NODE_MAPPING, in the file's order. No key is repeated */
    size_t count;
    size_t expanded_size; /* in bytes, were every alias written out */
};

/* The tree lives in `arena`. An error starts with the file and line, and never quotes a value. */
MUST_CHECK const struct node *document_load(const char *path, struct arena *arena, struct error *err);

/* NULL if `node` is not a mapping, or lacks the key. */
const struct entry *node_find(const struct node *node, struct bytes key);

/* For an error's "found ...", such as "a list". */
const char *node_shape(const struct node *node);

/* As read_file, for a file that a configuration is or names: it refuses one that is too large or has no end. */
MUST_CHECK bool read_config_file(const char *path, struct buffer *out, struct error *err);
