// Lets a later gcache remove what one that was killed has left behind.
//
// Before a process creates something temporary, it writes a claim on it: a file in the private
// directory .gcache-claims-UID of TMPDIR, which it keeps locked. A claim that is not locked has
// therefore lost its owner, in whichever PID namespace that was. Only what a claim names is ever
// removed, so a user's own file is safe whatever its name, and TMPDIR need not be listed.
//
// The owner's descendants may outlive it. They do not inherit the lock, as a program has to get the
// same descriptors as without gcache, and daemons close them anyway. So a directory also stays for
// as long as some process refers to it. Where the owner's processes cannot be seen, it stays until
// nothing in it has changed for a day.
#pragma once

#include <functional>
#include <string>

#include "base/file.hpp"
#include "base/non_copyable.hpp"

namespace gcache {

// A claim is only a safeguard, so no failure to make one is reported.
class Claim : NonCopyable {
 public:
  // The values are written to the claims.
  enum class Kind : char {
    directory = 'd',  // the subject is a directory's name in TMPDIR, or its absolute path
    file = 'f',       // the subject is the absolute path of a file, with a random name
    prefix = 'p',     // the subject is the start of the names of files in TMPDIR
  };

  // Also calls sweep_abandoned(). A directory with a `label` holds work, and is not swept before
  // recover_abandoned() has been called for that label.
  Claim(Kind kind, const std::string& subject, const std::string& label = {});
  // Withdraws the claim, so remove its subject first.
  ~Claim();

  // Unlocks the claim without withdrawing it, which leaves its subject to a later sweep.
  void abandon() { file_ = File(); }

 private:
  std::string path_;
  File file_;
};

// Removes the subjects of this user's abandoned claims in TMPDIR, once those are a minute old. With
// no claims there, it costs one system call.
void sweep_abandoned();

// Passes the path of each abandoned directory that has `label` to `recover`. If that returns true,
// the directory loses its label, and is swept like any other.
void recover_abandoned(const std::string& label,
                       const std::function<bool(const std::string&)>& recover);

}  // namespace gcache
