/* Disk space that the journal holds back, and gives up when the disk is full. Without it a journal that has filled the
 * disk could never be emptied, since the job must save its ledger before it delivers a row. */
#pragma once

#include <stdbool.h>

/* Returns false only for lack of space, with errno set. */
bool reserve_take(const char *journal_folder);

/* Gives it up, and returns true, if errno says that the disk is full. Leaves errno as it is. */
bool reserve_give_up_if_full(const char *journal_folder);
