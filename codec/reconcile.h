/* Maps rows of one schema to another. Columns are matched by name: exactly, else in another letter case if that is
 * unambiguous on both sides. Values are converted exactly (cast.h). */
#pragma once

#include "codec/type.h"

/* Chooses what `column` gets for a null, or when nothing matches it; never asked of an optional column, which gets a
 * true null. Returns false if it has no stand-in: such rows then fail. `out` may point into `arena`. */
typedef bool stand_in_fn(void *context, const struct field *column, struct arena *arena, struct value *out);

struct name_list {
    const char **names;
    size_t count;
};

/* Callers read the members and change none. */
struct reconciler {
    struct schema *from, *to;
    bool identity;                   /* a row of `from` is already a row of `to` */
    struct name_list unmatched_from; /* columns that arrive and go nowhere */
    struct name_list unmatched_to;   /* columns that nothing fills */
    const bool *wanted;              /* for each column of `from`, whether it is read: suits decoder->wanted */
    const int *source;               /* for each column of `to`, its index in `from`, or -1 */
    uint64_t *stand_in_uses;         /* for each column of `to`, in the rows that succeeded */
    uint64_t stand_in_total;         /* their sum, to see cheaply that one has changed */
    struct reconciled_column *columns;
    struct arena plan;
};

/* Fails, with the column in `err`, if two matched columns could never convert. Unmatched ones are for the caller to
 * judge. `stand_in` may be NULL, and is used only during this call. Takes a reference to each schema. */
MUST_CHECK struct reconciler *reconciler_new(struct schema *from, struct schema *to, stand_in_fn *stand_in,
                                             void *context, struct error *err);

/* Accepts NULL. */
void reconciler_free(struct reconciler *reconciler);

/* Returns a row of `to` that points into `values`, `arena` and the reconciler; the identity returns `values`. If a
 * value does not fit, returns NULL with the column in `err`. */
MUST_CHECK const struct value *reconcile_row(struct reconciler *reconciler, const struct value *values,
                                             struct arena *arena, struct error *err);
