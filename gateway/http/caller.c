#include "gateway/http/caller.h"

#include "gateway/core/errand.h"

struct http_caller {
    struct http_client *client;
    const char *trust_option;
    struct tls_options tls;
    struct arena settings;
    bool client_is_stale;

    struct errand errand;
    const struct http_request *request;
    struct http_answer *answer;
    struct error *err;
};

static void on_reply(void *context, const struct http_reply *reply, const struct error *err)
{
    struct http_caller *caller = context;
    if (reply) {
        caller->answer->status = reply->status;
        caller->answer->location = reply->location ? xstrdup(reply->location) : NULL;
        buffer_append(&caller->answer->body, reply->body.data, reply->body.size);
    } else {
        *caller->err = *err;
    }
    errand_finish(&caller->errand);
}

static void on_asked(void *context)
{
    struct http_caller *caller = context;
    if (caller->client_is_stale) {
        http_client_free(caller->client);
        caller->client = http_client_new(caller->tls.enabled ? &caller->tls : NULL, caller->trust_option);
        caller->client_is_stale = false;
    }
    http_send(caller->client, caller->request, on_reply, caller);
}

struct http_caller *http_caller_new(const struct tls_options *tls, const char *trust_option)
{
    struct http_caller *caller = NEW(struct http_caller);
    *caller = (struct http_caller){ .trust_option = trust_option, .client_is_stale = true };
    if (tls)
        caller->tls = *tls;
    tls_options_keep(&caller->tls, &caller->settings);
    return caller;
}

void http_caller_free(struct http_caller *caller)
{
    http_client_free(caller->client);
    arena_free(&caller->settings);
    free(caller);
}

static bool differ(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "") != 0;
}

static void reread_tls_files(struct http_caller *caller)
{
    struct tls_options fresh = caller->tls;
    const struct tls_material *old = &caller->tls.material;
    struct arena scratch = { 0 };
    const char *culprit;
    struct error ignored;
    if (fresh.enabled && tls_options_read_files(&fresh, &scratch, &culprit, &ignored) &&
        (differ(fresh.material.trusted, old->trusted) || differ(fresh.material.certificate, old->certificate))) {
        struct arena settings = { 0 };
        tls_options_keep(&fresh, &settings);
        arena_free(&caller->settings);
        caller->settings = settings;
        caller->tls = fresh;
        caller->client_is_stale = true;
    }
    arena_free(&scratch);
}

bool http_call_and_wait(struct http_caller *caller, const struct http_request *request, struct http_answer *answer,
                        struct error *err)
{
    http_answer_free(answer);
    caller->request = request;
    caller->answer = answer;
    caller->err = err;
    errand_run(&caller->errand, on_asked, caller);
    if (answer->status)
        return true;
    reread_tls_files(caller);
    err->transient |= caller->client_is_stale;
    return false;
}

void http_answer_free(struct http_answer *answer)
{
    buffer_free(&answer->body);
    free(answer->location);
    *answer = (struct http_answer){ 0 };
}
