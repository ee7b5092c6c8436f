#include "gateway/admin/control.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "gateway/admin/server.h"
#include "gateway/core/json.h"
#include "gateway/engine/tap.h"

/* No job's folder can have this name. */
#define SOCKET_NAME ".control"

static const size_t max_tap_backlog = 256 * KIB;

/* A client that waits for a reload, or watches a tap. */
struct session {
    LIST_ENTRY(session) siblings;
    struct client *client;
    uint64_t reload; /* its number, or 0 */
    struct tap *tap;
};

struct control {
    struct service *service;
    struct server *server;
    char *path;
    LIST_HEAD(, session) sessions;
};

static void send_line(struct client *client, const json_t *message)
{
    struct buffer line = { 0 };
    json_append(message, &line);
    buffer_append_byte(&line, '\n');
    client_send(client, buffer_bytes(&line));
    buffer_free(&line);
}

/* Takes the reference. */
static void reply(struct client *client, json_t *message)
{
    send_line(client, message);
    client_finish(client);
    json_decref(message);
}

static void session_free(void *context)
{
    struct session *session = context;
    if (session->tap)
        tap_detach(session->tap);
    LIST_REMOVE(session, siblings);
    free(session);
}

static struct session *session_new(struct control *control, struct client *client)
{
    struct session *session = NEW(struct session);
    session->client = client;
    LIST_INSERT_HEAD(&control->sessions, session, siblings);
    client_keep(client, session_free, session);
    return session;
}

static void session_finish(void *context)
{
    struct session *session = context;
    client_finish(session->client);
    session_free(session);
}

void control_answer_reload(struct control *control, uint64_t number, const json_t *result)
{
    for (struct session *session = control ? LIST_FIRST(&control->sessions) : NULL, *next; session; session = next) {
        next = LIST_NEXT(session, siblings);
        if (session->reload == number) {
            send_line(session->client, result);
            session_finish(session);
        }
    }
}

static bool has_room(void *context)
{
    const struct session *session = context;
    return client_backlog(session->client) < max_tap_backlog;
}

static void show_row(void *context, struct bytes row, uint64_t skipped_before)
{
    const struct session *session = context;
    char count[24];
    snprintf(count, sizeof count, "%" PRIu64 " ", skipped_before);
    client_send(session->client, bytes_of(count));
    client_send(session->client, row);
    client_send(session->client, bytes_of("\n"));
}

static void start_tap(struct control *control, struct client *client, const char *job_name)
{
    static const struct tap_watcher watcher = { has_room, show_row, session_finish };
    struct job *job = service_find_job(control->service, job_name);
    if (!job) {
        reply(client,
              json_pack("{s:s}", "error", "the service runs no job of that name; `wavegate status` lists them"));
        return;
    }
    json_t *greeting = json_pack("{s:s}", "tapping", job_name);
    send_line(client, greeting);
    json_decref(greeting);
    struct session *session = session_new(control, client);
    session->tap = tap_attach(job, &watcher, session);
}

static void answer(void *context, struct client *client, const char *request)
{
    struct control *control = context;
    if (strcmp(request, "status") == 0)
        reply(client, service_report(control->service));
    else if (strcmp(request, "reload") == 0)
        session_new(control, client)->reload = service_reload(control->service);
    else if (has_prefix(request, "tap "))
        start_tap(control, client, request + strlen("tap "));
    else
        reply(client,
              json_pack("{s:s}", "error", "the service does not know this request; it may be an older version"));
}

typedef int socket_call_fn(int fd, __CONST_SOCKADDR_ARG address, socklen_t size);

/* Binds or connects by way of the folder's descriptor, as the path may be too long for a socket's address. */
static bool reach_socket(int fd, const char *state_dir, socket_call_fn *call)
{
    int folder = open(state_dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return false;
    struct sockaddr_un address = { AF_UNIX };
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/" SOCKET_NAME, folder);
    bool reached = call(fd, (struct sockaddr *)&address, sizeof address) == 0;
    close(folder);
    return reached;
}

struct control *control_new(const char *state_dir, struct service *service, struct error *err)
{
    char *path = xformat("%s/" SOCKET_NAME, state_dir);
    unlink(path);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    /* Nobody can connect before the listen, by when it is private. */
    if (fd < 0 || !reach_socket(fd, state_dir, bind) || chmod(path, 0600) != 0 || listen(fd, SOMAXCONN) != 0) {
        error_errno(err, "state_dir: cannot make the control socket %s", path);
        close(fd);
        free(path);
        return NULL;
    }
    struct control *control = NEW(struct control);
    *control = (struct control){ service, server_new(fd, "\n", answer, control), path };
    return control;
}

void control_free(struct control *control)
{
    if (!control)
        return;
    server_free(control->server);
    unlink(control->path);
    free(control->path);
    free(control);
}

int control_connect(const char *state_dir, struct error *err)
{
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd >= 0 && reach_socket(fd, state_dir, connect))
        return fd;
    if (errno == ENOENT || errno == ECONNREFUSED)
        error_set(err, "no wavegate is running with the state folder %s", state_dir);
    else if (errno == EACCES)
        error_errno(err, "only the service's own user and root can reach it in %s", state_dir);
    else
        error_errno(err, "cannot reach the service in %s", state_dir);
    close(fd);
    return -1;
}
