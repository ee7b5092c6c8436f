/* Opens TCP sockets. Each is non-blocking and closed on exec, and is -1 on failure, with errno set. */
#pragma once

#include <netdb.h>

/* It becomes writable when the peer has answered. */
int socket_dial(const struct addrinfo *peer);

/* A port that was in use a moment ago can be had again at once. */
int socket_listen(const struct addrinfo *address, int backlog);
