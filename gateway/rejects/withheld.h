/* The rows that a replay must not give to an output again, because a reject is final. */
#pragma once

#include "gateway/rejects/line.h"

struct withheld_row {
    struct reject_key key;
    struct error *unwritten; /* the reason, if the reject has yet to be written */
    bool met;
};

/* A zeroed set is empty and ready. */
struct withheld {
    struct withheld_row *rows;
    size_t count;
    size_t capacity;
    size_t unmet;
    bool is_sorted;
};

/* `unwritten` is copied. */
void withheld_add(struct withheld *set, const struct reject_key *key, const struct error *unwritten);

/* The entry, valid until the next is added; or NULL. */
struct withheld_row *withheld_find(struct withheld *set, const struct reject_key *key);

/* The replay has reached this row, and its reject is written. */
void withheld_meet(struct withheld *set, struct withheld_row *row);

/* Copies the entries whose rejects have yet to be written. */
void withheld_copy_unwritten(struct withheld *to, const struct withheld *from);

void withheld_free(struct withheld *set);
