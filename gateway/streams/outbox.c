#include "gateway/streams/outbox.h"

bool outbox_send(struct outbox *outbox, struct connection *connection, struct error *err)
{
    if (!connection_send(connection, buffer_bytes(&outbox->records), &outbox->sent, err))
        return false;
    if (outbox->sent == outbox->records.size)
        outbox_clear(outbox);
    return true;
}

void outbox_drop_unbegun(struct outbox *outbox)
{
    if (outbox->is_indivisible)
        return;
    size_t end = 0;
    size_t ends_size = 0;
    for (; end < outbox->sent; ends_size += sizeof end)
        memcpy(&end, outbox->ends.data + ends_size, sizeof end);
    outbox->records.size = end;
    outbox->ends.size = ends_size;
    if (outbox->sent == end)
        outbox_clear(outbox);
}

void outbox_clear(struct outbox *outbox)
{
    outbox->records.size = 0;
    outbox->ends.size = 0;
    outbox->sent = 0;
}

void outbox_free(struct outbox *outbox)
{
    buffer_free(&outbox->records);
    buffer_free(&outbox->ends);
}
