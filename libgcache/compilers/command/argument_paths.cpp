#include "compilers/command/argument_paths.hpp"

namespace gcache {

void ArgumentPaths::note(std::string_view arg, std::string_view path) {
  if (!path.empty())
    spans_[std::string(arg)][static_cast<std::size_t>(path.data() - arg.data())] = path.size();
}

std::vector<ArgumentPaths::Piece> ArgumentPaths::pieces_of(std::string_view arg,
                                                           std::string_view part) const {
  const auto found = spans_.find(arg);
  if (found == spans_.end() || part.empty()) return {{part, {}}};
  std::vector<Piece> pieces;
  auto done = static_cast<std::size_t>(part.data() - arg.data());
  const std::size_t end = done + part.size();
  for (const auto& [offset, size] : found->second) {
    if (offset < done || offset + size > end) continue;
    pieces.push_back({arg.substr(done, offset - done), arg.substr(offset, size)});
    done = offset + size;
  }
  if (done < end) pieces.push_back({arg.substr(done, end - done), {}});
  return pieces;
}

std::string ArgumentPaths::rewritten(std::string_view arg, const Rewrite& rewrite) const {
  std::string result;
  for (const auto& [text, path] : pieces_of(arg, arg))
    result.append(text).append(path.empty() ? "" : rewrite(path));
  return result;
}

std::vector<std::string_view> ArgumentPaths::all() const {
  std::vector<std::string_view> paths;
  for (const auto& [arg, spans] : spans_) {
    for (const auto& [offset, size] : spans)
      paths.push_back(std::string_view(arg).substr(offset, size));
  }
  return paths;
}

}  // namespace gcache
