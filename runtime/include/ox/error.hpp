/// \file
/// How the host API reports failure.
#pragma once // IWYU pragma: private, include <ox/host.hpp>

#include <cstdint>
#include <ox/detail/handle.hpp>
#include <stdexcept>

namespace ox {

enum class errc : std::uint8_t {
  invalid_argument = 1, ///< A call was used wrongly, and did nothing.
  unavailable,          ///< The back end or device is missing, or the program has no code for it.
  out_of_memory,
  launch_refused,    ///< A launch broke a rule, and did not run.
  kernel_failed,     ///< A check failed while a kernel ran.
  data_race,         ///< Found by the checking mode.
  divergent_barrier, ///< Found on the CPU.
  unwritten_read,    ///< Of shared memory; found by the checking mode.
  driver,            ///< The device's driver reported an error.
};

/// What every function of the host API throws. The context stays usable unless the message says otherwise.
class error : public std::runtime_error {
public:
  error(errc code, const std::string &message) : runtime_error(message), code_(code) {}
  [[nodiscard]] errc code() const noexcept { return code_; }

private:
  errc code_;
};

/// For code built with `-fno-exceptions`. While one of these lives, a call on its thread that fails does
/// not throw: it leaves its error here and returns an empty result, whose use is another error.
class error_trap {
public:
  error_trap() noexcept;
  ~error_trap();
  error_trap(const error_trap &) = delete;
  error_trap &operator=(const error_trap &) = delete;

  /// The first error since construction or `clear`, or null.
  [[nodiscard]] const error *caught() const noexcept { return state_; }
  void clear() noexcept;

private:
  friend detail::internals;
  error *state_ = nullptr;
  error_trap *outer_;
};

} // namespace ox
