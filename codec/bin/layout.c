#include "codec/bin/layout.h"

#include <inttypes.h>

#include "codec/scalar/calendar.h"

/* The bytes of a scalar that always has the same number, else 0. */
static size_t scalar_size(const struct bin_node *node)
{
    static const uint8_t sizes[TYPE_TUPLE + 1] = {
        [TYPE_BOOLEAN] = 1,   [TYPE_INT8] = 1,       [TYPE_INT16] = 2,      [TYPE_INT32] = 4,       [TYPE_INT64] = 8,
        [TYPE_UINT8] = 1,     [TYPE_UINT16] = 2,     [TYPE_UINT32] = 4,     [TYPE_UINT64] = 8,      [TYPE_FLOAT32] = 4,
        [TYPE_FLOAT64] = 8,   [TYPE_DECIMAL32] = 4,  [TYPE_DECIMAL64] = 8,  [TYPE_DECIMAL128] = 16, [TYPE_DECIMAL] = 21,
        [TYPE_COMPLEX32] = 8, [TYPE_COMPLEX64] = 16, [TYPE_TIMESTAMP] = 16, [TYPE_DATE] = 8,        [TYPE_TIME] = 12,
        [TYPE_DATETIME] = 12, [TYPE_ENUM] = 4,
    };
    if (node->kind == TYPE_RSTRING && node->count_width)
        return node->count_width + (size_t)node->type->bound + 1;
    return sizes[node->kind];
}

static size_t item_node_count(const struct type *type)
{
    if (type->kind == TYPE_TUPLE)
        return type->count;
    return type->key || type_is_complex(type) ? 2 : type->element != NULL;
}

static size_t flags_size(const struct bin_node *collection)
{
    return collection->kind == TYPE_LIST ? 0 : collection->type->bound;
}

/* Of a value that is not null. */
static size_t least_present_size(const struct bin_node *node)
{
    size_t size = scalar_size(node);
    if (size)
        return size;
    if (node->count_width)
        return node->count_width + node->type->bound * bin_least_member_size(node) + flags_size(node);
    if (node->kind != TYPE_TUPLE)
        return node->kind == TYPE_BLOB ? 8 : 1 + (node->kind == TYPE_XML);
    for (uint32_t i = 0; i < node->type->count; i++)
        size += node->items[i].least_size;
    return size;
}

/* Steps under construction, and the fixed bytes that no step has taken yet. */
struct step_list {
    struct buffer steps;
    size_t fixed;
};

static void add_step(struct step_list *list, struct bin_step step)
{
    step.fixed += list->fixed;
    list->fixed = 0;
    buffer_append(&list->steps, &step, sizeof step);
}

static void add_steps_of_items(struct step_list *list, const struct bin_node *node)
{
    for (size_t i = 0; i < item_node_count(node->type); i++) {
        const struct bin_step *step = node->items[i].steps;
        for (; step->kind != STEP_END; step++)
            add_step(list, *step);
        list->fixed += step->fixed;
    }
}

static const struct bin_step *finish_steps(struct step_list *list, struct arena *arena)
{
    add_step(list, (struct bin_step){ .kind = STEP_END });
    const struct bin_step *steps = memcpy(arena_alloc(arena, list->steps.size), list->steps.data, list->steps.size);
    buffer_free(&list->steps);
    return steps;
}

static void add_collection_steps(struct step_list *list, const struct bin_node *node, struct arena *arena)
{
    struct step_list member = { 0 };
    add_steps_of_items(&member, node);
    struct bin_step step = { .inner = finish_steps(&member, arena), .unit = bin_least_member_size(node) };
    bool fixed_members = step.inner->kind == STEP_END;
    if (!node->count_width) {
        step.kind = fixed_members ? STEP_UNITS : STEP_MEMBERS;
        add_step(list, step);
    } else if (fixed_members) {
        list->fixed += least_present_size(node);
    } else {
        step.fixed = node->count_width;
        step.kind = STEP_SLOTS;
        step.slots = node->type->bound;
        add_step(list, step);
        list->fixed += flags_size(node);
    }
}

static const struct bin_step *plan_steps(const struct bin_node *node, struct arena *arena)
{
    struct step_list list = { .fixed = scalar_size(node) };
    if (node->kind == TYPE_TUPLE)
        add_steps_of_items(&list, node);
    else if (node->type->element)
        add_collection_steps(&list, node, arena);
    else if (node->kind == TYPE_USTRING)
        add_step(&list, (struct bin_step){ .kind = STEP_UNITS, .unit = 2 });
    else if (node->kind == TYPE_BLOB)
        add_step(&list, (struct bin_step){ .kind = STEP_BLOB });
    else if (!list.fixed)
        add_step(&list, (struct bin_step){ .kind = STEP_STRING, .unit = 1, .fixed = node->kind == TYPE_XML });
    if (node->optional)
        add_step(&list, (struct bin_step){ .kind = STEP_OPTIONAL, .inner = finish_steps(&list, arena) });
    return finish_steps(&list, arena);
}

static uint8_t count_width(uint32_t bound)
{
    if (bound > UINT8_MAX)
        return bound > UINT16_MAX ? 4 : 2;
    return bound > 0;
}

static bool default_is_zeros(const struct bin_node *node)
{
    if (node->optional || (node->type->element && !node->count_width))
        return true;
    for (size_t i = 0; i < item_node_count(node->type); i++)
        if (!node->items[i].default_is_zeros)
            return false;
    return node->kind != TYPE_XML && (node->kind == TYPE_DECIMAL || !type_is_decimal(node->type));
}

static bool plan_node(const struct type *type, size_t limit, struct arena *arena, struct bin_node *node,
                      struct error *err)
{
    size_t count = item_node_count(type);
    struct bin_node *items = arena_calloc(arena, count, sizeof *items);
    for (size_t i = 0; i < count; i++)
        if (!plan_node(type_of_item(type, i), limit, arena, &items[i], err))
            return type->kind == TYPE_TUPLE && error_in_column(err, type->fields[i].name);

    *node = (struct bin_node){ type->kind, type->optional, count_width(type->bound), type, items };
    size_t least = least_present_size(node);
    if (least > limit)
        return error_set(err, "%.200s takes at least %zu bytes as bin, and max_tuple_size is %zu",
                         type_text(type, arena), least, limit);
    node->least_size = type->optional ? 1 : least;
    node->default_is_zeros = default_is_zeros(node);
    node->steps = plan_steps(node, arena);
    return true;
}

const struct bin_node *bin_plan(const struct type *tuple, size_t *max_tuple_size, struct arena *arena,
                                struct error *err)
{
    if (*max_tuple_size > INT32_MAX)
        *max_tuple_size = INT32_MAX;
    struct bin_node *root = arena_alloc(arena, sizeof *root);
    return plan_node(tuple, *max_tuple_size, arena, root, err) ? root : NULL;
}

void bin_refuse_enum(const struct type *type, uint64_t position, struct error *err)
{
    error_set(err, "expected an enum position from 0 to %u, found %" PRIu64, type->count - 1, position);
}

void bin_refuse_nanos(uint32_t nanos, struct error *err)
{
    error_set(err, "expected nanoseconds below %d, found %u", NANOS_PER_SECOND, nanos);
}
