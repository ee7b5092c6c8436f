#include "codec/value_compare.h"

#include <math.h>
#include <xxhash.h>

#include "codec/scalar/decimal.h"

/* Up to this many keys, comparing each with each is quicker than hashing. */
enum { FEW_KEYS = 12 };

/* What counts of a scalar that is not bytes. */
struct essence {
    unsigned __int128 number;
    uint64_t detail[2];
};

static struct essence essence_of_float(double number)
{
    uint64_t bits = 0;
    if (number != 0)
        memcpy(&bits, &number, sizeof bits);
    return (struct essence){ isnan(number) ? UINT64_MAX : bits };
}

static struct essence essence_of_decimal(const struct decimal *decimal)
{
    if (decimal->form == DECIMAL_INFINITE)
        return (struct essence){ 0, { decimal->negative, DECIMAL_INFINITE } };
    if (decimal->form != DECIMAL_FINITE)
        return (struct essence){ 0, { 0, DECIMAL_NAN } };
    struct decimal reduced = decimal_reduced(decimal);
    return (struct essence){ reduced.coefficient, { (uint64_t)reduced.exponent << 1 | reduced.negative } };
}

static struct essence essence_of(const struct type *type, const struct value *value)
{
    switch (type->kind) {
    case TYPE_BOOLEAN:
        return (struct essence){ value->boolean };
    case TYPE_FLOAT32:
        return essence_of_float(value->float32);
    case TYPE_FLOAT64:
        return essence_of_float(value->float64);
    case TYPE_TIMESTAMP:
    case TYPE_DATETIME:
    case TYPE_TIME:
        return (struct essence){ value->natural, { value->nanos, (uint32_t)value->machine } };
    default:
        return type_is_decimal(type) ? essence_of_decimal(value->decimal) : (struct essence){ value->natural };
    }
}

static bool is_unordered(const struct type *type)
{
    return type->kind == TYPE_SET || type->kind == TYPE_MAP;
}

/* The members of a set or the keys of a map, with an open hash table of those added so far. */
struct key_table {
    const struct type *type;
    const struct value *keys;
    size_t stride;
    uint32_t *slots; /* a key's index plus 1 */
    size_t mask;
};

static struct key_table keys_of(const struct type *set_or_map, const struct value *value)
{
    return (struct key_table){ type_of_item(set_or_map, 0), value->items, set_or_map->key ? 2 : 1 };
}

static void key_table_prepare(struct key_table *table, size_t count, struct arena *arena)
{
    size_t size = 1;
    while (size < 2 * count)
        size *= 2;
    table->slots = arena_calloc(arena, size, sizeof *table->slots);
    table->mask = size - 1;
}

/* The slot that has `key`, or the empty one where it belongs. An address is a seed that the sender cannot know. */
static uint32_t *key_table_slot(const struct key_table *table, const struct value *key)
{
    for (uint64_t at = value_hash(table->type, key, (uintptr_t)table->slots);; at++) {
        uint32_t *slot = &table->slots[at & table->mask];
        if (!*slot || value_equal(table->type, &table->keys[(*slot - 1) * table->stride], key))
            return slot;
    }
}

static bool equal_in_any_order(const struct type *type, const struct value *a, const struct value *b)
{
    struct arena scratch = { 0 };
    struct key_table table = keys_of(type, a);
    key_table_prepare(&table, a->size, &scratch);
    for (uint32_t i = 0; i < a->size; i++)
        *key_table_slot(&table, &a->items[i * table.stride]) = i + 1;

    bool equal = true;
    for (size_t i = 0; equal && i < b->size; i++) {
        size_t found = *key_table_slot(&table, &b->items[i * table.stride]);
        equal = found && (!type->key || value_equal(type->element, &a->items[2 * found - 1], &b->items[2 * i + 1]));
    }
    arena_free(&scratch);
    return equal;
}

static bool items_equal(const struct type *type, const struct value *a, const struct value *b)
{
    size_t count = type_item_count(type, a);
    if (count != type_item_count(type, b))
        return false;
    if (is_unordered(type) && a->size > 1)
        return value_hash(type, a, 0) == value_hash(type, b, 0) && equal_in_any_order(type, a, b);
    for (size_t i = 0; i < count; i++)
        if (!value_equal(type_of_item(type, i), &a->items[i], &b->items[i]))
            return false;
    return true;
}

bool value_equal(const struct type *type, const struct value *a, const struct value *b)
{
    if (value_is_null(a) || value_is_null(b))
        return value_is_null(a) && value_is_null(b);
    if (type_is_integer(type))
        return a->natural == b->natural;
    if (type_is_bytes(type))
        return bytes_equal(value_bytes(a), value_bytes(b));
    if (type_is_composite(type) || type_is_complex(type))
        return items_equal(type, a, b);
    struct essence left = essence_of(type, a);
    struct essence right = essence_of(type, b);
    return memcmp(&left, &right, sizeof left) == 0;
}

static uint64_t hash_items(const struct type *type, const struct value *value, uint64_t seed)
{
    uint64_t hash = seed;
    if (is_unordered(type)) {
        struct key_table table = keys_of(type, value);
        for (size_t i = 0; i < value->size; i++) {
            uint64_t key = value_hash(table.type, &value->items[i * table.stride], seed);
            hash += type->key ? value_hash(type->element, &value->items[2 * i + 1], key) : key;
        }
    } else {
        for (size_t i = 0, count = type_item_count(type, value); i < count; i++)
            hash = value_hash(type_of_item(type, i), &value->items[i], hash);
    }
    return XXH3_64bits_withSeed(&hash, sizeof hash, seed);
}

uint64_t value_hash(const struct type *type, const struct value *value, uint64_t seed)
{
    if (value_is_null(value))
        return XXH3_64bits_withSeed("", 0, ~seed);
    if (type_is_bytes(type))
        return XXH3_64bits_withSeed(value->data, value->size, seed);
    if (type_is_composite(type) || type_is_complex(type))
        return hash_items(type, value, seed);
    struct essence essence = essence_of(type, value);
    return XXH3_64bits_withSeed(&essence, sizeof essence, seed);
}

/* The position from 1 of an earlier key that equals the one at `index`, or 0. Call it for each index in turn. */
static uint32_t earlier_key(const struct key_table *table, uint32_t index)
{
    const struct value *key = &table->keys[index * table->stride];
    if (!table->slots) {
        for (uint32_t i = 0; i < index; i++)
            if (value_equal(table->type, &table->keys[i * table->stride], key))
                return i + 1;
        return 0;
    }
    uint32_t *slot = key_table_slot(table, key);
    uint32_t earlier = *slot;
    *slot = index + 1;
    return earlier;
}

bool value_check_unique(const struct type *set_or_map, const struct value *value, struct arena *scratch,
                        struct error *err)
{
    struct key_table table = keys_of(set_or_map, value);
    if (value->size > FEW_KEYS)
        key_table_prepare(&table, value->size, scratch);
    for (uint32_t i = 0; i < value->size; i++) {
        uint32_t earlier = earlier_key(&table, i);
        if (earlier)
            return error_set(err, "the %s has a repeated %s: numbers %u and %u are equal",
                             type_kind_name(set_or_map->kind), set_or_map->key ? "key" : "member", earlier, i + 1);
    }
    return true;
}
