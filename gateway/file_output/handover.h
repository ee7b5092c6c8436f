/* Hands the files of the publisher's last record to its Hive table. Both calls block, and can be repeated. */
#pragma once

#include "gateway/file_output/publisher.h"

/* Comes before the files are placed. `clears` says that they replace the table's rows, and that none is placed yet. */
MUST_CHECK bool handover_prepare(struct publisher *publisher, bool clears, struct error *err);

/* If it `resumes`, a file that is neither in its place nor in the table is made again from the spool. */
MUST_CHECK bool handover_complete(struct publisher *publisher, bool resumes, struct error *err);
