/* Runs a call that only exists in blocking form on another thread, and reports back on the loop. */
#pragma once

typedef void blocking_fn(void *context);

/* `work` runs at once on a thread of its own, so one call that hangs delays no other. It may touch only what `context`
 * owns, which the loop leaves alone until `done` (or NULL) runs there. The call holds the loop and cannot be
 * cancelled: an owner that may go away first leaves a note in `context` for `done` to find. */
void blocking_call(blocking_fn *work, blocking_fn *done, void *context);

/* Ends the idle threads, for a clean exit once the loop has settled. */
void blocking_shutdown(void);
