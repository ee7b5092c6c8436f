#include "gateway/http/caller.h"

#include "gateway/core/errand.h"
#include "gateway/core/loop.h"

static const int64_t longest_silence = SECOND;

struct http_caller {
    struct http_client *client;
    const char *trust_option;
    struct tls_options tls;
    struct arena settings;
    bool client_is_stale;

    /* What the thread hands over, and gets back. */
    struct errand errand;
    const struct http_request *request;
    struct bytes piece;
    int64_t patience;
    bool piece_was_taken, is_answered;

    /* The loop's while there is a call, which goes on between errands if it is streamed. */
    struct http_call *call;
    bool thread_waits, takes_pieces;
    struct timer *silence, *impatience;
    struct http_answer answer;
    struct error err;
};

static void wake_thread(void *context)
{
    struct http_caller *caller = context;
    if (!caller->thread_waits)
        return;
    timer_stop(caller->impatience);
    caller->thread_waits = false;
    caller->is_answered = !caller->call;
    errand_finish(&caller->errand);
}

static void on_reply(void *context, const struct http_reply *reply, const struct error *err)
{
    struct http_caller *caller = context;
    if (reply) {
        caller->answer.status = reply->status;
        caller->answer.location = reply->location ? xstrdup(reply->location) : NULL;
        buffer_append(&caller->answer.body, reply->body.data, reply->body.size);
    } else {
        caller->err = *err;
    }
    timer_stop(caller->silence);
    caller->call = NULL;
    caller->takes_pieces = false;
    wake_thread(caller);
}

static void on_asked(void *context)
{
    struct http_caller *caller = context;
    if (caller->call)
        http_cancel(caller->call);
    http_answer_free(&caller->answer);
    if (caller->client_is_stale) {
        http_client_free(caller->client);
        caller->client = http_client_new(caller->tls.enabled ? &caller->tls : NULL, caller->trust_option);
        caller->client_is_stale = false;
    }
    caller->call = http_send(caller->client, caller->request, on_reply, caller);
    caller->takes_pieces = caller->request->is_streamed;
    caller->thread_waits = true;
    if (caller->takes_pieces)
        wake_thread(caller);
}

static void end_body(void *context)
{
    struct http_caller *caller = context;
    if (caller->takes_pieces)
        http_give(caller->call, (struct bytes){ 0 }, NULL);
    caller->takes_pieces = false;
}

static void on_piece_taken(void *context)
{
    struct http_caller *caller = context;
    caller->piece_was_taken = true;
    timer_start(caller->silence, longest_silence);
    wake_thread(caller);
}

static void on_piece(void *context)
{
    struct http_caller *caller = context;
    timer_stop(caller->silence);
    caller->piece_was_taken = false;
    caller->thread_waits = true;
    if (caller->takes_pieces)
        http_give(caller->call, caller->piece, on_piece_taken);
    else
        wake_thread(caller);
}

static void on_stream_end(void *context)
{
    struct http_caller *caller = context;
    caller->thread_waits = true;
    end_body(caller);
    if (caller->call)
        timer_start(caller->impatience, caller->patience);
    else
        wake_thread(caller);
}

struct http_caller *http_caller_new(const struct tls_options *tls, const char *trust_option)
{
    struct http_caller *caller = NEW(struct http_caller);
    *caller = (struct http_caller){ .trust_option = trust_option, .client_is_stale = true };
    caller->silence = timer_new(end_body, caller);
    caller->impatience = timer_new(wake_thread, caller);
    if (tls)
        caller->tls = *tls;
    tls_options_keep(&caller->tls, &caller->settings);
    return caller;
}

void http_caller_free(struct http_caller *caller)
{
    http_client_free(caller->client);
    timer_free(caller->silence);
    timer_free(caller->impatience);
    http_answer_free(&caller->answer);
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

static bool take_answer(struct http_caller *caller, struct http_answer *answer, struct error *err)
{
    http_answer_free(answer);
    *answer = caller->answer;
    caller->answer = (struct http_answer){ 0 };
    if (answer->status)
        return true;
    *err = caller->err;
    reread_tls_files(caller);
    err->transient |= caller->client_is_stale;
    return false;
}

bool http_call_and_wait(struct http_caller *caller, const struct http_request *request, struct http_answer *answer,
                        struct error *err)
{
    caller->request = request;
    errand_run(&caller->errand, on_asked, caller);
    return take_answer(caller, answer, err);
}

void http_begin_stream(struct http_caller *caller, const struct http_request *request)
{
    caller->request = request;
    errand_run(&caller->errand, on_asked, caller);
}

bool http_stream(struct http_caller *caller, struct bytes piece)
{
    caller->piece = piece;
    errand_run(&caller->errand, on_piece, caller);
    return caller->piece_was_taken;
}

bool http_await_answer(struct http_caller *caller, int64_t patience)
{
    caller->patience = patience;
    errand_run(&caller->errand, on_stream_end, caller);
    return caller->is_answered;
}

bool http_end_stream(struct http_caller *caller, struct http_answer *answer, struct error *err)
{
    http_await_answer(caller, FOREVER);
    return take_answer(caller, answer, err);
}

void http_answer_free(struct http_answer *answer)
{
    buffer_free(&answer->body);
    free(answer->location);
    *answer = (struct http_answer){ 0 };
}
