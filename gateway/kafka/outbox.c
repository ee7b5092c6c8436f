#include "gateway/kafka/outbox.h"

#include <sys/param.h>
#include <sys/queue.h>

#include "gateway/core/loop.h"

/* This much is worth a request. Rows without a key go to one partition until they amount to it. */
enum { WORTHWHILE_RECORDS = 1250, WORTHWHILE_BYTES = 512 * 1024 };

/* Each time that partitions join a transaction, the library spins for a millisecond and then asks the broker. So they
 * join together, and one commit's rows without a key take turns among only this many. */
enum { PARTITIONS_OF_A_COMMIT = 4 };

/* The most that the protocol adds to a record, with the wave's header, and to a batch. */
enum { RECORD_OVERHEAD = 36, BATCH_OVERHEAD = 600 };

struct amount {
    size_t records;
    size_t bytes;
};

struct entry {
    struct kafka_record record;
    bool ends_wave;
    bool set_apart;
    struct chunk *chunk;
    struct entry *next; /* in its partition, until it is sent */
};

/* The records of one round, which stay together until the last of them is delivered. Each partition's entries lie side
 * by side, and so do their bytes: when they are sent they have left the cache, and only then is reading them fast. */
struct chunk {
    LIST_ENTRY(chunk) link;
    size_t memory;
    size_t count;
    size_t references; /* the entries that are not delivered */
    char *bytes;       /* after the entries */
    struct entry entries[];
};

/* A record of the round that is under way. */
struct draft {
    struct kafka_record record;
    int32_t partition;
    bool wave_ends_after;
};

struct partition {
    struct entry *first; /* of those not sent yet */
    struct entry *last;
    struct amount unsent;
    struct amount in_round; /* how much is the partition's, and at the finish where its next record goes */
    size_t awaited;
    bool in_wave;
};

struct kafka_outbox {
    struct kafka_client *client;
    struct kafka_limits limits;
    bool marks_waves;

    struct partition *partitions;
    int32_t partition_count;
    int32_t *wave; /* the partitions that are `in_wave` */
    size_t wave_count;

    bool has_sent; /* in this commit */

    /* Of rows without a key. */
    int32_t first_partition, run_partition, runs_in_commit;
    struct amount in_run;

    LIST_HEAD(, chunk) chunks;
    struct buffer encoded; /* the round's */
    struct draft *drafts;
    size_t draft_count, draft_capacity;
    size_t memory;
    size_t unsent;
    size_t awaited;

    rd_kafka_message_t staged[256]; /* for one call of the library */
    int staged_count;
    int64_t now; /* in milliseconds since 1970, which saves the library a look at the clock for each record */
};

struct kafka_outbox *kafka_outbox_new(struct kafka_client *client, const struct kafka_limits *limits, bool marks_waves)
{
    struct kafka_outbox *outbox = NEW(struct kafka_outbox);
    outbox->client = client;
    outbox->limits = *limits;
    outbox->marks_waves = marks_waves;
    return outbox;
}

static struct chunk *new_chunk(struct kafka_outbox *outbox, struct amount amount)
{
    size_t memory = sizeof(struct chunk) + amount.records * sizeof(struct entry) + amount.bytes;
    struct chunk *chunk = xrealloc(NULL, 1, memory);
    *chunk = (struct chunk){ .memory = memory, .count = amount.records, .references = amount.records };
    chunk->bytes = (char *)(chunk->entries + amount.records);
    LIST_INSERT_HEAD(&outbox->chunks, chunk, link);
    outbox->memory += memory;
    return chunk;
}

/* Copies a record from `bytes` to the place `at`, which moves on. */
static struct entry *put_record(struct chunk *chunk, struct amount *at, const struct kafka_record *record,
                                const char *bytes)
{
    struct entry *entry = &chunk->entries[at->records++];
    *entry = (struct entry){ .record = *record, .chunk = chunk };
    entry->record.offset = at->bytes;
    memcpy(chunk->bytes + at->bytes, bytes + record->offset, kafka_record_size(record));
    at->bytes += kafka_record_size(record);
    return entry;
}

static void release_chunk(struct kafka_outbox *outbox, struct chunk *chunk)
{
    if (--chunk->references)
        return;
    outbox->memory -= chunk->memory;
    LIST_REMOVE(chunk, link);
    free(chunk);
}

static void free_round(struct kafka_outbox *outbox)
{
    buffer_free(&outbox->encoded);
    free(outbox->drafts);
    outbox->drafts = NULL;
    outbox->draft_capacity = 0;
}

void kafka_outbox_free(struct kafka_outbox *outbox)
{
    for (struct chunk *chunk = LIST_FIRST(&outbox->chunks), *next; chunk; chunk = next) {
        next = LIST_NEXT(chunk, link);
        free(chunk);
    }
    free_round(outbox);
    free(outbox->partitions);
    free(outbox->wave);
    free(outbox);
}

void kafka_outbox_set_partitions(struct kafka_outbox *outbox, int32_t count)
{
    if (count <= outbox->partition_count)
        return;
    if (!outbox->partition_count) /* so that short runs of a job do not all fill the same partition */
        outbox->first_partition = outbox->run_partition = (int32_t)(loop_now() % count);
    outbox->partitions = xrealloc(outbox->partitions, (size_t)count, sizeof *outbox->partitions);
    outbox->wave = xrealloc(outbox->wave, (size_t)count, sizeof *outbox->wave);
    while (outbox->partition_count < count)
        outbox->partitions[outbox->partition_count++] = (struct partition){ 0 };
}

struct buffer *kafka_outbox_begin(struct kafka_outbox *outbox, size_t count)
{
    if (count > outbox->draft_capacity) {
        outbox->draft_capacity = count + count / 4;
        outbox->drafts = xrealloc(outbox->drafts, outbox->draft_capacity, sizeof *outbox->drafts);
    }
    buffer_reserve(&outbox->encoded, 0);
    return &outbox->encoded;
}

static size_t size_in_batch(const struct kafka_record *record)
{
    return kafka_record_size(record) + RECORD_OVERHEAD;
}

static void count_in(struct amount *amount, const struct kafka_record *record)
{
    amount->records++;
    amount->bytes += size_in_batch(record);
}

static bool is_worthwhile(struct amount amount)
{
    return amount.records > WORTHWHILE_RECORDS || amount.bytes > WORTHWHILE_BYTES;
}

static void end_run(struct kafka_outbox *outbox)
{
    int32_t turn = ++outbox->runs_in_commit % MIN(PARTITIONS_OF_A_COMMIT, outbox->partition_count);
    outbox->run_partition = (outbox->first_partition + turn) % outbox->partition_count;
    outbox->in_run = (struct amount){ 0 };
}

static int32_t choose_partition(struct kafka_outbox *outbox, const struct kafka_record *record)
{
    if (record->keyed)
        return rd_kafka_msg_partitioner_murmur2(outbox->client->topic, outbox->encoded.data + record->offset,
                                                record->key_size, outbox->partition_count, NULL, NULL);
    if (is_worthwhile(outbox->in_run))
        end_run(outbox);
    count_in(&outbox->in_run, record);
    return outbox->run_partition;
}

struct kafka_record *kafka_outbox_draft(struct kafka_outbox *outbox, const struct row *row)
{
    struct draft *draft = &outbox->drafts[outbox->draft_count];
    *draft = (struct draft){ { row->origin, outbox->encoded.size } };
    return &draft->record;
}

void kafka_outbox_add(struct kafka_outbox *outbox)
{
    struct draft *draft = &outbox->drafts[outbox->draft_count++];
    const struct kafka_record *record = &draft->record;
    int32_t number = draft->partition = choose_partition(outbox, record);
    outbox->partitions[number].in_round.records++;
    outbox->partitions[number].in_round.bytes += kafka_record_size(record);
}

static void enqueue(struct kafka_outbox *outbox, int32_t number, struct entry *entry)
{
    struct partition *partition = &outbox->partitions[number];
    *(partition->first ? &partition->last->next : &partition->first) = entry;
    partition->last = entry;
    count_in(&partition->unsent, &entry->record);
    outbox->unsent++;
    if (!partition->in_wave && outbox->marks_waves) {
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
    if (outbox->draft_count)
        outbox->drafts[outbox->draft_count - 1].wave_ends_after = true;
    else
        close_wave(outbox, true);
}

void kafka_outbox_close_wave(struct kafka_outbox *outbox)
{
    close_wave(outbox, false);
    free_round(outbox); /* there may be no other for a long time */
    outbox->has_sent = false;
    if (!outbox->in_run.records)
        return;
    end_run(outbox);
    int32_t used = MIN(outbox->runs_in_commit, PARTITIONS_OF_A_COMMIT);
    outbox->first_partition = outbox->run_partition = (outbox->first_partition + used) % outbox->partition_count;
    outbox->runs_in_commit = 0;
}

/* Gives each partition its place in a chunk, and returns the size of that. */
static struct amount lay_out_round(struct kafka_outbox *outbox)
{
    struct amount total = { 0 };
    for (int32_t number = 0; number < outbox->partition_count; number++) {
        struct amount own = outbox->partitions[number].in_round;
        outbox->partitions[number].in_round = total;
        total.records += own.records;
        total.bytes += own.bytes;
    }
    return total;
}

void kafka_outbox_finish(struct kafka_outbox *outbox)
{
    if (!outbox->draft_count)
        return;
    struct chunk *chunk = new_chunk(outbox, lay_out_round(outbox));
    for (const struct draft *draft = outbox->drafts; draft < outbox->drafts + outbox->draft_count; draft++) {
        struct amount *at = &outbox->partitions[draft->partition].in_round;
        enqueue(outbox, draft->partition, put_record(chunk, at, &draft->record, outbox->encoded.data));
        if (draft->wave_ends_after)
            close_wave(outbox, true);
    }
    for (int32_t number = 0; number < outbox->partition_count; number++)
        outbox->partitions[number].in_round = (struct amount){ 0 };
    outbox->draft_count = outbox->encoded.size = 0;
    if (outbox->encoded.capacity > 2 * MIB)
        buffer_free(&outbox->encoded);
}

/* Field by field: copying a struct that has only just been filled stalls the processor. */
static void fill_message(rd_kafka_message_t *message, const struct entry *entry)
{
    const struct kafka_record *record = &entry->record;
    char *key = entry->chunk->bytes + record->offset;
    __builtin_prefetch(key); /* which the library is about to read */
    message->key = record->keyed ? key : NULL;
    message->key_len = record->key_size;
    message->payload = record->is_tombstone ? NULL : key + record->key_size;
    message->len = record->value_size;
    message->_private = entry->chunk;
}

static rd_kafka_resp_err_t hand_over(struct kafka_outbox *outbox, int32_t partition)
{
    int count = outbox->staged_count;
    outbox->staged_count = 0;
    if (!count || rd_kafka_produce_batch(outbox->client->topic, partition, 0, outbox->staged, count) == count)
        return RD_KAFKA_RESP_ERR_NO_ERROR;
    for (int i = 0; i < count; i++)
        if (outbox->staged[i].err)
            return outbox->staged[i].err;
    return RD_KAFKA_RESP_ERR__FAIL;
}

/* The call that takes many messages takes no headers and no time. */
static rd_kafka_resp_err_t send_alone(struct kafka_outbox *outbox, int32_t partition, struct entry *entry)
{
    rd_kafka_resp_err_t code = hand_over(outbox, partition);
    if (code)
        return code;
    rd_kafka_message_t message;
    fill_message(&message, entry);
    const char *record_end = entry->chunk->bytes + entry->record.offset + kafka_record_size(&entry->record);
    rd_kafka_headers_t *headers = rd_kafka_headers_new(entry->ends_wave);
    int64_t time =
        kafka_extras_read((struct bytes){ record_end - entry->record.extras_size, entry->record.extras_size }, headers);
    if (entry->ends_wave)
        rd_kafka_header_add(headers, KAFKA_WAVE_HEADER, sizeof KAFKA_WAVE_HEADER - 1, "", 0);
    code =
        rd_kafka_producev(outbox->client->handle, RD_KAFKA_V_RKT(outbox->client->topic),
                          RD_KAFKA_V_PARTITION(partition), RD_KAFKA_V_KEY(message.key, message.key_len),
                          RD_KAFKA_V_VALUE(message.payload, message.len), RD_KAFKA_V_OPAQUE(entry->chunk),
                          RD_KAFKA_V_TIMESTAMP(time ? time : outbox->now), RD_KAFKA_V_HEADERS(headers), RD_KAFKA_V_END);
    if (code)
        rd_kafka_headers_destroy(headers);
    return code;
}

static rd_kafka_resp_err_t send_entry(struct kafka_outbox *outbox, int32_t partition, struct entry *entry)
{
    if (entry->ends_wave || entry->record.extras_size)
        return send_alone(outbox, partition, entry);
    fill_message(&outbox->staged[outbox->staged_count++], entry);
    return outbox->staged_count == COUNT_OF(outbox->staged) ? hand_over(outbox, partition) : RD_KAFKA_RESP_ERR_NO_ERROR;
}

/* A record that waits for the end of its wave gets a chunk to itself, or it would keep a whole round in memory. */
static struct entry *set_apart(struct kafka_outbox *outbox, struct entry *entry)
{
    struct chunk *chunk = new_chunk(outbox, (struct amount){ 1, kafka_record_size(&entry->record) });
    struct entry *copy = put_record(chunk, &(struct amount){ 0 }, &entry->record, entry->chunk->bytes);
    copy->set_apart = true;
    release_chunk(outbox, entry->chunk);
    return copy;
}

static bool batch_takes(const struct kafka_limits *limits, struct amount batch, const struct kafka_record *record)
{
    return !batch.records || (batch.records < limits->batch_records &&
                              batch.bytes + size_in_batch(record) + BATCH_OVERHEAD <= limits->batch_bytes);
}

static rd_kafka_resp_err_t send_partition(struct kafka_outbox *outbox, int32_t number)
{
    struct partition *partition = &outbox->partitions[number];
    struct entry *held = partition->in_wave ? partition->last : NULL;
    struct entry *entry = partition->first;
    struct amount batch = { 0 };
    for (; entry != held && batch_takes(&outbox->limits, batch, &entry->record); entry = entry->next) {
        count_in(&batch, &entry->record);
        rd_kafka_resp_err_t code = send_entry(outbox, number, entry);
        if (code)
            return code;
    }
    if (held && entry == held && !held->set_apart)
        entry = partition->last = set_apart(outbox, held);
    partition->first = entry;
    partition->unsent.records -= batch.records;
    partition->unsent.bytes -= batch.bytes;
    partition->awaited = batch.records;
    outbox->unsent -= batch.records;
    outbox->awaited += batch.records;
    return hand_over(outbox, number);
}

/* Whether the outbox has reached a fraction of its limits. */
static bool holds_share(const struct kafka_outbox *outbox, size_t divisor)
{
    return outbox->unsent + outbox->awaited >= outbox->limits.queue_records / divisor ||
           outbox->memory >= outbox->limits.queue_memory / divisor;
}

bool kafka_outbox_send(struct kafka_outbox *outbox, bool hurry, struct error *err)
{
    outbox->now = wall_clock() / 1000;
    bool any_size = hurry || holds_share(outbox, 2);
    outbox->has_sent |= any_size && !hurry;
    if (!any_size && !outbox->has_sent)
        return true;
    for (int32_t number = 0; number < outbox->partition_count; number++) {
        const struct partition *partition = &outbox->partitions[number];
        bool due = partition->first && !partition->awaited && (any_size || is_worthwhile(partition->unsent));
        if (due && !kafka_succeeded(send_partition(outbox, number), "send rows", err))
            return false;
    }
    return true;
}

const struct kafka_record *kafka_outbox_record(const rd_kafka_message_t *message)
{
    const struct chunk *chunk = message->_private;
    for (size_t i = 0; chunk && i < chunk->count; i++) {
        const struct kafka_record *record = &chunk->entries[i].record;
        const char *value = record->is_tombstone ? NULL : chunk->bytes + record->offset + record->key_size;
        if (value == message->payload && record->value_size == message->len && record->key_size == message->key_len)
            return record;
    }
    return NULL;
}

bool kafka_outbox_delivered(struct kafka_outbox *outbox, rd_kafka_event_t *report)
{
    for (const rd_kafka_message_t *message; (message = rd_kafka_event_message_next(report));) {
        if (!message->_private)
            return false;
        outbox->partitions[message->partition].awaited--;
        outbox->awaited--;
        release_chunk(outbox, message->_private);
    }
    return true;
}

bool kafka_outbox_has_unsent(const struct kafka_outbox *outbox)
{
    return outbox->unsent > outbox->wave_count;
}

bool kafka_outbox_awaits_reports(const struct kafka_outbox *outbox)
{
    return outbox->awaited > 0;
}

bool kafka_outbox_is_full(const struct kafka_outbox *outbox)
{
    return (outbox->awaited || kafka_outbox_has_unsent(outbox)) && holds_share(outbox, 1);
}
