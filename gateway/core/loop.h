/* The process's one event loop, its clocks and its timers. Durations are milliseconds throughout the gateway. */
#pragma once

#include <event2/event.h>
#include <stdbool.h>
#include <stdint.h>

#define SECOND INT64_C(1000)
#define FOREVER INT64_MAX

void loop_init(void);
void loop_free(void);
struct event_base *loop_base(void);

/* Runs until loop_stop. */
void loop_run(void);
void loop_stop(void);

/* Cleaning up may outlive its owner, such as closing a client or sending the rest of a tuple. It holds the loop
 * meanwhile, and loop_settle runs until nothing does, or else for `limit` and returns false. */
void loop_hold(void);
void loop_release(void);
bool loop_settle(int64_t limit);

/* Calls `act` as soon as nothing holds the loop, which may be at once. */
void loop_when_settled(void (*act)(void *context), void *context);

/* Milliseconds on a clock that never jumps. */
int64_t loop_now(void);

/* Microseconds since 1970. */
int64_t wall_clock(void);

typedef void timer_fn(void *context);

/* One shot. A timer may be started, stopped or freed from its own callback. */
struct timer *timer_new(timer_fn *fire, void *context);

/* Replaces any earlier start. A delay of 0 fires on the loop's next turn, after pending I/O; FOREVER never does. */
void timer_start(struct timer *timer, int64_t delay);
void timer_stop(struct timer *timer);
bool timer_is_running(const struct timer *timer);

/* Accepts NULL. */
void timer_free(struct timer *timer);
