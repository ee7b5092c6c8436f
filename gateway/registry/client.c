#include "gateway/registry/client.h"

#include <inttypes.h>

#include "codec/avro/plan.h"
#include "gateway/core/json.h"
#include "gateway/core/loop.h"
#include "gateway/http/client.h"

#define MEDIA_TYPE "application/vnd.schemaregistry.v1+json"

enum { MAX_REFERENCES = 256, SUBJECT_NOT_FOUND = 40401, SCHEMA_NOT_FOUND = 40403 };

static const int64_t call_deadline = 20 * SECOND;

struct registry {
    const struct registry_options *options;
    registry_answer_fn *on_answer;
    void *context;
    struct http_client *http;
    size_t turn; /* of the URLs */

    /* Of the question under way. */
    struct http_call *call;
    char *purpose; /* completes "cannot" */
    bool is_registering;
    json_t *waiting;       /* replies whose references have yet to be fetched, each referred to by the one before */
    json_t *asked;         /* the paths of those references, as keys */
    struct buffer defined; /* their schemas, each after those that it uses */
};

struct registry *registry_new(const struct registry_options *options, registry_answer_fn *on_answer, void *context)
{
    struct registry *self = NEW(struct registry);
    *self =
        (struct registry){ options,
                           on_answer,
                           context,
                           http_client_new(options->tls.enabled ? &options->tls : NULL, "schema_registry.tls.ca_file"),
                           .waiting = allocated(json_array()),
                           .asked = allocated(json_object()) };
    return self;
}

void registry_cancel(struct registry *registry)
{
    http_cancel(registry->call);
    registry->call = NULL;
    free(registry->purpose);
    registry->purpose = NULL;
    registry->is_registering = false;
    json_array_clear(registry->waiting);
    json_object_clear(registry->asked);
    buffer_free(&registry->defined);
}

void registry_free(struct registry *registry)
{
    if (!registry)
        return;
    registry_cancel(registry);
    http_client_free(registry->http);
    json_decref(registry->waiting);
    json_decref(registry->asked);
    free(registry);
}

static void conclude(struct registry *self, struct registry_answer *answer)
{
    if (answer->outcome != REGISTRY_FOUND)
        error_wrap(&answer->err, "schema registry: cannot %s", self->purpose);
    self->turn += answer->outcome == REGISTRY_FAILED;
    registry_cancel(self);
    self->on_answer(self->context, answer);
}

static void on_reply(void *context, const struct http_reply *reply, const struct error *failure);

/* A body makes it a POST. */
static void send_request(struct registry *self, const char *path, struct bytes body)
{
    static const char *const headers[] = { "Accept: " MEDIA_TYPE, "Content-Type: " MEDIA_TYPE, NULL };
    const struct registry_options *options = self->options;
    const char *base = options->urls.items[self->turn % options->urls.count];
    char *url = xformat("%s%s%s", base, base[strlen(base) - 1] == '/' ? "" : "/", path);
    struct http_request request = {
        .method = body.size ? "POST" : NULL,
        .url = url,
        .headers = headers,
        .auth = options->user_name ? HTTP_AUTH_BASIC : HTTP_AUTH_NONE,
        .user_name = options->user_name,
        .password = options->password ? options->password : "",
        .body = body,
        .deadline = call_deadline,
        .max_reply_size = 16 * MIB,
    };
    self->call = http_send(self->http, &request, on_reply, self);
    free(url);
}

/* The caller frees it. */
static char *subject_path(const char *subject, const char *rest)
{
    struct buffer path = { 0 };
    buffer_append_text(&path, "subjects/");
    http_escape(bytes_of(subject), &path);
    buffer_printf(&path, "/versions%s", rest);
    buffer_text(&path);
    return path.data;
}

/* Whether there was one that had not been asked for. A deleted schema still serves those that refer to it. */
static bool ask_for_reference(struct registry *self, const json_t *reply)
{
    const json_t *references = json_object_get(reply, "references");
    for (size_t i = 0; i < json_array_size(references) && !self->call; i++) {
        const json_t *reference = json_array_get(references, i);
        char *rest = xformat("/%" PRId64 "?deleted=true", json_integer_at(reference, "version"));
        char *path = subject_path(json_text_at(reference, "subject"), rest);
        if (!json_object_get(self->asked, path))
            send_request(self, path, (struct bytes){ 0 });
        json_object_set_new(self->asked, path, json_true());
        free(path);
        free(rest);
    }
    return self->call != NULL;
}

static void conclude_with_document(struct registry *self, const json_t *reply)
{
    struct buffer document = { 0 };
    if (self->defined.size)
        buffer_printf(&document, "{\"type\":%s,\"" AVRO_REFERENCES "\":[%s]}", json_text_at(reply, "schema"),
                      buffer_text(&self->defined));
    else
        buffer_append_text(&document, json_text_at(reply, "schema"));
    for (size_t i = 0; i < document.size; i++)
        document.data[i] = document.data[i] == '\n' ? ' ' : document.data[i];
    conclude(self, &(struct registry_answer){ REGISTRY_FOUND, (uint32_t)json_integer_at(reply, "id"),
                                              buffer_text(&document) });
    buffer_free(&document);
}

static void follow_references(struct registry *self)
{
    for (size_t last = json_array_size(self->waiting) - 1;; last--) {
        const json_t *reply = json_array_get(self->waiting, last);
        if (ask_for_reference(self, reply))
            return;
        if (!last) {
            conclude_with_document(self, reply);
            return;
        }
        buffer_printf(&self->defined, "%s%s", self->defined.size ? "," : "", json_text_at(reply, "schema"));
        json_array_remove(self->waiting, last);
    }
}

/* Only the registry's own codes say that a schema is missing: a plain 404 comes of a wrong URL. */
static enum registry_outcome judge_refusal(long status, const json_t *json, struct error *err)
{
    int64_t code = json_integer_at(json, "error_code");
    const char *message = json_text_at(json, "message");
    error_set(err, "HTTP %ld%s%.500s", status, *message ? ": " : "", message);
    struct error cause = *err;
    if (status == 404 && code >= SUBJECT_NOT_FOUND && code <= SCHEMA_NOT_FOUND)
        return REGISTRY_UNUSABLE;
    if (status >= 500 || status == 408 || status == 429)
        error_transient(err, "%s", cause.text);
    else if (status == 409)
        error_set(
            err,
            "it is incompatible with the subject's earlier versions (%s); keep the columns as they were with select, "
            "make new ones optional, or change the subject's compatibility",
            cause.text);
    else if (status == 401 || status == 403)
        error_set(err, "%s; check schema_registry.user_name and password, and that user's rights", cause.text);
    else if (!code || status == 404)
        error_set(err, "%s; check schema_registry.url", cause.text);
    return REGISTRY_FAILED;
}

static enum registry_outcome judge(const struct registry *self, long status, const json_t *json, struct error *err)
{
    bool is_whole = self->is_registering ? json_is_integer(json_object_get(json, "id")) : *json_text_at(json, "schema");
    if (status != 200 || !is_whole)
        return judge_refusal(status, json, err);
    const char *kind = json_text_at(json, "schemaType");
    if (*kind && strcmp(kind, "AVRO") != 0)
        error_set(err, "expected an AVRO schema, found %.40s", kind);
    else if (json_object_size(self->asked) > MAX_REFERENCES)
        error_set(err, "it refers to more than %d others", MAX_REFERENCES);
    else
        return REGISTRY_FOUND;
    return REGISTRY_UNUSABLE;
}

static void on_reply(void *context, const struct http_reply *reply, const struct error *failure)
{
    struct registry *self = context;
    self->call = NULL;
    if (!reply) {
        conclude(self, &(struct registry_answer){ REGISTRY_FAILED, .err = *failure });
        return;
    }
    json_t *json = json_loadb(reply->body.data, reply->body.size, 0, NULL);
    struct registry_answer answer = { .id = (uint32_t)json_integer_at(json, "id") };
    answer.outcome = judge(self, reply->status, json, &answer.err);
    if (answer.outcome != REGISTRY_FOUND || self->is_registering) {
        conclude(self, &answer);
    } else {
        json_array_append(self->waiting, json);
        follow_references(self);
    }
    json_decref(json);
}

/* Takes both texts. */
static void ask(struct registry *self, char *purpose, char *path, struct bytes body)
{
    registry_cancel(self);
    self->purpose = purpose;
    self->is_registering = body.size > 0;
    send_request(self, path, body);
    free(path);
}

void registry_find_id(struct registry *registry, uint32_t id)
{
    ask(registry, xformat("get schema %" PRIu32, id), xformat("schemas/ids/%" PRIu32, id), (struct bytes){ 0 });
}

void registry_find_latest(struct registry *registry)
{
    const char *subject = registry->options->subject;
    ask(registry, xformat("get the latest schema of subject %s", subject), subject_path(subject, "/latest"),
        (struct bytes){ 0 });
}

void registry_register(struct registry *registry, const char *document)
{
    const char *subject = registry->options->subject;
    struct buffer body = { 0 };
    json_t *json = allocated(json_pack("{s:s}", "schema", document));
    json_append(json, &body);
    ask(registry, xformat("register the schema under subject %s", subject), subject_path(subject, ""),
        buffer_bytes(&body));
    json_decref(json);
    buffer_free(&body);
}
