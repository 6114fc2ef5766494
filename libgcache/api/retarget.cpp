#include <algorithm>
#include <mutex>

#include "api/archives.hpp"
#include "api/export.hpp"
#include "base/parallel.hpp"
#include "cache/batch.hpp"
#include "cache/inspector.hpp"
#include "compilers/compiler_files.hpp"
#include "compilers/nvrtc_job.hpp"
#include "compilers/replay/replay.hpp"

namespace gcache {
namespace {

class Retargeter {
 public:
  Retargeter(jkt::Archive& file, const ReplayTools& tools, DigestMemo& memo, Store& made)
      : file_(file), tools_(tools), memo_(memo), batch_(made) {}

  Retargeted run(const RetargetOptions& options, const jkt::Progress& progress) {
    const auto entries = file_.list();
    std::vector<Task> tasks;
    for (const Summary& entry : *entries) {
      for (const std::string& target : options.archs) {
        std::string arch = arch_in_place_of(entry.label.archs, target);
        if (arch != entry.label.archs) tasks.push_back({&entry, std::move(arch), ""});
      }
    }
    // A long one that started last would leave the other cores idle.
    std::vector<Task*> order;
    order.reserve(tasks.size());
    for (Task& task : tasks) order.push_back(&task);
    std::stable_sort(order.begin(), order.end(), [](const Task* a, const Task* b) {
      return a->entry->compile_milliseconds > b->entry->compile_milliseconds;
    });
    std::size_t done = 0;
    parallel_for(
        order.size(), options.jobs > 0 ? options.jobs : core_count(), [&](std::size_t index) {
          jkt::with_entry(file_, order[index]->entry->id,
                          [&](EntryReader& entry) { perform(*order[index], entry.head()); });
          const std::lock_guard guard(mutex_);
          if (progress) progress(++done, order.size());
        });
    batch_.commit();
    for (const Task& task : tasks) {
      if (!task.obstacle.empty())
        result_.skipped.push_back({info_of(*task.entry), task.arch, task.obstacle});
    }
    return result_;
  }

 private:
  struct Task {
    const Summary* entry;
    std::string arch;
    std::string obstacle;
  };

  void perform(Task& task, const Entry& recorded) {
    std::optional<EntryReader> made;
    try {
      Replay replay(recorded, task.arch, tools_, memo_);
      if (is_in_file(replay) || !claim(replay.request().key())) return;
      made = reader_of(encode_entry(replay.run()));
    } catch (const Error& error) {
      task.obstacle = error.what();
      return;
    }
    made->origin = Origin::made_here;
    batch_.add(*made);
    const std::lock_guard guard(mutex_);
    ++result_.added;
    result_.compile_seconds += static_cast<double>(made->summary().compile_milliseconds) / 1000;
  }

  // Entries for two architectures lead to the same new one.
  bool claim(const Digest& key) {
    const std::lock_guard guard(mutex_);
    return claimed_.insert(key).second;
  }

  bool is_in_file(const Replay& replay) {
    const std::vector<EntryId> ids = file_.find(replay.request().key());
    return std::any_of(ids.begin(), ids.end(), [&](const EntryId& id) {
      const std::optional<EntryReader> entry = file_.open(id);
      Inspector inspector(replay.roots(), memo_);
      for (InputCursor inputs(entry->head().inputs); const Input* input = inputs.next();) {
        if (inspector.change_in(*input)) return false;
      }
      return true;
    });
  }

  jkt::Archive& file_;
  const ReplayTools& tools_;
  DigestMemo& memo_;
  Batch batch_;
  std::mutex mutex_;
  std::set<Digest> claimed_;
  Retargeted result_;
};

}  // namespace

Retargeted Cache::retarget(const std::string& file, const std::string& output,
                           const RetargetOptions& options) {
  if (options.archs.empty()) throw_usage("name an architecture to compile for, such as sm_90");
  for (const std::string& arch : options.archs) {
    check_arch(arch);
    if (!arch.starts_with("sm_"))
      throw_usage(
          "name the GPU, as in sm_90; what was recorded for compute_80 then becomes compute_90");
  }
  const Settings& settings = state_->settings();
  const ReplayTools tools(state_->toolkit(), options.compilers, options.include_folders);
  const TemporaryFolder scratch;
  Store made(scratch.path(), UINT64_MAX);
  DigestMemo& memo = (settings.folder.empty() ? made : state_->store()).memo();
  // Or every core would hash it.
  CompilerFiles(tools.toolkit.libraries).digest(memo);

  Retargeted result;
  std::unique_ptr<jkt::Archive> own;
  const Written written = replace_archive(
      *state_, output, file == output ? Former::needed : Former::ignored,
      [&](jkt::Archive* held, const File& out) {
        if (held == nullptr) own = open_trusted(*state_, file);
        jkt::Archive& old = held != nullptr ? *held : *own;
        const std::vector selections{selection_of(old, options.write, state_->trust()),
                                     selection_of(made, options.write, state_->trust())};
        // What cannot be signed shows before the compiles.
        if (state_->trust().signs())
          jkt::write_union({selections.front()}, File::open("/dev/null", O_WRONLY), {});
        result = Retargeter(old, tools, memo, made).run(options, settings.on_progress);
        return jkt::write_union(selections, out, {});
      });
  memo.save();
  result.written = written;
  return result;
}

}  // namespace gcache
