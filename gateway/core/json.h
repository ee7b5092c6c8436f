/* Shorthands over jansson, for the small documents that the gateway stores and reports. */
#pragma once

#include <jansson.h>

#include "codec/base/buffer.h"

/* A member of an object, or 0 or "" if it is absent. The object may be NULL. */
int64_t json_integer_at(const json_t *object, const char *key);
double json_number_at(const json_t *object, const char *key);
const char *json_text_at(const json_t *object, const char *key);

/* A new string of any text: if it is not UTF-8, its bytes outside ASCII become '?'. */
json_t *json_of_text(const char *text);

/* Appends the compact form. */
void json_append(const json_t *json, struct buffer *out);
