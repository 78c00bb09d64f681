#include "operations/choices.hpp"
#include "support.hpp"
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>
#include <optional>
#include <random>
#include <string_view>

namespace ox::detail {

namespace {

constexpr std::string_view format_name = "oxcc-autotune ", format_version = "1";
constexpr std::size_t longest_file = std::size_t{64} << 20;

using open_file = std::unique_ptr<std::FILE, decltype([](std::FILE *file) { std::fclose(file); })>;

/// The last line of a file that starts with `contents`. The hash is FNV-1a.
std::string checksum_line(std::string_view contents) {
  u64 hash = 0xcbf29ce484222325;
  for (const unsigned char byte : contents)
    hash = (hash ^ byte) * 0x100000001b3;
  return text("checksum ", hash, "\n");
}

std::string first_line() { return text(format_name, format_version, "\n"); }

std::optional<choices> parse(std::string_view contents) {
  const std::size_t end = contents.rfind('\n', contents.size() - 2) + 1;
  if (end == 0 || contents.substr(end) != checksum_line(contents.substr(0, end)))
    return std::nullopt;
  choices known;
  for (std::size_t start = first_line().size(); start < end;) {
    const std::string_view line = contents.substr(start, contents.find('\n', start) - start);
    const std::size_t tab = line.rfind('\t');
    if (tab == std::string_view::npos)
      return std::nullopt;
    known.emplace(line.substr(0, tab), line.substr(tab + 1));
    start += line.size() + 1;
  }
  return known;
}

/// A file that is kept in a repository may come back with a byte-order mark and other ends of lines.
void undo_editing(std::string &contents) {
  if (constexpr std::string_view mark = "\xEF\xBB\xBF"; contents.starts_with(mark))
    contents.erase(0, mark.size());
  std::size_t kept = 0;
  for (std::size_t i = 0; i < contents.size(); ++i)
    if (contents[i] != '\r' || contents[i + 1] != '\n')
      contents[kept++] = contents[i];
  contents.resize(kept);
}

std::string_view version_of(std::string_view contents) {
  constexpr std::size_t longest = 20;
  const std::string_view rest = contents.substr(format_name.size(), longest);
  return rest.substr(0, rest.find_first_not_of("0123456789"));
}

bool write_new(const std::string &path, const std::string &contents) {
  const open_file file(std::fopen(path.c_str(), "wbx"));
  return file && std::fwrite(contents.data(), 1, contents.size(), file.get()) == contents.size() &&
         std::fflush(file.get()) == 0;
}

} // namespace

void choice_file::warn(const std::string &problem) {
  if (std::exchange(last_warning_, problem) != problem)
    std::fprintf(stderr, "ox: warning: the autotuner's file '%s' %s\n", path_.c_str(), problem.c_str());
}

choices choice_file::read() {
  const open_file file(std::fopen(path_.c_str(), "rb"));
  is_foreign_ = file || errno != ENOENT;
  std::string contents;
  for (char piece[4096];
       file && !std::feof(file.get()) && !std::ferror(file.get()) && contents.size() < longest_file;)
    contents.append(piece, std::fread(piece, 1, sizeof piece, file.get()));

  if (!is_foreign_)
    return {};
  undo_editing(contents);
  if (!file || std::ferror(file.get())) {
    warn(text("is ignored: ", std::strerror(errno)));
  } else if (contents.starts_with(first_line()) || first_line().starts_with(contents)) {
    is_foreign_ = false;
    if (std::optional<choices> known = contents.size() > first_line().size() ? parse(contents) : std::nullopt)
      return *known;
    // An empty file is how a caller reserves a name.
    if (!contents.empty())
      warn("is ignored: it is damaged");
  } else if (contents.starts_with(format_name) && !version_of(contents).empty() &&
             version_of(contents) != format_version) {
    warn(text("is ignored: it is of format version ", version_of(contents),
              ", but this runtime reads version ", format_version));
  } else {
    warn("is ignored: it was not written by oxcc");
  }
  return {};
}

void choice_file::add(const std::string &question, const std::string &answer) {
  choices known = read();
  if (is_foreign_)
    return;
  known[question] = answer;
  std::string contents = first_line();
  for (const auto &[asked, chosen] : known)
    contents += text(asked, "\t", chosen, "\n");
  contents += checksum_line(contents);

  const std::string temporary = text(path_, ".", std::random_device()());
  if (!write_new(temporary, contents) || std::rename(temporary.c_str(), path_.c_str()) != 0) {
    warn(text("cannot be written: ", std::strerror(errno)));
    std::remove(temporary.c_str());
  }
}

} // namespace ox::detail
