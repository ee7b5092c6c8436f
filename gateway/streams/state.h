/* The life of a link to Streams, as a pure function: look the endpoint up, dial or accept, shake hands, carry data. */
#pragma once

#include <stdbool.h>

#define LINK_STATES(X)                                                                   \
    X(IDLE, "idle")             /* awaits a start: it is new, was stopped, or gave up */ \
    X(LOOKING_UP, "looking up") /* awaits the endpoint's addresses */                    \
    X(DIALING, "dialing")       /* awaits an answer from one of them */                  \
    X(LISTENING, "listening")   /* awaits a peer */                                      \
    X(GREETING, "greeting")     /* awaits the end of the handshakes */                   \
    X(CONNECTED, "connected")   /* its owner moves data */                               \
    X(PAUSED, "paused")         /* awaits the time for the next attempt */

enum link_state {
#define X(id, word) LINK_##id,
    LINK_STATES(X)
#undef X
        LINK_STATE_COUNT
};

enum link_event {
    LINK_ON_START,
    LINK_ON_STOP,
    LINK_ON_STEP_DONE, /* what the state awaits has come */
    LINK_ON_SETBACK,   /* an attempt failed, or its connection ended before it was of any use */
    LINK_ON_BREAK,     /* a connection that worked has ended */
    LINK_ON_DEAD_END,  /* a failure that another attempt cannot mend, or is not allowed to */
    LINK_ON_PERIOD_OVER,
    LINK_EVENT_COUNT
};

/* What to do besides the work of the state that is entered, in this order. */
enum link_action {
    LINK_HANG_UP = 1 << 0, /* drop the connection, or the attempt at one */
    LINK_STOP_LISTENING = 1 << 1,
    LINK_SUSPEND_PERIOD = 1 << 2,
    LINK_BEGIN_RETRY_PERIOD = 1 << 3,
    LINK_BEGIN_RECONNECT_PERIOD = 1 << 4,
    LINK_RESUME_PERIOD = 1 << 5,
    LINK_REPORT_FAILURE = 1 << 6,
};

struct link_move {
    enum link_state state;
    unsigned actions;
};

/* An event that means nothing in a state leaves it as it is, with no actions. */
struct link_move link_next(enum link_state state, enum link_event event, bool listens);

const char *link_state_name(enum link_state state);
