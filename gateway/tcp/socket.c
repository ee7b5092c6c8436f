#include "gateway/tcp/socket.h"

#include <errno.h>
#include <event2/util.h>
#include <unistd.h>

static int socket_for(const struct addrinfo *address)
{
    return socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static int discard(int fd)
{
    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

int socket_dial(const struct addrinfo *peer)
{
    int fd = socket_for(peer);
    if (fd < 0)
        return -1;
    return connect(fd, peer->ai_addr, peer->ai_addrlen) == 0 || errno == EINPROGRESS ? fd : discard(fd);
}

int socket_listen(const struct addrinfo *address, int backlog)
{
    int fd = socket_for(address);
    if (fd < 0)
        return -1;
    evutil_make_listen_socket_reuseable(fd);
    return bind(fd, address->ai_addr, address->ai_addrlen) == 0 && listen(fd, backlog) == 0 ? fd : discard(fd);
}
