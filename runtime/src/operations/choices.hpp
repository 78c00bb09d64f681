// The autotuner's file: a line with the format's name and version, a line for each choice, and a checksum.
#pragma once

#include <map>
#include <string>

namespace ox::detail {

/// From a question to its answer. Neither holds a newline, and an answer holds no tab.
using choices = std::map<std::string, std::string>;

class choice_file {
public:
  explicit choice_file(std::string path) : path_(std::move(path)) {}

  /// Nothing if the file is missing or is ignored.
  choices read();
  /// Keeps what other programs have added meanwhile. Readers see the old file or the new one, never a part.
  void add(const std::string &question, const std::string &answer);

private:
  /// Says each thing once.
  void warn(const std::string &problem);

  std::string path_, last_warning_;
  bool is_foreign_ = false;
};

} // namespace ox::detail
