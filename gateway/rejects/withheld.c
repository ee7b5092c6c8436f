#include "gateway/rejects/withheld.h"

void withheld_add(struct withheld *set, const struct reject_key *key, const struct error *unwritten)
{
    if (set->count == set->capacity) {
        set->capacity += set->capacity / 2 + 16;
        set->rows = xrealloc(set->rows, set->capacity, sizeof *set->rows);
    }
    struct withheld_row *row = &set->rows[set->count++];
    *row = (struct withheld_row){ *key };
    if (unwritten) {
        row->unwritten = NEW(struct error);
        *row->unwritten = *unwritten;
    }
    set->unmet++;
    set->is_sorted = false;
}

static int by_key(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct reject_key));
}

struct withheld_row *withheld_find(struct withheld *set, const struct reject_key *key)
{
    if (!set->count)
        return NULL;
    if (!set->is_sorted)
        qsort(set->rows, set->count, sizeof *set->rows, by_key);
    set->is_sorted = true;
    return bsearch(key, set->rows, set->count, sizeof *set->rows, by_key);
}

void withheld_meet(struct withheld *set, struct withheld_row *row)
{
    set->unmet -= !row->met;
    row->met = true;
    free(row->unwritten);
    row->unwritten = NULL;
}

void withheld_copy_unwritten(struct withheld *to, const struct withheld *from)
{
    for (size_t i = 0; i < from->count; i++)
        if (from->rows[i].unwritten)
            withheld_add(to, &from->rows[i].key, from->rows[i].unwritten);
}

void withheld_free(struct withheld *set)
{
    for (size_t i = 0; i < set->count; i++)
        free(set->rows[i].unwritten);
    free(set->rows);
    *set = (struct withheld){ 0 };
}
