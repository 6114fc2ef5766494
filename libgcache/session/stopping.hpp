// Handles the stop signals (SIGHUP, SIGINT, SIGQUIT and SIGTERM) while there is no child to forward
// them to. The state is process-wide, so this is only for the gcache command.
#pragma once

namespace gcache {

// Returns whether `signal` is a stop signal.
bool asks_to_stop(int signal);

// Installs handlers, so that a stop signal kills this process after `grace_seconds`. A signal that
// is ignored stays ignored. The handlers are needed even with no grace period, because PID 1 of a
// container ignores any signal that it has no handler for.
void stop_when_asked(unsigned grace_seconds);

// Returns the latest stop signal that was handled here or forwarded to a child, or 0 if there has
// been none.
int stop_signal();
// Records a stop signal that did not go through the handler, for stop_signal to return.
void note_stop_signal(int signal);

// Kills this process with `signal`. If the process survives that, it returns the exit status that a
// shell would report for the signal.
int die_by_signal(int signal);
// Raises `signal` and has it delivered even if it is blocked, then restores the signal mask.
void raise_unblocked(int signal);

}  // namespace gcache
