#include "gateway/admin/server.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/listener.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <unistd.h>

#include "gateway/core/loop.h"

enum { MAX_CLIENTS = 32, MAX_REQUEST_SIZE = 16 * 1024 };

/* For a request to arrive, and again for its answer to be taken. */
static const int64_t time_limit = 5 * SECOND;

enum client_state { CLIENT_ASKING, CLIENT_KEPT, CLIENT_FINISHED };

struct client {
    TAILQ_ENTRY(client) siblings;
    struct server *server;
    struct bufferevent *stream;
    struct timer *deadline;
    enum client_state state;
    void (*on_closed)(void *context);
    void *context;
};

struct server {
    struct evconnlistener *listener;
    struct timer *resume;
    const char *terminator;
    server_answer_fn *answer;
    void *context;
    TAILQ_HEAD(, client) clients; /* the oldest first */
    size_t client_count;
};

static void close_client(void *context)
{
    struct client *client = context;
    if (client->state == CLIENT_KEPT)
        client->on_closed(client->context);
    TAILQ_REMOVE(&client->server->clients, client, siblings);
    client->server->client_count--;
    bufferevent_free(client->stream);
    timer_free(client->deadline);
    free(client);
}

static void on_readable(struct bufferevent *stream, void *context)
{
    struct client *client = context;
    const struct server *server = client->server;
    struct evbuffer *input = bufferevent_get_input(stream);
    if (client->state != CLIENT_ASKING) {
        evbuffer_drain(input, evbuffer_get_length(input));
        return;
    }
    ssize_t size = evbuffer_search(input, server->terminator, strlen(server->terminator), NULL).pos;
    if (size >= 0) {
        char *request = xcalloc((size_t)size + 1, 1);
        evbuffer_remove(input, request, (size_t)size);
        server->answer(server->context, client, request);
        free(request);
    } else if (evbuffer_get_length(input) >= MAX_REQUEST_SIZE) {
        close_client(client);
    }
}

/* The peer closes first. Closing on bytes not read would reset the connection, and could lose it the answer. */
static void on_sent(struct bufferevent *stream, void *context)
{
    struct client *client = context;
    if (client->state != CLIENT_FINISHED)
        return;
    shutdown(bufferevent_getfd(stream), SHUT_WR);
    bufferevent_enable(stream, EV_READ);
}

static void on_ended(struct bufferevent *stream, short events, void *client)
{
    close_client(client);
}

/* So that idle connections cannot lock a health check out, the oldest gives way. */
static bool make_room(struct server *server)
{
    struct client *oldest = TAILQ_FIRST(&server->clients);
    while (oldest && oldest->state == CLIENT_KEPT)
        oldest = TAILQ_NEXT(oldest, siblings);
    if (oldest)
        close_client(oldest);
    return oldest;
}

static void on_accepted(struct evconnlistener *listener, evutil_socket_t fd, struct sockaddr *peer, int peer_size,
                        void *context)
{
    struct server *server = context;
    if (server->client_count == MAX_CLIENTS && !make_room(server)) {
        close(fd);
        return;
    }
    struct client *client = NEW(struct client);
    client->server = server;
    client->stream = allocated(bufferevent_socket_new(loop_base(), fd, BEV_OPT_CLOSE_ON_FREE));
    client->deadline = timer_new(close_client, client);
    timer_start(client->deadline, time_limit);
    bufferevent_setcb(client->stream, on_readable, on_sent, on_ended, client);
    bufferevent_setwatermark(client->stream, EV_READ, 0, MAX_REQUEST_SIZE);
    bufferevent_enable(client->stream, EV_READ);
    TAILQ_INSERT_TAIL(&server->clients, client, siblings);
    server->client_count++;
}

/* Out of descriptors, the loop would spin on the connection that waits. */
static void on_accept_failed(struct evconnlistener *listener, void *context)
{
    struct server *server = context;
    evconnlistener_disable(listener);
    timer_start(server->resume, SECOND);
}

static void resume_accepting(void *listener)
{
    evconnlistener_enable(listener);
}

struct server *server_new(int listener, const char *terminator, server_answer_fn *answer, void *context)
{
    struct server *server = NEW(struct server);
    *server = (struct server){ .terminator = terminator, .answer = answer, .context = context };
    TAILQ_INIT(&server->clients);
    server->listener = allocated(evconnlistener_new(loop_base(), on_accepted, server,
                                                    LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, 0, listener));
    evconnlistener_set_error_cb(server->listener, on_accept_failed);
    server->resume = timer_new(resume_accepting, server->listener);
    return server;
}

void server_free(struct server *server)
{
    if (!server)
        return;
    for (struct client *client = TAILQ_FIRST(&server->clients), *next; client; client = next) {
        next = TAILQ_NEXT(client, siblings);
        struct evbuffer *unsent = bufferevent_get_output(client->stream);
        evbuffer_unfreeze(unsent, true);
        evbuffer_write(unsent, bufferevent_getfd(client->stream));
        close_client(client);
    }
    evconnlistener_free(server->listener);
    timer_free(server->resume);
    free(server);
}

void client_send(struct client *client, struct bytes bytes)
{
    bufferevent_write(client->stream, bytes.data, bytes.size);
}

size_t client_backlog(const struct client *client)
{
    return evbuffer_get_length(bufferevent_get_output(client->stream));
}

void client_finish(struct client *client)
{
    client->state = CLIENT_FINISHED;
    timer_start(client->deadline, time_limit);
    bufferevent_disable(client->stream, EV_READ);
    if (!client_backlog(client))
        on_sent(client->stream, client);
}

void client_keep(struct client *client, void (*on_closed)(void *context), void *context)
{
    client->state = CLIENT_KEPT;
    client->on_closed = on_closed;
    client->context = context;
    timer_stop(client->deadline);
}
