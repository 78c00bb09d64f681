#include "backend/nvptx/Ptxas.h"
#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace ox {

Assembly::Assembly(PtxModule &Ptx, const Options &Opts, bool OnlyChecks)
    : Ptx(Ptx), Opts(Opts), OnlyChecks(OnlyChecks) {
  start();
}

Assembly::~Assembly() { wait(); }

void Assembly::start() {
  // A second run must not find the first one's text.
  for (const std::error_code Failure : {Input.write(Ptx.Text), Output.write(""), Log.write("")})
    if (Failure) {
      Messages = "cannot make a file in memory for ptxas: " + Failure.message();
      return;
    }
  // The PTX comes as standard input, which keeps the file's name out of the cubin.
  std::string Target = Ptx.Target.name();
  if (OnlyChecks)
    Target.replace(0, Target.find('_'), "compute");
  const std::string Cubin = Output.path();
  SmallVector<StringRef> Command = {Opts.Ptxas, "-arch", Target, "-o", Cubin, "-"};
  if (!Opts.Contract)
    Command.push_back("--fmad=false");
  if (Ptx.ForDebugger)
    Command.push_back("-g");
  else if (Opts.LineInfo)
    Command.push_back("-lineinfo");
  Messages.clear();
  Process = sys::ExecuteNoWait(Opts.Ptxas, Command, std::nullopt, {Input.path(), Log.path(), Log.path()}, 0,
                               &Messages);
  if (Process.Pid == sys::ProcessInfo::InvalidPid)
    Messages = "cannot run '" + Opts.Ptxas + "': " + Messages;
}

void Assembly::wait() {
  if (Process.Pid == sys::ProcessInfo::InvalidPid)
    return;
  std::string Ending;
  const int Status = sys::Wait(std::exchange(Process, {}), std::nullopt, &Ending).ReturnCode;
  Succeeded = Status == 0;
  Messages = Log.read();
  if (!Succeeded && (Status < 0 || Messages.empty()))
    Messages = "'" + Opts.Ptxas + "' failed: " + (Ending.empty() ? "exit status " + itostr(Status) : Ending);
}

std::optional<std::string> Assembly::finish() {
  for (wait(); !Succeeded; wait()) {
    const unsigned Before = Ptx.version();
    for (StringRef Line : split(Messages, '\n'))
      Ptx.raiseVersion(versionAfter(Line, "requires PTX ISA .version"));
    if (Ptx.version() == Before)
      return std::nullopt;
    start();
  }
  return Output.read();
}

/// The kernel that a message names, or in whose code its line lies.
static const DILocation *kernelAt(const DeviceModule &Device, StringRef Ptx, unsigned Line, StringRef Text) {
  StringRef Symbol = Text.split('\'').second.split('\'').first;
  for (StringRef Source : split(Ptx, '\n')) {
    if (Line-- == 0)
      break;
    if (Source.consume_front(".visible .entry "))
      Symbol = Source.split('(').first;
  }
  const auto Found = find_if(Device.Kernels, [&](const Kernel &K) { return K.Symbol == Symbol; });
  return Found == Device.Kernels.end() ? nullptr : Found->Location;
}

void Assembly::report(const DeviceModule &Device, Reporter &Diags) const {
  const unsigned ErrorsBefore = Diags.errorCount();
  const std::string Target = Ptx.Target.name();
  // "ptxas FILE, line 12; error   : TEXT", or without the place.
  for (StringRef Message : split(Messages, '\n')) {
    auto [Head, Text] = Message.split(": ");
    if (!Head.starts_with("ptxas") || Text.empty() || Text.contains("aborted due to errors"))
      continue;
    unsigned Line = 0;
    Head.split(", line ").second.consumeInteger(10, Line);
    const DILocation *Inline = Ptx.Origins.find(Ptx.Text, Line);
    const DILocation *At = Inline ? Inline : kernelAt(Device, Ptx.Text, Line, Text);
    if (!Head.contains("error") && !Head.contains("fatal"))
      Diags.report(At, {Diag::PtxasWarns, Target, Text});
    else
      Diags.report(At, {Inline ? Diag::PtxRefused : Diag::BackEndFailed, Target, Text});
  }
  if (!Succeeded && Diags.errorCount() == ErrorsBefore)
    Diags.report(nullptr, {Diag::BackEndFailed, Target, StringRef(Messages).trim()});
}

} // namespace ox
