#include "gateway/streams/state.h"

enum { SHUT_DOWN = LINK_HANG_UP | LINK_STOP_LISTENING | LINK_SUSPEND_PERIOD };

/* A listener keeps its port between peers. A client asks afresh where its peer is, since it may have moved. */
static enum link_state next_attempt(bool listens)
{
    return listens ? LINK_LISTENING : LINK_LOOKING_UP;
}

static struct link_move after_step(enum link_state state, bool listens)
{
    switch (state) {
    case LINK_LOOKING_UP:
        return (struct link_move){ listens ? LINK_LISTENING : LINK_DIALING };
    case LINK_DIALING:
    case LINK_LISTENING:
        return (struct link_move){ LINK_GREETING };
    case LINK_GREETING:
        return (struct link_move){ LINK_CONNECTED, LINK_SUSPEND_PERIOD };
    case LINK_PAUSED:
        return (struct link_move){ next_attempt(listens) };
    default:
        return (struct link_move){ state };
    }
}

struct link_move link_next(enum link_state state, enum link_event event, bool listens)
{
    const struct link_move stay = { state };
    const struct link_move give_up = { LINK_IDLE, SHUT_DOWN | LINK_REPORT_FAILURE };
    bool connected = state == LINK_CONNECTED;

    if (state == LINK_IDLE)
        return event == LINK_ON_START ? (struct link_move){ LINK_LOOKING_UP, LINK_BEGIN_RETRY_PERIOD } : stay;

    switch (event) {
    case LINK_ON_STOP:
        return (struct link_move){ LINK_IDLE, SHUT_DOWN };
    case LINK_ON_STEP_DONE:
        return after_step(state, listens);
    case LINK_ON_SETBACK:
        if (listens && state == LINK_LOOKING_UP)
            return give_up; /* it has no port to go back to */
        return (struct link_move){ LINK_PAUSED, LINK_HANG_UP | (connected ? LINK_RESUME_PERIOD : 0) };
    case LINK_ON_BREAK:
        return connected ? (struct link_move){ next_attempt(listens), LINK_HANG_UP | LINK_BEGIN_RECONNECT_PERIOD }
                         : stay;
    case LINK_ON_DEAD_END:
        return give_up;
    case LINK_ON_PERIOD_OVER:
        if (connected)
            return stay;
        /* The port stays open for a late peer, which would discard tuples until the job is restarted. */
        return listens ? (struct link_move){ state, LINK_REPORT_FAILURE } : give_up;
    default:
        return stay;
    }
}

const char *link_state_name(enum link_state state)
{
    static const char *const names[] = {
#define X(id, word) word,
        LINK_STATES(X)
#undef X
    };
    return names[state];
}
