/* HDFS as a file system for the file writer. */
#pragma once

#include "gateway/file_output/file_system.h"
#include "gateway/hdfs/options.h"

/* Called on the loop. It copies the options, and does no I/O. */
struct file_system *hdfs_files_new(const struct hdfs_options *options);
