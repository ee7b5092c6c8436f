/* What there is to read from one position: which stretch of which file, in order. */
#pragma once

#include "gateway/input/matches.h"
#include "gateway/input/trail.h"

struct leg {
    struct match *match;
    struct place from;
    uint64_t until;   /* an offset, or UINT64_MAX for the file's end */
    bool only_checks; /* that the bytes before `from` are still those that were read */
};

/* A zeroed route is empty. */
struct route {
    struct leg *legs;
    size_t count, capacity;
    uint64_t size_behind; /* of the files that it has no need to read */
};

/* Without `until`, the file that `from` is in comes first, and then each other that is new or may have grown. With it,
 * the files come as they did on the way there. */
MUST_CHECK bool route_plan(struct route *route, const struct matches *matches, const struct trail *trail,
                           const struct place *from, const struct place *until, struct error *err);
void route_free(struct route *route);

#define RESET_ADVICE "choose where to go on with `wavegate reset`"
