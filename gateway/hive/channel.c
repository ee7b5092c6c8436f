#include "gateway/hive/channel.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "gateway/core/errand.h"
#include "gateway/core/loop.h"
#include "gateway/tcp/connection.h"
#include "gateway/tcp/socket.h"

static const int64_t patience = 60 * SECOND;
static const size_t receive_size = 256 * KIB;

/* Runs on the loop whenever the socket is ready, until it is not TRANSFER_BLOCKED. */
typedef enum transfer step_fn(struct channel *channel);

struct channel {
    struct connection *connection;
    struct timer *deadline;
    struct errand errand;

    /* The errand's arguments and outcome. */
    step_fn *step;
    int fd;
    const struct addrinfo *peer;
    struct tls_session *tls;
    struct bytes out;
    size_t sent;
    struct buffer *in;
    struct error *err;
    bool ok;
};

static void finish(struct channel *channel, bool ok)
{
    connection_on_readable(channel->connection, NULL, NULL);
    connection_on_writable(channel->connection, NULL, NULL);
    timer_stop(channel->deadline);
    channel->ok = ok;
    errand_finish(&channel->errand);
}

static void on_deadline(void *context)
{
    struct channel *channel = context;
    finish(channel, error_transient(channel->err, "no answer within %" PRId64 " s", patience / SECOND));
}

static void on_ready(void *context)
{
    struct channel *channel = context;
    enum transfer transfer = channel->step(channel);
    if (transfer != TRANSFER_BLOCKED)
        finish(channel, transfer == TRANSFER_MOVED);
}

static void await_data(void *context)
{
    struct channel *channel = context;
    timer_start(channel->deadline, patience);
    connection_on_readable(channel->connection, on_ready, channel);
}

static void await_room(void *context)
{
    struct channel *channel = context;
    timer_start(channel->deadline, patience);
    connection_on_writable(channel->connection, on_ready, channel);
}

static bool perform(struct channel *channel, blocking_fn *begin, step_fn *step, struct error *err)
{
    channel->step = step;
    channel->err = err;
    errand_run(&channel->errand, begin, channel);
    return channel->ok;
}

static enum transfer negotiate(struct channel *channel)
{
    enum transfer transfer = connection_negotiate(channel->connection, channel->err);
    if (transfer == TRANSFER_MOVED)
        connection_begin_data(channel->connection);
    return transfer;
}

static enum transfer establish(struct channel *channel)
{
    if (!connection_is_established(channel->connection, channel->err))
        return TRANSFER_FAILED;
    if (!channel->tls)
        return TRANSFER_MOVED;
    connection_on_writable(channel->connection, NULL, NULL);
    channel->step = negotiate;
    await_data(channel);
    return negotiate(channel);
}

static void adopt_socket(void *context)
{
    struct channel *channel = context;
    channel->connection = connection_new(channel->fd, channel->peer->ai_addr, channel->peer->ai_addrlen);
    channel->deadline = timer_new(on_deadline, channel);
    if (channel->tls)
        connection_secure(channel->connection, channel->tls);
    await_room(channel);
}

static struct channel *dial(const struct addrinfo *peer, const char *host, const struct tls_options *tls,
                            struct error *err)
{
    int fd = socket_dial(peer);
    bool ok = fd >= 0 || error_transient(err, "%s", strerror(errno));
    struct tls_session *session = ok && tls->enabled ? tls_session_new(tls, host, err) : NULL;
    if (!ok || (tls->enabled && !session)) {
        if (fd >= 0)
            close(fd);
        return NULL;
    }
    struct channel *channel = NEW(struct channel);
    *channel = (struct channel){ .fd = fd, .peer = peer, .tls = session };
    if (perform(channel, adopt_socket, establish, err))
        return channel;
    channel_close(channel);
    return NULL;
}

struct channel *channel_open(const char *host, const char *port, const struct tls_options *tls, struct error *err)
{
    struct addrinfo *peers = NULL;
    int failure = getaddrinfo(host, port, &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &peers);
    if (failure) {
        error_transient(err, "%s", gai_strerror(failure));
        return NULL;
    }
    struct channel *channel = dial(peers, host, tls, err);
    for (const struct addrinfo *peer = peers->ai_next; peer && !channel && err->transient; peer = peer->ai_next)
        channel = dial(peer, host, tls, err);
    freeaddrinfo(peers);
    return channel;
}

static void release(void *context)
{
    struct channel *channel = context;
    connection_close(channel->connection);
    timer_free(channel->deadline);
    errand_finish(&channel->errand);
}

void channel_close(struct channel *channel)
{
    if (channel)
        errand_run(&channel->errand, release, channel);
    free(channel);
}

static enum transfer send_some(struct channel *channel)
{
    if (!connection_send(channel->connection, channel->out, &channel->sent, channel->err))
        return TRANSFER_FAILED;
    return channel->sent == channel->out.size ? TRANSFER_MOVED : TRANSFER_BLOCKED;
}

bool channel_send(struct channel *channel, struct bytes data, struct error *err)
{
    channel->out = data;
    channel->sent = 0;
    return perform(channel, await_room, send_some, err);
}

static enum transfer receive_some(struct channel *channel)
{
    return connection_receive(channel->connection, channel->in, receive_size, channel->err);
}

bool channel_receive(struct channel *channel, struct buffer *in, struct error *err)
{
    channel->in = in;
    return perform(channel, await_data, receive_some, err);
}
