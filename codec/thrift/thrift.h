/* Thrift's binary protocol. A reader first measures a whole message, which checks every length in it, and then picks
 * values out of it. Picking never fails: what is absent or of another type is empty, or zero. */
#pragma once

#include "codec/format.h"

enum { THRIFT_MAX_DEPTH = 32 };

enum thrift_type {
    THRIFT_ABSENT = 0, /* also ends a struct */
    THRIFT_BOOL = 2,
    THRIFT_BYTE = 3,
    THRIFT_DOUBLE = 4,
    THRIFT_I16 = 6,
    THRIFT_I32 = 8,
    THRIFT_I64 = 10,
    THRIFT_STRING = 11,
    THRIFT_STRUCT = 12,
    THRIFT_MAP = 13,
    THRIFT_SET = 14,
    THRIFT_LIST = 15,
};

enum thrift_message_kind { THRIFT_CALL = 1, THRIFT_REPLY, THRIFT_EXCEPTION };

/* A view of an encoded value. */
struct thrift_value {
    enum thrift_type type;
    struct bytes bytes;
};

struct thrift_message {
    enum thrift_message_kind kind;
    struct bytes name;
    int32_t sequence;
    struct thrift_value body; /* a struct */
};

/* Reads the message that `input` starts with. */
MUST_CHECK enum decode_result thrift_read_message(struct bytes input, struct thrift_message *message,
                                                  struct error *err);

struct thrift_value thrift_field(struct thrift_value structure, int id);
int64_t thrift_integer(struct thrift_value value); /* of any width, or a bool */
struct bytes thrift_string(struct thrift_value value);

/* The members of a list or set that have not been taken yet. */
struct thrift_items {
    enum thrift_type type;
    size_t count;
    struct bytes rest;
};

struct thrift_items thrift_items_of(struct thrift_value list);
struct thrift_value thrift_take_item(struct thrift_items *items);

/* A call, like a struct, is followed by its fields and then thrift_end_struct. */
void thrift_begin_call(struct buffer *out, const char *name, int32_t sequence);
void thrift_begin_struct(struct buffer *out, int id);
void thrift_end_struct(struct buffer *out);

/* Each appends one field. */
void thrift_put_integer(struct buffer *out, int id, enum thrift_type type, int64_t number);
void thrift_put_string(struct buffer *out, int id, struct bytes text);
void thrift_put_value(struct buffer *out, int id, struct thrift_value value);
void thrift_put_string_map(struct buffer *out, int id, const char *const *keys_and_values, size_t pair_count);

/* The big-endian numbers that Thrift's transports use too. */
void thrift_append_number(struct buffer *out, uint64_t number, size_t size);
uint64_t thrift_load_number(const char *at, size_t size);
