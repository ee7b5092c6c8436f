#include "gateway/kafka/position.h"

#include <stdio.h>

enum { MAX_PARTITIONS = 1000000 };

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

static bool parse_member(struct kafka_position *position, const char *name, json_t *place, int32_t only)
{
    char *end;
    long partition = strtol(name, &end, 10);
    if (end == name || *end || partition < 0 || partition >= MAX_PARTITIONS)
        return false;
    return !kafka_takes_partition(only, (int32_t)partition) ||
           parse_place(place, kafka_position_at(position, (int32_t)partition));
}

bool kafka_position_from_json(struct kafka_position *position, const json_t *json, int32_t only, struct error *err)
{
    bool valid = json_is_object(json);
    position->count = 0;
    const char *name;
    json_t *place;
    json_object_foreach ((json_t *)json, name, place)
        valid = valid && parse_member(position, name, place, only);
    return valid ||
           error_set(err, "the stored position is not one in a Kafka topic; set a new one with wavegate reset");
}

json_t *kafka_position_to_json(const struct kafka_position *position, int32_t only)
{
    json_t *places = allocated(json_object());
    for (int32_t partition = 0; partition < position->count; partition++) {
        if (!kafka_takes_partition(only, partition))
            continue;
        const struct kafka_place *place = &position->places[partition];
        char name[12];
        snprintf(name, sizeof name, "%d", partition);
        json_object_set_new(places, name,
                            json_pack(place->has_last ? "[III]" : "[I]", (json_int_t)place->next,
                                      (json_int_t)place->last, (json_int_t)place->digest));
    }
    return places;
}

void kafka_position_free(struct kafka_position *position)
{
    free(position->places);
    *position = (struct kafka_position){ 0 };
}
