/* libcurl's multi interface, driven by the loop. */
#pragma once

#include <curl/curl.h>

/* The transfer has been removed by now. This must not free the multi. */
typedef void transfer_done_fn(CURL *transfer, CURLcode result);

struct multi *multi_new(transfer_done_fn *done);

/* Remove every transfer first. */
void multi_free(struct multi *multi);

void multi_add(struct multi *multi, CURL *transfer);

/* Accepts a transfer that is done, or was never added. */
void multi_remove(struct multi *multi, CURL *transfer);
