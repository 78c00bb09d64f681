// Files and processes.
#ifndef OX_DRIVER_SUPPORT_H
#define OX_DRIVER_SUPPORT_H

#include "core/Files.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/ADT/Twine.h"
#include "llvm/Support/Error.h"
#include <string>
#include <vector>

namespace ox::driver {

using Strings = std::vector<std::string>;

std::string joinPath(llvm::StringRef Folder, const llvm::Twine &Rest);

/// Empty if the variable is not set.
llvm::StringRef environment(const char *Name);

/// The file's text; empty if it cannot be read.
std::string readFile(const llvm::Twine &Path);

/// The words as a shell would read them, escaped with backslashes as pkg-config does.
std::string shellWords(llvm::ArrayRef<std::string> Words);

/// Makes glibc's malloc faster in the programs that start from here on, which saves Clang a tenth of its
/// time.
void tuneAllocator();

/// Replaces this process with `Command`, which so gets its signals and gives its exit status.
llvm::Error replaceProcess(llvm::ArrayRef<std::string> Command);

enum class Output : std::uint8_t { Inherit, ToErrors };

/// Runs `Command` and returns its status as a shell would. A signal that asks us to end is passed on to it
/// instead, so that our caller still gets to clean up.
llvm::Expected<int> runProcess(llvm::ArrayRef<std::string> Command, Output Where = Output::Inherit);

/// What `Command` prints, on both streams. If it fails, that is in the error.
llvm::Expected<std::string> captureProcess(llvm::ArrayRef<std::string> Command);

/// The path of a program on PATH. `Package` is what provides it.
llvm::Expected<std::string> findProgram(llvm::StringRef Name, llvm::StringRef Package);

/// A temporary folder, which is removed with its contents.
class ScratchFolder {
public:
  static llvm::Expected<ScratchFolder> create();
  ScratchFolder(ScratchFolder &&Other) noexcept : Path(std::exchange(Other.Path, {})) {}
  ~ScratchFolder();

  std::string file(const llvm::Twine &Name) const { return joinPath(Path, Name); }

private:
  explicit ScratchFolder(llvm::StringRef Path) : Path(Path) {}

  std::string Path;
};

} // namespace ox::driver

#endif
