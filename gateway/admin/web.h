/* What `admin_listen` serves: the page, the report that it draws, /metrics and /healthz. Nothing here changes anything.
 */
#pragma once

#include "gateway/admin/server.h"
#include "gateway/service/service.h"

/* A socket that listens, or -1. This blocks while it looks the host up. */
MUST_CHECK int web_open_socket(const struct address *address, struct error *err);

/* Takes the socket. */
struct server *web_new(int listener, struct service *service);
