#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "proto/status.h"

namespace gputide {

// Starts a program, by path or on PATH, with no shell. It has a session of its own, so Ctrl-C
// does not reach it, and of this process's files only stderr and `output_fd`, as its stdout.
StatusOr<pid_t> Spawn(const std::vector<std::string>& command, int output_fd);

}  // namespace gputide
