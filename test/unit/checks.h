/* cmocka, and short ways to state a codec's input and what must come of it. Each fails the test if it cannot. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "codec/format.h"

/* Lives until the program ends. */
extern struct arena test_arena;

/* "ab" is one byte, and spaces mean nothing. In `test_arena`. */
struct bytes from_hex(const char *hex);

const struct type *type_from(const char *text);

/* Kept until the program ends. */
struct schema *schema_from(const char *text);

/* From the text that value_from_text reads, or "null". In `test_arena`. */
struct value value_from(const struct type *type, const char *text);

/* A copy with nothing behind it, so that ASan sees a read past its end. */
struct bytes exact_copy(struct bytes text, struct arena *arena);

/* What a printer wrote. `end` must not be NULL. */
struct bytes bytes_between(const char *start, const char *end);

void assert_text(struct bytes text, const char *expected);
void assert_contains(const char *text, const char *part);
void assert_same_bytes(struct bytes found, struct bytes expected);
void assert_json(const struct type *type, const struct value *value, const char *expected);

/* A file under ../shared/streams/vectors, in `test_arena`; its data is NULL if there is no such file. Skips the test
 * if the whole folder is absent. */
struct bytes golden_file(const char *format, ...) PRINTF_LIKE(1);

/* The numbered cases' folders, then NULL. */
const char *const *golden_cases(void);
