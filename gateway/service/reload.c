/* A reload builds all that can fail beside what is running, off the loop. Only then does it touch a job. */
#include <unistd.h>

#include "gateway/admin/control.h"
#include "gateway/admin/web.h"
#include "gateway/core/blocking.h"
#include "gateway/core/json.h"
#include "gateway/engine/inputs.h"
#include "gateway/service/slot.h"

struct reading {
    struct service *service; /* NULL once it has given the reload up */
    struct config *running;
    struct config *config;
    int web_socket; /* for an `admin_listen` that is new; else -1 */
    bool is_good;
    struct error err;
};

static bool is_same_address(const struct address *a, const struct address *b)
{
    return a->port == b->port && (!a->host || strcmp(a->host, b->host) == 0);
}

static bool read_beside(struct reading *reading, struct error *err)
{
    const struct config *running = reading->running;
    const struct config *config = reading->config = config_load(running->path, err);
    if (!config)
        return false;
    if (strcmp(config->state_dir, running->state_dir) != 0)
        return error_set(err, "%s: state_dir: expected %s, found %s; it takes a restart to change", config->path,
                         running->state_dir, config->state_dir);
    for (size_t i = 0; i < config->job_count; i++)
        if (!inputs_check_stored(&config->jobs[i], err))
            return false;
    if (!config->admin_listen.host || is_same_address(&config->admin_listen, &running->admin_listen))
        return true;
    reading->web_socket = web_open_socket(&config->admin_listen, err);
    return reading->web_socket >= 0;
}

static void read_off_loop(void *context)
{
    struct reading *reading = context;
    reading->is_good = read_beside(reading, &reading->err);
}

static void note_change(struct service *service, const char *job_name, const char *change)
{
    json_object_set_new(service->reloads.changes, job_name, json_string(change));
    if (strcmp(change, "unchanged") != 0)
        log_info(NULL, "reload: job %s is %s", job_name, change);
}

static void remove_absent_jobs(struct service *service)
{
    for (struct slot *slot = TAILQ_FIRST(&service->slots), *next; slot; slot = next) {
        next = TAILQ_NEXT(slot, siblings);
        if (json_object_get(service->reloads.changes, slot->config->name))
            continue;
        note_change(service, slot->config->name, "removed");
        slot_remove(slot);
    }
}

static void apply(struct service *service, struct reading *reading)
{
    struct config *config = reading->config;
    log_set_level(config->log_level);
    log_set_format(config->log_format);
    if (!is_same_address(&config->admin_listen, &service->config->admin_listen)) {
        server_free(service->web);
        service->web = config->admin_listen.host ? web_new(reading->web_socket, service) : NULL;
        reading->web_socket = -1;
    }
    config_release(service->config);
    service->config = config_retain(config);

    service->reloads.changes = allocated(json_object());
    for (const struct job_config *job = config->jobs; job < config->jobs + config->job_count; job++) {
        struct slot *slot = slot_find(service, job->name);
        note_change(service, job->name, slot ? slot_update(slot, job) : "added");
    }
    remove_absent_jobs(service);
}

static void begin(struct service *service);

/* Takes the reference. */
static void end(struct service *service, json_t *result)
{
    struct reloads *reloads = &service->reloads;
    reloads->ended = reloads->begun;
    notify_ready(service);
    control_answer_reload(service->control, reloads->ended, result);
    json_decref(result);
    if (reloads->is_wanted)
        begin(service);
}

static void refuse(struct service *service, const struct error *err)
{
    service->reloads.refused++;
    service->reloads.refusal = *err;
    log_error(NULL, "reload refused, so nothing has changed: %s", err->text);
    end(service, allocated(json_pack("{s:o}", "refused", json_of_text(err->text))));
}

static void on_read(void *context)
{
    struct reading *reading = context;
    struct service *service = reading->service;
    if (service)
        service->reloads.reading = NULL;
    if (service && reading->is_good) {
        service->reloads.refusal = (struct error){ 0 };
        apply(service, reading);
        take_stock(service);
    } else if (service) {
        refuse(service, &reading->err);
    }
    if (reading->web_socket >= 0)
        close(reading->web_socket);
    config_free(reading->config);
    config_release(reading->running);
    free(reading);
}

static void begin(struct service *service)
{
    struct reloads *reloads = &service->reloads;
    reloads->is_wanted = false;
    reloads->begun++;
    log_info(NULL, "reloading %s", service->config->path);
    notify_reloading();
    reloads->reading = NEW(struct reading);
    *reloads->reading = (struct reading){ service, config_retain(service->config), .web_socket = -1 };
    blocking_call(read_off_loop, on_read, reloads->reading);
}

uint64_t service_reload(struct service *service)
{
    struct reloads *reloads = &service->reloads;
    uint64_t number = reloads->begun + 1;
    if (reloads->begun > reloads->ended)
        reloads->is_wanted = true;
    else if (!service->stopping)
        begin(service);
    return number;
}

void reload_take_stock(struct service *service)
{
    json_t *changes = service->reloads.changes;
    if (!changes)
        return;
    FOR_EACH_SLOT (slot, service)
        if (slot->is_reloading || slot->is_leaving)
            return;
    service->reloads.changes = NULL;
    slots_add_missing(service); /* last, as they may need a port that another job had */
    log_info(NULL, "reloaded %s", service->config->path);
    end(service, allocated(json_pack("{s:o}", "jobs", changes)));
}

void reload_abandon(struct service *service)
{
    struct reloads *reloads = &service->reloads;
    if (reloads->reading)
        reloads->reading->service = NULL;
    reloads->reading = NULL;
    json_decref(reloads->changes);
    reloads->changes = NULL;
}
