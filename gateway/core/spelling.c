#include "gateway/core/spelling.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

enum { MAX_COMPARED = 48 };

/* Insertions, deletions, substitutions and swaps of neighbours, ignoring letter case. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t rows = strnlen(a, MAX_COMPARED);
    size_t columns = strnlen(b, MAX_COMPARED);
    size_t cost[MAX_COMPARED + 1][MAX_COMPARED + 1];
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            bool differ = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
            cost[i][j] = MIN(cost[i - 1][j - 1] + differ, MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                cost[i][j] = MIN(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[rows][columns];
}

void spelling_consider(struct spelling *spelling, const char *name)
{
    if (spelling->exact)
        return;
    bool exact = strcmp(spelling->word, name) == 0;
    size_t distance = edit_distance(spelling->word, name);
    if (exact || !spelling->nearest || distance < spelling->distance)
        *spelling = (struct spelling){ spelling->word, name, distance, exact, distance <= 1 + strlen(name) / 4 };
}
