/* The life of a process that runs jobs: its loop, its claim on the state folder, and an exit that nothing can delay. */
#pragma once

#include "codec/base/error.h"

/* Locks the state folder for as long as the process lives, creating it if need be, and sets up the loop. */
MUST_CHECK bool process_begin(const char *state_dir, struct error *err);

/* If root is about to write in the state folder of a service that runs as another user, becomes that user. The service
 * could not read what root left there. */
MUST_CHECK bool process_become_owner(const char *state_dir, struct error *err);

/* Ends the process with `status` in nine seconds, even if the loop is stuck. Later calls only change the status. */
void process_set_deadline(int status);

/* Makes a signal that the loop already handles set the deadline as it arrives, in case the loop never gets to it. */
void process_set_deadline_on(int signal_number);

/* Lets cleaning up finish, and takes the loop down. If it has not finished by the deadline, exits with `status`. */
void process_end(int status);
