#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "codec/base/memory.h"
#include "gateway/streams/state.h"

enum role { CLIENT = 1, LISTENER = 2, BOTH = CLIENT | LISTENER };

enum {
    SHUT_DOWN = LINK_HANG_UP | LINK_STOP_LISTENING | LINK_SUSPEND_PERIOD,
    GIVE_UP = SHUT_DOWN | LINK_REPORT_FAILURE,
    SEEKING = 1 << LINK_LOOKING_UP | 1 << LINK_DIALING | 1 << LINK_LISTENING | 1 << LINK_GREETING | 1 << LINK_PAUSED,
    RUNNING = SEEKING | 1 << LINK_CONNECTED,
    SAME = LINK_STATE_COUNT,
};

/* The first row that fits applies. Where none does, nothing may happen. */
static const struct {
    enum role roles;
    unsigned states;
    enum link_event event;
    unsigned next;
    unsigned actions;
} rules[] = {
    { BOTH, 1 << LINK_IDLE, LINK_ON_START, LINK_LOOKING_UP, LINK_BEGIN_RETRY_PERIOD },
    { BOTH, RUNNING, LINK_ON_STOP, LINK_IDLE, SHUT_DOWN },
    { CLIENT, 1 << LINK_LOOKING_UP, LINK_ON_STEP_DONE, LINK_DIALING },
    { LISTENER, 1 << LINK_LOOKING_UP | 1 << LINK_PAUSED, LINK_ON_STEP_DONE, LINK_LISTENING },
    { CLIENT, 1 << LINK_PAUSED, LINK_ON_STEP_DONE, LINK_LOOKING_UP },
    { BOTH, 1 << LINK_DIALING | 1 << LINK_LISTENING, LINK_ON_STEP_DONE, LINK_GREETING },
    { BOTH, 1 << LINK_GREETING, LINK_ON_STEP_DONE, LINK_CONNECTED, LINK_SUSPEND_PERIOD },
    { LISTENER, 1 << LINK_LOOKING_UP, LINK_ON_SETBACK, LINK_IDLE, GIVE_UP },
    { BOTH, SEEKING, LINK_ON_SETBACK, LINK_PAUSED, LINK_HANG_UP },
    { BOTH, 1 << LINK_CONNECTED, LINK_ON_SETBACK, LINK_PAUSED, LINK_HANG_UP | LINK_RESUME_PERIOD },
    { CLIENT, 1 << LINK_CONNECTED, LINK_ON_BREAK, LINK_LOOKING_UP, LINK_HANG_UP | LINK_BEGIN_RECONNECT_PERIOD },
    { LISTENER, 1 << LINK_CONNECTED, LINK_ON_BREAK, LINK_LISTENING, LINK_HANG_UP | LINK_BEGIN_RECONNECT_PERIOD },
    { BOTH, RUNNING, LINK_ON_DEAD_END, LINK_IDLE, GIVE_UP },
    { CLIENT, SEEKING, LINK_ON_PERIOD_OVER, LINK_IDLE, GIVE_UP },
    { LISTENER, SEEKING, LINK_ON_PERIOD_OVER, SAME, LINK_REPORT_FAILURE },
};

static struct link_move expected_move(enum link_state state, enum link_event event, bool listens)
{
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        if (rules[i].roles & (listens ? LISTENER : CLIENT) && rules[i].states & 1U << state && rules[i].event == event)
            return (struct link_move){ rules[i].next == SAME ? state : rules[i].next, rules[i].actions };
    }
    return (struct link_move){ state };
}

static void every_state_meets_every_event_as_specified(void **unused)
{
    for (int listens = 0; listens <= 1; listens++) {
        for (enum link_state state = 0; state < LINK_STATE_COUNT; state++) {
            for (enum link_event event = 0; event < LINK_EVENT_COUNT; event++) {
                struct link_move expected = expected_move(state, event, listens);
                struct link_move move = link_next(state, event, listens);
                if (move.state != expected.state || move.actions != expected.actions)
                    fail_msg("listens %d, %s, event %d: expected %s with %#x, found %s with %#x", listens,
                             link_state_name(state), event, link_state_name(expected.state), expected.actions,
                             link_state_name(move.state), move.actions);
            }
        }
    }
}

static unsigned reachable_from(enum link_state state, bool listens, unsigned seen)
{
    if (seen & 1U << state)
        return seen;
    seen |= 1U << state;
    for (enum link_event event = 0; event < LINK_EVENT_COUNT; event++)
        seen = reachable_from(link_next(state, event, listens).state, listens, seen);
    return seen;
}

static void a_client_never_listens_and_a_listener_never_dials(void **unused)
{
    unsigned all = (1U << LINK_STATE_COUNT) - 1;
    assert_int_equal(reachable_from(LINK_IDLE, false, 0), all & ~(1U << LINK_LISTENING));
    assert_int_equal(reachable_from(LINK_IDLE, true, 0), all & ~(1U << LINK_DIALING));
}

static void steps_that_succeed_lead_from_any_running_state_to_a_connection(void **unused)
{
    for (int listens = 0; listens <= 1; listens++) {
        for (enum link_state start = LINK_LOOKING_UP; start < LINK_STATE_COUNT; start++) {
            enum link_state state = start;
            for (int step = 0; step < LINK_STATE_COUNT; step++)
                state = link_next(state, LINK_ON_STEP_DONE, listens).state;
            assert_int_equal(state, LINK_CONNECTED);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_state_meets_every_event_as_specified),
        cmocka_unit_test(a_client_never_listens_and_a_listener_never_dials),
        cmocka_unit_test(steps_that_succeed_lead_from_any_running_state_to_a_connection),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
