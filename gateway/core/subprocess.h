/* Runs another program for what it prints: without a shell, and without blocking the loop. */
#pragma once

#include "codec/base/buffer.h"
#include "codec/base/error.h"

/* `output` has a NUL behind it. `failure` is NULL if the program exited with status 0, and transient if it could at
 * least be started. It names the program and never its arguments. */
typedef void subprocess_done_fn(void *context, struct bytes output, const struct error *failure);

/* `arguments` ends with NULL, and is copied. The program is looked for on PATH, and runs in `folder`. It is killed,
 * with its children, after `limit` or if it prints more than 64KiB. `done` runs once, on a later turn of the loop. */
struct subprocess *subprocess_start(const char *const *arguments, const char *folder, int64_t limit,
                                    subprocess_done_fn *done, void *context);

/* Kills one whose callback has not run, without running it. Accepts NULL. */
void subprocess_cancel(struct subprocess *subprocess);
