#include "codec/json/reader.h"

#include "codec/json/scalars.h"
#include "codec/json/writer.h"
#include "codec/value_compare.h"

enum { FIRST_CAPACITY = 4 };

/* The `size` of a field that has not come yet. */
static const uint32_t unseen = UINT32_MAX - 1;

static const char *read_null(struct json_input *input, const char *at, const struct json_plan *plan, struct value *out)
{
    if (!json_is_at_word(input, at, "null"))
        return json_expected(input, at, "a value");
    if (!plan->type->optional) {
        error_set(input->err, "found null, but %s is not optional", type_text(plan->type, input->arena));
        return NULL;
    }
    *out = VALUE_NULL;
    return at + strlen("null");
}

static inline const char *read_value(struct json_input *input, const char *at, const struct json_plan *plan,
                                     struct value *out)
{
    at = json_skip_space(input, at);
    return at == input->end || *at == 'n' ? read_null(input, at, plan, out) : plan->read(input, at, plan, out);
}

/* A complex number, or one entry of a map that is not an object. */
static const char *read_pair(struct json_input *input, const char *at, const struct json_plan *plan, struct value *pair)
{
    if (!(at = json_take(input, at, '[', "an array of two")) || !(at = read_value(input, at, plan->items, pair)) ||
        !(at = json_take(input, at, ',', "a comma")) || !(at = read_value(input, at, plan->items + 1, pair + 1)))
        return NULL;
    return json_take(input, at, ']', "] after two items");
}

static const char *read_complex(struct json_input *input, const char *at, const struct json_plan *plan,
                                struct value *out)
{
    struct value *parts = arena_alloc(input->arena, 2 * sizeof *parts);
    *out = (struct value){ .items = parts, .size = 2 };
    return read_pair(input, at, plan, parts);
}

static const char *read_member(struct json_input *input, const char *at, const struct json_plan *plan,
                               struct value *pair)
{
    if (!(at = read_value(input, at, plan->items, pair)) || !(at = json_take(input, at, ':', "a colon")))
        return NULL;
    return read_value(input, at, plan->items + 1, pair + 1);
}

static inline const char *read_element(struct json_input *input, const char *at, const struct json_plan *plan,
                                       struct value *out)
{
    return read_value(input, at, plan->items, out);
}

static struct value *doubled(const struct value *items, size_t count, struct arena *arena)
{
    return memcpy(arena_alloc(arena, 2 * count * sizeof *items), items, count * sizeof *items);
}

/* `at` is behind the opening bracket. Inlined, so that each kind of collection gets a loop of its own. */
static inline __attribute__((always_inline)) const char *read_collection(struct json_input *input, const char *at,
                                                                         const struct json_plan *plan, char closer,
                                                                         json_read_fn *read_entry, struct value *out)
{
    const struct type *type = plan->type;
    size_t stride = type->key ? 2 : 1, capacity = FIRST_CAPACITY;
    struct value *items = arena_alloc(input->arena, capacity * stride * sizeof *items);
    uint32_t count = 0;
    for (; json_next_item(input, &at, !count, closer); count++) {
        if (type->bound && count == type->bound) {
            error_set(input->err, "the %s has more entries than its bound of %u", type_kind_name(type->kind), count);
            return NULL;
        }
        if (count == capacity) {
            items = doubled(items, capacity * stride, input->arena);
            capacity *= 2;
        }
        at = read_entry(input, at, plan, &items[count * stride]);
    }
    *out = (struct value){ .items = items, .size = count };
    return at && (type->kind == TYPE_LIST || value_check_unique(type, out, input->arena, input->err)) ? at : NULL;
}

static const char *read_array(struct json_input *input, const char *at, const struct json_plan *plan, struct value *out)
{
    return read_collection(input, json_take(input, at, '[', "an array"), plan, ']', read_element, out);
}

static const char *read_map(struct json_input *input, const char *at, const struct json_plan *plan, struct value *out)
{
    if (json_is_object_map(plan->type))
        return read_collection(input, json_take(input, at, '{', "an object"), plan, '}', read_member, out);
    return read_collection(input, json_take(input, at, '[', "an array of [key, value]"), plan, ']', read_pair, out);
}

static inline const char *read_field(struct json_input *input, const char *at, const struct json_plan *field,
                                     bool wanted, struct value *out)
{
    if (LIKELY(wanted)) {
        at = read_value(input, at, field, out);
    } else {
        at = json_skip_value(input, at, field->depth - 1);
        *out = VALUE_NULL;
    }
    if (UNLIKELY(!at))
        error_in_column(input->err, field->name);
    return at;
}

static const char *refuse_field(struct json_input *input, const struct json_plan *field, const char *reason)
{
    error_set(input->err, "%s", reason);
    error_in_column(input->err, field->name);
    return NULL;
}

/* Reads a name and its colon. The index is -1 for an unknown field. A sender keeps to one order, so the guess is the
 * field that followed `previous` last time. */
static inline const char *identify_field(struct json_input *input, const char *at, const struct json_plan *tuple,
                                         int previous, int *index)
{
    uint32_t *follower = &tuple->followers[previous + 1];
    struct bytes guess = bytes_after(tuple->items[*follower].key, 1), name;
    at = json_skip_space(input, at);
    if (block_starts_with(at, input->end, guess)) {
        *index = (int)*follower;
        return at + guess.size;
    }
    at = json_read_name(input, at, &name);
    *index = at ? name_index_find(&tuple->names, name) : -1;
    if (*index >= 0)
        *follower = (uint32_t)*index;
    return at;
}

/* Reads the rest of an object, of which the first `known` fields are in `values`. */
static const char *read_fields_in_any_order(struct json_input *input, const char *at, const struct json_plan *tuple,
                                            const bool *wanted, uint32_t known, struct value *values)
{
    for (uint32_t i = known; i < tuple->type->count; i++)
        values[i].size = unseen;
    int previous = (int)known - 1, index;
    for (bool first = !known; json_next_item(input, &at, first, '}'); first = false) {
        if (!(at = identify_field(input, at, tuple, previous, &index)))
            return NULL;
        if (index < 0) {
            at = json_skip_value(input, at, tuple->depth);
            continue;
        }
        if (values[index].size != unseen)
            return refuse_field(input, &tuple->items[index], "the field is given twice");
        at = read_field(input, at, &tuple->items[index], !wanted || wanted[index], &values[index]);
        previous = index;
    }
    for (uint32_t i = known; at && i < tuple->type->count; i++) {
        if (values[i].size != unseen)
            continue;
        if (!tuple->items[i].type->optional)
            return refuse_field(input, &tuple->items[i], "the field is missing, and is not optional");
        values[i] = VALUE_NULL;
        input->absent_fields++;
    }
    if (UNLIKELY(at && input->absent_fields > ROW_MAX_FREE_FIELDS)) {
        error_set(input->err, "the row's objects leave out more than %d fields in all", ROW_MAX_FREE_FIELDS);
        return NULL;
    }
    return at;
}

/* As long as the text is as the writer would have it, each name takes one comparison. */
static const char *read_fields(struct json_input *input, const char *at, const struct json_plan *tuple,
                               const bool *wanted, struct value *out)
{
    uint32_t count = tuple->type->count, known = 0;
    struct value *values = arena_alloc(input->arena, count * sizeof *values);
    *out = (struct value){ .items = values, .size = count };
    for (const struct json_plan *field = tuple->items; known < count && block_starts_with(at, input->end, field->key);
         field++, known++)
        if (!(at = read_field(input, at + field->key.size, field, !wanted || wanted[known], &values[known])))
            return NULL;
    if (known == count && json_is_at(input, at, '}'))
        return at + 1;
    return read_fields_in_any_order(input, known ? at : json_take(input, at, '{', "an object"), tuple, wanted, known,
                                    values);
}

static const char *read_tuple(struct json_input *input, const char *at, const struct json_plan *plan, struct value *out)
{
    return read_fields(input, at, plan, NULL, out);
}

static json_read_fn *reader_for(const struct type *type)
{
    if (!type_is_composite(type))
        return type_is_complex(type) ? read_complex : json_scalar_reader(type);
    return type->kind == TYPE_TUPLE ? read_tuple : type->kind == TYPE_MAP ? read_map : read_array;
}

static bool plan_field_names(struct json_plan *tuple, struct arena *arena, struct error *err)
{
    uint32_t count = tuple->type->count;
    tuple->followers = arena_calloc(arena, count + 1, sizeof *tuple->followers);
    for (uint32_t i = 0; i < count; i++) {
        tuple->followers[i] = i;
        tuple->items[i].name = tuple->type->fields[i].name;
        if (!json_render_key(tuple->type, i, arena, &tuple->items[i].key, err))
            return false;
    }
    return true;
}

static bool plan_type(struct json_plan *plan, const struct type *type, unsigned depth, struct arena *arena,
                      struct error *err)
{
    *plan = (struct json_plan){ .read = reader_for(type), .type = type, .depth = depth };
    if (type->kind == TYPE_TUPLE || type->kind == TYPE_ENUM)
        plan->names = name_index_of(type, arena);
    if (!type_is_composite(type) && !type_is_complex(type))
        return true;
    size_t count = type_item_count(type, &(struct value){ .size = 1 });
    plan->items = arena_alloc(arena, count * sizeof *plan->items);
    for (size_t i = 0; i < count; i++)
        if (!plan_type(&plan->items[i], type_of_item(type, i), depth + 1, arena, err))
            return false;
    return type->kind != TYPE_TUPLE || plan_field_names(plan, arena, err);
}

struct json_plan *json_plan_new(const struct type *type, struct arena *arena, struct error *err)
{
    struct json_plan *plan = arena_alloc(arena, sizeof *plan);
    return plan_type(plan, type, 1, arena, err) ? plan : NULL;
}

bool json_read(const struct json_plan *plan, struct bytes text, const bool *wanted, struct arena *arena,
               struct value *out, struct error *err)
{
    struct json_input input = { text.data, text.data + text.size, arena, err };
    const char *at = plan->type->kind == TYPE_TUPLE ? read_fields(&input, text.data, plan, wanted, out)
                                                    : read_value(&input, text.data, plan, out);
    if (!at)
        return false;
    at = json_skip_space(&input, at);
    return at == input.end || json_expected(&input, at, "nothing more");
}
