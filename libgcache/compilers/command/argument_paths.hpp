// Says where the paths are in the arguments of a command.
//
// Only the parser of a command line can know where a path ends. `-I/work/job,libs` names one
// directory to gcc and two to nvcc, and neither of gcc's is /work/job. So nothing is taken for a
// path unless the dialect has said that it is one. All other text stays as it is, in the key and
// for the compiler.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace gcache {

class ArgumentPaths {
 public:
  // Some text, and the whole path that follows it. Either may be empty.
  struct Piece {
    std::string_view text;
    std::string_view path;
  };
  using Rewrite = std::function<std::string(std::string_view path)>;

  // Notes that `path`, which is a view into the argument `arg`, is one whole path.
  void note(std::string_view arg, std::string_view path);

  // Cuts `part`, which is a view into `arg`, at its paths. There is always at least one piece.
  [[nodiscard]] std::vector<Piece> pieces_of(std::string_view arg, std::string_view part) const;
  // Returns `arg` with each path replaced by what `rewrite` gives for it.
  [[nodiscard]] std::string rewritten(std::string_view arg, const Rewrite& rewrite) const;
  [[nodiscard]] std::vector<std::string_view> all() const;

 private:
  // For each argument that has paths, the size of each by its offset.
  std::map<std::string, std::map<std::size_t, std::size_t>, std::less<>> spans_;
};

}  // namespace gcache
