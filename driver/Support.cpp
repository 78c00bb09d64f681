#include "Support.h"
#include "llvm/Support/Errno.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/raw_ostream.h"
#include <csignal>
#include <cstdlib>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace llvm;

namespace ox::driver {

std::string joinPath(StringRef Folder, const Twine &Rest) {
  SmallString<256> Path(Folder);
  sys::path::append(Path, Rest);
  return Path.str().str();
}

StringRef environment(const char *Name) {
  const char *Value = std::getenv(Name);
  return Value ? Value : "";
}

std::string readFile(const Twine &Path) {
  // As a stream, because files in /proc claim to be empty.
  auto Buffer = MemoryBuffer::getFileAsStream(Path);
  return Buffer ? (*Buffer)->getBuffer().str() : "";
}

std::string shellWords(ArrayRef<std::string> Words) {
  std::string Text;
  for (const std::string &Word : Words) {
    if (!Text.empty())
      Text += ' ';
    for (const char C : Word) {
      if (StringRef(" \t\"#$&'()*;<>?[\\]`{|}~").contains(C))
        Text += '\\';
      Text += C;
    }
  }
  return Text;
}

static std::vector<char *> argumentVector(ArrayRef<std::string> Command) {
  std::vector<char *> Pointers;
  for (const std::string &Argument : Command)
    Pointers.push_back(const_cast<char *>(Argument.c_str()));
  Pointers.push_back(nullptr);
  return Pointers;
}

static Error cannotRun(StringRef Program, int Code) {
  return createStringError("cannot run '" + Program + "': " + sys::StrError(Code));
}

void tuneAllocator() {
  // Huge pages spare most page faults, and a deep cache most merging of freed blocks. A later setting wins.
  std::string Settings =
      "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=67108864:glibc.malloc.tcache_count=1024";
  if (const StringRef Own = environment("GLIBC_TUNABLES"); !Own.empty())
    Settings += ":" + Own.str();
  setenv("GLIBC_TUNABLES", Settings.c_str(), /*overwrite=*/1);
}

Error replaceProcess(ArrayRef<std::string> Command) {
  outs().flush();
  execv(Command[0].c_str(), argumentVector(Command).data());
  return cannotRun(Command[0], errno);
}

static volatile std::sig_atomic_t Child = 0;

static void forwardSignal(int Signal, siginfo_t *Info, void *) {
  // The terminal sends its signals to the child too, and a debugger must not get them twice.
  if (Child != 0 && Info->si_code != SI_KERNEL)
    kill(Child, Signal);
}

/// A descriptor of -1 leaves that stream alone. Returns an errno value.
static int spawn(ArrayRef<std::string> Command, int Out, int Errors, const sigset_t &Mask, pid_t &Started) {
  posix_spawn_file_actions_t Actions;
  posix_spawn_file_actions_init(&Actions);
  for (auto [From, To] : {std::pair(Out, STDOUT_FILENO), std::pair(Errors, STDERR_FILENO)})
    if (From >= 0)
      posix_spawn_file_actions_adddup2(&Actions, From, To);
  posix_spawnattr_t Attributes;
  posix_spawnattr_init(&Attributes);
  posix_spawnattr_setflags(&Attributes, POSIX_SPAWN_SETSIGMASK);
  posix_spawnattr_setsigmask(&Attributes, &Mask);
  const int Failure = posix_spawn(&Started, Command[0].c_str(), &Actions, &Attributes,
                                  argumentVector(Command).data(), environ);
  posix_spawnattr_destroy(&Attributes);
  posix_spawn_file_actions_destroy(&Actions);
  return Failure;
}

static Expected<int> spawnAndWait(ArrayRef<std::string> Command, int Out, int Errors) {
  outs().flush();
  // These wait until we know whom to pass them to.
  constexpr int Signals[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP};
  sigset_t Held, Usual;
  sigemptyset(&Held);
  for (const int Signal : Signals)
    sigaddset(&Held, Signal);
  sigprocmask(SIG_BLOCK, &Held, &Usual);
  pid_t Started = 0;
  if (const int Failure = spawn(Command, Out, Errors, Usual, Started)) {
    sigprocmask(SIG_SETMASK, &Usual, nullptr);
    return cannotRun(Command[0], Failure);
  }

  Child = Started;
  struct sigaction Forward = {}, Previous[std::size(Signals)];
  Forward.sa_sigaction = forwardSignal;
  Forward.sa_flags = SA_SIGINFO | SA_RESTART;
  for (auto [Signal, Saved] : zip(Signals, Previous))
    sigaction(Signal, &Forward, &Saved);
  sigprocmask(SIG_SETMASK, &Usual, nullptr);
  int Status = 0;
  const bool Waited = waitpid(Started, &Status, 0) == Started;
  for (auto [Signal, Saved] : zip(Signals, Previous))
    sigaction(Signal, &Saved, nullptr);
  Child = 0;

  if (!Waited)
    return createStringError("lost track of '" + Command[0] + "'");
  if (WIFEXITED(Status))
    return WEXITSTATUS(Status);
  if (const int Signal = WTERMSIG(Status); Signal != SIGINT && Signal != SIGPIPE)
    errs() << "oxcc: " << sys::path::filename(Command[0]) << ": " << strsignal(Signal) << '\n';
  return 128 + WTERMSIG(Status);
}

Expected<int> runProcess(ArrayRef<std::string> Command, Output Where) {
  return spawnAndWait(Command, Where == Output::ToErrors ? STDERR_FILENO : -1, -1);
}

Expected<std::string> captureProcess(ArrayRef<std::string> Command) {
  const int File = memfd_create("oxcc-output", MFD_CLOEXEC);
  if (File < 0)
    return cannotRun(Command[0], errno);
  Expected<int> Status = spawnAndWait(Command, File, File);
  const std::string Text = readFile("/proc/self/fd/" + Twine(File));
  close(File);
  if (!Status)
    return Status.takeError();
  if (*Status != 0)
    return createStringError(sys::path::filename(Command[0]) + " failed:\n" + StringRef(Text).rtrim());
  return Text;
}

Expected<std::string> findProgram(StringRef Name, StringRef Package) {
  if (auto Found = sys::findProgramByName(Name))
    return *Found;
  return createStringError("cannot find " + Name + " on PATH; install " + Package);
}

Expected<ScratchFolder> ScratchFolder::create() {
  SmallString<256> Path;
  sys::path::system_temp_directory(/*erasedOnReboot=*/true, Path);
  const std::string Parent(Path);
  // LLVM's own function puts a random digit for each '%' of the path.
  sys::path::append(Path, "oxcc-XXXXXX");
  if (!mkdtemp(const_cast<char *>(Path.c_str())))
    return createStringError("cannot make a temporary folder in '" + Parent + "': " + sys::StrError());
  return ScratchFolder(Path);
}

ScratchFolder::~ScratchFolder() {
  if (!Path.empty())
    std::ignore = sys::fs::remove_directories(Path);
}

} // namespace ox::driver
