#include "gateway/kafka/outbox.h"

#include <sys/queue.h>

#include "gateway/core/loop.h"

#define RUN_BYTES (512 * KIB)

struct entry {
    struct kafka_record record;
    bool ends_wave;
    struct chunk *chunk;
    struct entry *next; /* in its partition, until it is sent */
};

/* The records of one round, which stay together until the last of them is delivered. */
struct chunk {
    LIST_ENTRY(chunk) link;
    struct buffer bytes;
    size_t memory;
    size_t references;
    struct entry entries[];
};

/* The records that are not sent yet. */
struct partition {
    struct entry *first;
    struct entry *last;
    bool in_wave;
};

struct kafka_outbox {
    struct kafka_client *client;
    struct kafka_outbox_options options;

    struct partition *partitions;
    int32_t partition_count;
    int32_t *wave; /* the partitions that are `in_wave` */
    size_t wave_count;

    uint32_t run; /* of rows without a key: its number chooses the partition */
    size_t run_records;
    size_t run_bytes;

    LIST_HEAD(, chunk) chunks;
    struct chunk *round;
    size_t bytes_per_record; /* in the last round */
    size_t memory;
    size_t awaited;

    rd_kafka_message_t batch[256];
    int batch_count;
};

struct kafka_outbox *kafka_outbox_new(struct kafka_client *client, struct kafka_outbox_options options)
{
    struct kafka_outbox *outbox = NEW(struct kafka_outbox);
    outbox->client = client;
    outbox->options = options;
    outbox->run = (uint32_t)loop_now(); /* so that short runs of a job do not all fill the same partition */
    return outbox;
}

static struct chunk *new_chunk(struct kafka_outbox *outbox, size_t count)
{
    size_t size = sizeof(struct chunk) + count * sizeof(struct entry);
    struct chunk *chunk = xrealloc(NULL, 1, size);
    *chunk = (struct chunk){ .memory = size };
    LIST_INSERT_HEAD(&outbox->chunks, chunk, link);
    return chunk;
}

/* From here on the chunk's bytes do not move. */
static void seal_chunk(struct kafka_outbox *outbox, struct chunk *chunk)
{
    chunk->memory += chunk->bytes.capacity;
    outbox->memory += chunk->memory;
}

static void free_chunk(struct chunk *chunk)
{
    buffer_free(&chunk->bytes);
    free(chunk);
}

static void release_chunk(struct kafka_outbox *outbox, struct chunk *chunk)
{
    if (--chunk->references)
        return;
    outbox->memory -= chunk->memory;
    LIST_REMOVE(chunk, link);
    free_chunk(chunk);
}

void kafka_outbox_free(struct kafka_outbox *outbox)
{
    for (struct chunk *chunk = LIST_FIRST(&outbox->chunks), *next; chunk; chunk = next) {
        next = LIST_NEXT(chunk, link);
        free_chunk(chunk);
    }
    free(outbox->partitions);
    free(outbox->wave);
    free(outbox);
}

void kafka_outbox_set_partitions(struct kafka_outbox *outbox, int32_t count)
{
    if (count <= outbox->partition_count)
        return;
    outbox->partitions = xrealloc(outbox->partitions, (size_t)count, sizeof *outbox->partitions);
    outbox->wave = xrealloc(outbox->wave, (size_t)count, sizeof *outbox->wave);
    while (outbox->partition_count < count)
        outbox->partitions[outbox->partition_count++] = (struct partition){ 0 };
}

struct buffer *kafka_outbox_begin(struct kafka_outbox *outbox, size_t count)
{
    outbox->round = new_chunk(outbox, count);
    size_t expected = count * outbox->bytes_per_record;
    buffer_reserve(&outbox->round->bytes, expected < MIB ? expected + expected / 8 : MIB);
    return &outbox->round->bytes;
}

static void end_run(struct kafka_outbox *outbox)
{
    outbox->run++;
    outbox->run_records = 0;
    outbox->run_bytes = 0;
}

static int32_t choose_partition(struct kafka_outbox *outbox, const struct kafka_record *record)
{
    if (record->keyed)
        return rd_kafka_msg_partitioner_murmur2(outbox->client->topic, outbox->round->bytes.data + record->offset,
                                                record->key_size, outbox->partition_count, NULL, NULL);
    if (outbox->run_records == KAFKA_BATCH_RECORDS || outbox->run_bytes >= RUN_BYTES)
        end_run(outbox);
    outbox->run_records++;
    outbox->run_bytes += record->value_size;
    return (int32_t)(outbox->run % (uint32_t)outbox->partition_count);
}

void kafka_outbox_add(struct kafka_outbox *outbox, const struct kafka_record *record)
{
    struct chunk *chunk = outbox->round;
    struct entry *entry = &chunk->entries[chunk->references++];
    *entry = (struct entry){ .record = *record, .chunk = chunk };

    int32_t number = choose_partition(outbox, record);
    struct partition *partition = &outbox->partitions[number];
    *(partition->first ? &partition->last->next : &partition->first) = entry;
    partition->last = entry;
    if (!partition->in_wave && outbox->options.marks_waves) {
        partition->in_wave = true;
        outbox->wave[outbox->wave_count++] = number;
    }
}

static void close_wave(struct kafka_outbox *outbox, bool ended)
{
    while (outbox->wave_count) {
        struct partition *partition = &outbox->partitions[outbox->wave[--outbox->wave_count]];
        partition->last->ends_wave = ended;
        partition->in_wave = false;
    }
}

void kafka_outbox_end_wave(struct kafka_outbox *outbox)
{
    close_wave(outbox, true);
}

static rd_kafka_message_t message_of(struct entry *entry)
{
    const struct kafka_record *record = &entry->record;
    char *key = entry->chunk->bytes.data + record->offset;
    return (rd_kafka_message_t){ .key = record->keyed ? key : NULL,
                                 .key_len = record->key_size,
                                 .payload = key + record->key_size,
                                 .len = record->value_size,
                                 ._private = entry };
}

static rd_kafka_resp_err_t send_batch(struct kafka_outbox *outbox, int32_t partition)
{
    int count = outbox->batch_count;
    outbox->batch_count = 0;
    if (!count || rd_kafka_produce_batch(outbox->client->topic, partition, 0, outbox->batch, count) == count)
        return RD_KAFKA_RESP_ERR_NO_ERROR;
    for (int i = 0; i < count; i++)
        if (outbox->batch[i].err)
            return outbox->batch[i].err;
    return RD_KAFKA_RESP_ERR__FAIL;
}

/* A batch cannot carry headers. */
static rd_kafka_resp_err_t send_wave_end(struct kafka_outbox *outbox, int32_t partition, struct entry *entry)
{
    rd_kafka_resp_err_t code = send_batch(outbox, partition);
    if (code)
        return code;
    rd_kafka_message_t message = message_of(entry);
    return rd_kafka_producev(outbox->client->handle, RD_KAFKA_V_RKT(outbox->client->topic),
                             RD_KAFKA_V_PARTITION(partition), RD_KAFKA_V_KEY(message.key, message.key_len),
                             RD_KAFKA_V_VALUE(message.payload, message.len), RD_KAFKA_V_OPAQUE(entry),
                             RD_KAFKA_V_HEADER(KAFKA_WAVE_HEADER, "", 0), RD_KAFKA_V_END);
}

static rd_kafka_resp_err_t send_entry(struct kafka_outbox *outbox, int32_t partition, struct entry *entry)
{
    outbox->awaited++;
    if (entry->ends_wave)
        return send_wave_end(outbox, partition, entry);
    outbox->batch[outbox->batch_count++] = message_of(entry);
    return outbox->batch_count == COUNT_OF(outbox->batch) ? send_batch(outbox, partition) : RD_KAFKA_RESP_ERR_NO_ERROR;
}

/* A record that waits for the end of its wave gets a chunk to itself, or it would keep a whole round in memory. */
static struct entry *set_apart(struct kafka_outbox *outbox, struct entry *entry)
{
    struct chunk *chunk = new_chunk(outbox, 1);
    struct entry *copy = &chunk->entries[chunk->references++];
    *copy = (struct entry){ .record = entry->record, .chunk = chunk };
    copy->record.offset = 0;
    size_t size = (size_t)entry->record.key_size + entry->record.value_size;
    memcpy(buffer_reserve(&chunk->bytes, size), entry->chunk->bytes.data + entry->record.offset, size);
    seal_chunk(outbox, chunk);
    release_chunk(outbox, entry->chunk);
    return copy;
}

static rd_kafka_resp_err_t send_partition(struct kafka_outbox *outbox, int32_t number)
{
    struct partition *partition = &outbox->partitions[number];
    struct entry *held = partition->in_wave ? partition->last : NULL;
    for (struct entry *entry = partition->first; entry != held; entry = entry->next) {
        rd_kafka_resp_err_t code = send_entry(outbox, number, entry);
        if (code)
            return code;
    }
    if (held && held->chunk == outbox->round)
        held = set_apart(outbox, held);
    partition->first = partition->last = held;
    return send_batch(outbox, number);
}

static bool send_partitions(struct kafka_outbox *outbox, struct error *err)
{
    for (int32_t number = 0; number < outbox->partition_count; number++)
        if (outbox->partitions[number].first && !kafka_succeeded(send_partition(outbox, number), "send rows", err))
            return false;
    return true;
}

bool kafka_outbox_send(struct kafka_outbox *outbox, struct error *err)
{
    struct chunk *chunk = outbox->round;
    if (chunk->references)
        outbox->bytes_per_record = chunk->bytes.size / chunk->references + 1;
    seal_chunk(outbox, chunk);
    chunk->references++;
    bool sent = send_partitions(outbox, err);
    outbox->round = NULL;
    release_chunk(outbox, chunk);
    return sent;
}

bool kafka_outbox_send_rest(struct kafka_outbox *outbox, struct error *err)
{
    close_wave(outbox, false);
    if (outbox->run_records)
        end_run(outbox);
    return send_partitions(outbox, err);
}

const struct kafka_record *kafka_outbox_record(const rd_kafka_message_t *message)
{
    const struct entry *entry = message->_private;
    return entry ? &entry->record : NULL;
}

void kafka_outbox_delivered(struct kafka_outbox *outbox, rd_kafka_event_t *report)
{
    for (const rd_kafka_message_t *message; (message = rd_kafka_event_message_next(report));) {
        struct entry *entry = message->_private;
        if (entry) {
            outbox->awaited--;
            release_chunk(outbox, entry->chunk);
        }
    }
}

bool kafka_outbox_is_waiting(const struct kafka_outbox *outbox)
{
    return outbox->awaited > 0;
}

bool kafka_outbox_is_full(const struct kafka_outbox *outbox)
{
    return outbox->awaited &&
           (outbox->awaited >= outbox->options.max_records || outbox->memory >= outbox->options.max_memory);
}

/* A length and the bytes that it counts. The length is a zig-zag varint. */
static size_t with_length(size_t size)
{
    size_t length_size = 1;
    for (size_t rest = size * 2; rest >= 128; rest /= 128)
        length_size++;
    return length_size + size;
}

size_t kafka_record_wire_size(const struct kafka_record *record)
{
    enum { BATCH_HEADER = 61, FIXED_FIELDS = 4 }; /* attributes, time, offset and header count: a byte each */
    return BATCH_HEADER + with_length(FIXED_FIELDS + with_length(record->key_size) + with_length(record->value_size));
}
