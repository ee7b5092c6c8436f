#include "gateway/kafka/position.h"

struct kafka_place *kafka_position_at(struct kafka_position *position, int32_t partition)
{
    if (partition >= position->count) {
        position->places = xrealloc(position->places, (size_t)partition + 1, sizeof *position->places);
        while (position->count <= partition)
            position->places[position->count++] = (struct kafka_place){ 0 };
    }
    return &position->places[partition];
}

void kafka_position_copy(struct kafka_position *position, const struct kafka_position *from)
{
    position->count = 0;
    for (int32_t partition = from->count - 1; partition >= 0; partition--)
        *kafka_position_at(position, partition) = from->places[partition];
}

void kafka_position_set_offsets(struct kafka_position *position, const int64_t *offsets, int32_t count)
{
    position->count = 0;
    for (int32_t partition = count - 1; partition >= 0; partition--)
        kafka_position_at(position, partition)->next = offsets[partition];
}

/* [next] or [next, last, digest]. A topic may have thousands, and each commit stores them all. */
static bool parse_place(json_t *json, struct kafka_place *place)
{
    json_int_t next = 0;
    json_int_t last = 0;
    json_int_t digest = 0;
    bool has_last = json_unpack(json, "[III!]", &next, &last, &digest) == 0;
    if (!has_last && json_unpack(json, "[I!]", &next) != 0)
        return false;
    *place = (struct kafka_place){ next, has_last, last, (uint64_t)digest };
    return next >= 0 && (!has_last || (last >= 0 && last < next));
}

bool kafka_position_from_json(struct kafka_position *position, const json_t *json, struct error *err)
{
    const json_t *places = json_object_get(json, "partitions");
    bool valid = json_is_array(places);
    position->count = 0;
    for (size_t i = json_array_size(places); valid && i-- > 0;)
        valid = parse_place(json_array_get(places, i), kafka_position_at(position, (int32_t)i));
    return valid ||
           error_set(err, "the stored position is not one in a Kafka topic; set a new one with wavegate reset");
}

json_t *kafka_position_to_json(const struct kafka_position *position)
{
    json_t *places = json_array();
    for (const struct kafka_place *place = position->places; place < position->places + position->count; place++)
        json_array_append_new(places, json_pack(place->has_last ? "[III]" : "[I]", (json_int_t)place->next,
                                                (json_int_t)place->last, (json_int_t)place->digest));
    return allocated(json_pack("{so}", "partitions", places));
}

void kafka_position_free(struct kafka_position *position)
{
    free(position->places);
    *position = (struct kafka_position){ 0 };
}
