/* The types that Avro's scalars have, by their logical type and our own annotation. */
#pragma once

#include <jansson.h>

#include "codec/avro/plan.h"

/* Fills in a node that has only its kind, which is a primitive or fixed, and its size. `attributes` may be NULL. As the
 * specification asks, an attribute that makes no sense is ignored. */
void avro_plan_scalar(struct avro_node *node, const json_t *attributes, struct arena *arena);

/* The type that an annotation names, or NULL. */
const struct type *avro_annotated_type(const json_t *attributes, const char *key, struct arena *arena);

/* An attribute that is a whole number from 0 to INT32_MAX, or else -1. */
int32_t avro_count_at(const json_t *attributes, const char *key);

/* A text attribute, or "". */
const char *avro_text_at(const json_t *attributes, const char *key);
