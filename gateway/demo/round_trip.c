#include "gateway/demo/round_trip.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/listener.h>
#include <netinet/in.h>

#include "gateway/core/loop.h"

/* The in-process broker drops all but a partition's newest 5 MiB, so no more than 4 MiB may be under way. */
enum { MAX_ROWS_UNDER_WAY = 7 * TRADES_PER_WINDOW, STALL_SECONDS = 30, FINAL_TAG = 2 };

static void fail(struct round_trip *trip, const struct error *err)
{
    if (trip->failed)
        return;
    trip->failed = true;
    trip->failure = *err;
    trip->changed(trip, trip->context);
}

static void on_stall(void *context)
{
    struct error err;
    error_set(&err, "no row came back for %d seconds", STALL_SECONDS);
    fail(context, &err);
}

static void on_all_sent(struct bufferevent *connection, void *context)
{
    shutdown(bufferevent_getfd(connection), SHUT_WR);
}

static void send_more(struct round_trip *trip)
{
    struct trades *sent = &trip->sent;
    if (!trip->sender.connection || sent->done == sent->total)
        return;
    struct buffer rows = { 0 };
    while (sent->done < sent->total && sent->done - trip->returned.done < MAX_ROWS_UNDER_WAY)
        trades_append(sent, &rows);
    if (sent->done == sent->total) {
        buffer_append_byte(&rows, FINAL_TAG);
        bufferevent_setcb(trip->sender.connection, NULL, on_all_sent, NULL, NULL);
    }
    bufferevent_write(trip->sender.connection, buffer_bytes(&rows).data, rows.size);
    buffer_free(&rows);
}

static void on_returned(struct bufferevent *connection, void *context)
{
    struct round_trip *trip = context;
    struct evbuffer *input = bufferevent_get_input(connection);
    size_t size = evbuffer_get_length(input);
    struct bytes rest = { (const char *)evbuffer_pullup(input, -1), size };
    struct error err;
    if (!trades_compare(&trip->returned, &rest, &err)) {
        fail(trip, &err);
        return;
    }
    evbuffer_drain(input, size - rest.size);
    trip->end_time = loop_now();
    timer_start(trip->stall, STALL_SECONDS * SECOND);
    send_more(trip);
    trip->changed(trip, trip->context);
}

static void on_accepted(struct evconnlistener *listener, evutil_socket_t fd, struct sockaddr *peer, int peer_size,
                        void *context)
{
    struct round_trip *trip = context;
    struct bufferevent *connection = allocated(bufferevent_socket_new(loop_base(), fd, BEV_OPT_CLOSE_ON_FREE));
    evconnlistener_disable(listener);
    if (listener == trip->sender.listener) {
        trip->sender.connection = connection;
        trip->start_time = loop_now();
        bufferevent_set_max_single_write(connection, MIB);
        send_more(trip);
    } else {
        trip->receiver.connection = connection;
        bufferevent_setcb(connection, on_returned, NULL, NULL, trip);
        bufferevent_enable(connection, EV_READ);
    }
}

static bool start_listening(struct round_trip *trip, struct stand_in *stand_in, struct error *err)
{
    struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
    socklen_t size = sizeof address;
    stand_in->listener = evconnlistener_new_bind(loop_base(), on_accepted, trip, LEV_OPT_CLOSE_ON_FREE, 1,
                                                 (struct sockaddr *)&address, (int)size);
    if (!stand_in->listener ||
        getsockname(evconnlistener_get_fd(stand_in->listener), (struct sockaddr *)&address, &size) != 0)
        return error_errno(err, "cannot listen on 127.0.0.1");
    stand_in->port = ntohs(address.sin_port);
    return true;
}

struct round_trip *round_trip_new(int64_t rows, round_trip_fn *changed, void *context, struct error *err)
{
    struct round_trip *trip = NEW(struct round_trip);
    *trip = (struct round_trip){ .sent = { rows }, .returned = { rows }, .changed = changed, .context = context };
    trip->stall = timer_new(on_stall, trip);
    timer_start(trip->stall, STALL_SECONDS * SECOND);
    if (start_listening(trip, &trip->sender, err) && start_listening(trip, &trip->receiver, err))
        return trip;
    round_trip_free(trip);
    return NULL;
}

static void close_stand_in(struct stand_in *stand_in)
{
    if (stand_in->listener)
        evconnlistener_free(stand_in->listener);
    if (stand_in->connection)
        bufferevent_free(stand_in->connection);
}

void round_trip_free(struct round_trip *trip)
{
    if (!trip)
        return;
    close_stand_in(&trip->sender);
    close_stand_in(&trip->receiver);
    timer_free(trip->stall);
    free(trip);
}
