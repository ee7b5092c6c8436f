/* Finding and replacing in text, in time that is linear in the sizes of the arguments. */
#include <xxhash.h>

#include "gateway/transform/characters.h"
#include "gateway/transform/functions.h"

/* Moves `text` past the first `part` in it, and sets what stood before. An empty part is never found. */
static bool skip_past(struct bytes *text, struct bytes part, struct bytes *before)
{
    const char *found = part.size && text->size ? memmem(text->data, text->size, part.data, part.size) : NULL;
    if (!found)
        return false;
    *before = (struct bytes){ text->data, (size_t)(found - text->data) };
    *text = bytes_after(*text, before->size + part.size);
    return true;
}

static bool apply_contains(const struct expression *call, const struct value *arguments, struct evaluation *row,
                           struct value *out)
{
    struct bytes text = value_bytes(&arguments[0]), part = value_bytes(&arguments[1]), before;
    return return_boolean(out, !part.size || skip_past(&text, part, &before));
}

enum text_end { AT_START, AT_END };

static bool apply_has_at_end(const struct expression *call, const struct value *arguments, struct evaluation *row,
                             struct value *out)
{
    struct bytes text = value_bytes(&arguments[0]), part = value_bytes(&arguments[1]);
    if (part.size > text.size)
        return return_boolean(out, false);
    size_t offset = call->variant == AT_START ? 0 : text.size - part.size;
    return return_boolean(out, bytes_equal((struct bytes){ text.data + offset, part.size }, part));
}

static bool apply_field(const struct expression *call, const struct value *arguments, struct evaluation *row,
                        struct value *out)
{
    struct bytes text = value_bytes(&arguments[0]), delimiter = value_bytes(&arguments[1]), field;
    for (int64_t number = 1; number < arguments[2].integer; number++)
        if (!skip_past(&text, delimiter, &field))
            return return_text(out, bytes_of(""));
    struct bytes rest = text;
    int64_t wanted = call->count == 4 && arguments[3].integer > 1 ? arguments[3].integer : 1;
    while (wanted--)
        if (!skip_past(&rest, delimiter, &field))
            return return_text(out, text);
    return return_text(out, (struct bytes){ text.data, text.size - rest.size - delimiter.size });
}

static bool apply_field_count(const struct expression *call, const struct value *arguments, struct evaluation *row,
                              struct value *out)
{
    struct bytes text = value_bytes(&arguments[0]), field;
    int64_t count = text.size > 0;
    while (skip_past(&text, value_bytes(&arguments[1]), &field))
        count++;
    return return_integer(out, count);
}

static bool apply_change(const struct expression *call, const struct value *arguments, struct evaluation *row,
                         struct value *out)
{
    struct bytes text = value_bytes(&arguments[0]), before;
    while (skip_past(&text, value_bytes(&arguments[1]), &before)) {
        if (!evaluation_check_text(row, row->text.size + before.size + arguments[2].size))
            return false;
        buffer_append(&row->text, before.data, before.size);
        buffer_append(&row->text, arguments[2].data, arguments[2].size);
    }
    buffer_append(&row->text, text.data, text.size);
    return evaluation_take_text(row, out);
}

/* Matches that may overlap, by Knuth, Morris and Pratt: starting memmem anew behind each would take quadratic time. */
struct matches {
    struct bytes part;
    uint32_t *fallback; /* for each size of a partial match, the next smaller one that is also a match */
    int64_t count;
    size_t last_offset;
};

static uint32_t extend_match(const struct matches *matches, uint32_t size, char next)
{
    while (size && (size == matches->part.size || matches->part.data[size] != next))
        size = matches->fallback[size];
    return size + (matches->part.data[size] == next);
}

/* Stops after `most` of them. The part is not empty. */
static bool find_matches(const struct value *arguments, int64_t most, struct evaluation *row, struct matches *matches)
{
    struct bytes text = value_bytes(&arguments[0]), part = value_bytes(&arguments[1]);
    *matches = (struct matches){ part };
    if (part.size > text.size)
        return true;
    size_t table_size = (part.size + 1) * sizeof *matches->fallback;
    if (!evaluation_charge(row, table_size))
        return false;
    matches->fallback = arena_alloc(row->arena, table_size);
    matches->fallback[1] = 0;
    for (size_t size = 1; size < part.size; size++)
        matches->fallback[size + 1] = extend_match(matches, matches->fallback[size], part.data[size]);

    uint32_t size = 0;
    for (size_t i = 0; i < text.size && matches->count < most; i++) {
        size = extend_match(matches, size, text.data[i]);
        if (size == part.size) {
            matches->count++;
            matches->last_offset = i + 1 - size;
        }
    }
    return true;
}

static bool apply_count(const struct expression *call, const struct value *arguments, struct evaluation *row,
                        struct value *out)
{
    struct matches matches;
    if (!arguments[1].size)
        return return_integer(out, characters_count(value_bytes(&arguments[0])));
    return find_matches(arguments, INT64_MAX, row, &matches) && return_integer(out, matches.count);
}

static bool apply_index(const struct expression *call, const struct value *arguments, struct evaluation *row,
                        struct value *out)
{
    struct matches matches;
    int64_t wanted = arguments[2].integer;
    if (!arguments[1].size || wanted < 1)
        return return_integer(out, wanted >= 1);
    if (!find_matches(arguments, wanted, row, &matches))
        return false;
    struct bytes before = { arguments[0].data, matches.last_offset };
    return return_integer(out, matches.count == wanted ? characters_count(before) + 1 : 0);
}

/* A hash table from a character to its replacement, which is empty if the character is dropped. */
struct character_map {
    struct replacement {
        struct bytes from, to;
    } * slots;
    size_t mask;
};

static struct replacement *slot_for(const struct character_map *map, struct bytes character)
{
    size_t index = XXH3_64bits(character.data, character.size) & map->mask;
    while (map->slots[index].from.size && !bytes_equal(map->slots[index].from, character))
        index = (index + 1) & map->mask;
    return &map->slots[index];
}

static bool make_map(struct bytes from, struct bytes to, struct evaluation *row, struct character_map *map)
{
    size_t capacity = 2;
    while (capacity < 2 * from.size)
        capacity *= 2;
    if (!evaluation_charge(row, capacity * sizeof *map->slots))
        return false;
    *map = (struct character_map){ arena_calloc(row->arena, capacity, sizeof *map->slots), capacity - 1 };
    while (from.size) {
        struct replacement replacement = { character_take(&from), to.size ? character_take(&to) : to };
        struct replacement *slot = slot_for(map, replacement.from);
        if (!slot->from.size)
            *slot = replacement;
    }
    return true;
}

static bool apply_convert(const struct expression *call, const struct value *arguments, struct evaluation *row,
                          struct value *out)
{
    struct character_map map;
    if (call->plan)
        map = *(const struct character_map *)call->plan;
    else if (!make_map(value_bytes(&arguments[0]), value_bytes(&arguments[1]), row, &map))
        return false;
    for (struct bytes text = value_bytes(&arguments[2]); text.size;) {
        struct bytes character = character_take(&text);
        const struct replacement *slot = slot_for(&map, character);
        if (slot->from.size)
            character = slot->to;
        buffer_append(&row->text, character.data, character.size);
    }
    return evaluation_take_text(row, out);
}

static bool plan_convert(struct compiler *compiler, struct expression *call)
{
    const struct expression *from = call->arguments[0], *to = call->arguments[1];
    if (!expression_is_known(from) || !expression_is_known(to))
        return true;
    struct evaluation planning = { .arena = compiler->arena, .err = compiler->err };
    struct character_map *map = arena_alloc(compiler->arena, sizeof *map);
    call->plan = map;
    return make_map(value_bytes(&from->constant), value_bytes(&to->constant), &planning, map) ||
           place_mark(from->place, compiler->err);
}

const struct function search_functions[] = {
    { "Contains", { A_TEXT, A_TEXT }, TYPE_BOOLEAN, apply_contains },
    { "StartsWith", { A_TEXT, A_TEXT }, TYPE_BOOLEAN, apply_has_at_end, .variant = AT_START },
    { "EndsWith", { A_TEXT, A_TEXT }, TYPE_BOOLEAN, apply_has_at_end, .variant = AT_END },
    { "Field", { A_TEXT, A_TEXT, AN_INTEGER, AN_INTEGER }, TYPE_RSTRING, apply_field, .optional_parameters = 1 },
    { "Dcount", { A_TEXT, A_TEXT }, TYPE_INT64, apply_field_count },
    { "Count", { A_TEXT, A_TEXT }, TYPE_INT64, apply_count },
    { "Index", { A_TEXT, A_TEXT, AN_INTEGER }, TYPE_INT64, apply_index },
    { "Change", { A_TEXT, A_TEXT, A_TEXT }, TYPE_RSTRING, apply_change },
    { "Convert", { A_TEXT, A_TEXT, A_TEXT }, TYPE_RSTRING, apply_convert, .plan = plan_convert },
    { 0 },
};
