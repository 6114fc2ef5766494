// Runs a program in the foreground, in such a way that gcache makes no difference to the signals
// that it gets or to how it exits. These functions change the signal state of the process, so only
// the main thread of the gcache command may call them.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/process.hpp"

namespace gcache {

// Prints one message to the user.
using Printer = void (*)(const std::string& message);

// Runs a program with `variables` added to its environment, forwards signals to it, and returns its
// status as waitpid gives it. `out` and `errors`, unless null, become its standard output and
// standard error. If the program cannot be executed, this calls `report_error`, and the status is
// 126 or 127, as in a shell. Throws ResourceError if no process can be started. `on_start`
// gets the program's process id, and must not throw.
//
// After it returns, SIGTERM, SIGINT, SIGHUP and SIGQUIT give this process two seconds to finish,
// and the other forwarded signals stay blocked.
int run_child(const std::vector<std::string>& args, const Variables& variables,
              Printer report_error, const File* out = nullptr, const File* errors = nullptr,
              const std::function<void(pid_t)>& on_start = {});

// Restores the signal mask and the SIGCHLD handler that run_child changed. Call it before an exec.
void restore_signals();
// Replaces this process with the program. A failure is handled as in run_child.
[[noreturn]] void exec_program(const std::vector<std::string>& args, const Variables& variables,
                               Printer report_error);

// Propagates a child's waitpid status. If a signal killed the child, this kills the process with
// the same signal. Otherwise it returns the child's exit status.
int exit_like_child(int status);

}  // namespace gcache
