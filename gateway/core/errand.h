/* Lets a blocking_call have its I/O done on the loop, which owns every connection, and wait for the outcome. */
#pragma once

#include <semaphore.h>

#include "gateway/core/blocking.h"

struct errand {
    blocking_fn *begin;
    void *context;
    sem_t finished;
};

/* Calls `begin` on the loop, and returns once errand_finish has been called there. Never call it on the loop. */
void errand_run(struct errand *errand, blocking_fn *begin, void *context);

/* The waiting thread owns the errand and its context again from this moment. */
void errand_finish(struct errand *errand);
