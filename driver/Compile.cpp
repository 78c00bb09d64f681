#include "Compile.h"
#include "Standard.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"
#include <fcntl.h>
#include <sys/mman.h>

using namespace llvm;
using namespace clang::options;
namespace phases = clang::driver::phases;

namespace ox::driver {

static std::string pluginFlag(const Twine &Argument) { return (PluginPrefix + Argument).str(); }

Expected<Strings> kernelFlags(const Installation &Home, const OxOptions &Ox) {
  Expected<Strings> Arguments = Ox.pluginArguments();
  if (!Arguments)
    return Arguments.takeError();
  Strings Flags = {"-isystem", Home.headers(), "-fplugin=" + Home.plugin()};
  for (const std::string &Argument : *Arguments)
    Flags.push_back(pluginFlag(Argument));
  for (const std::string &File : Ox.linkedFiles())
    append_values(Flags, "-Xclang", "-fdepfile-entry=" + File);
  return Flags;
}

static std::string withExtension(StringRef Path, StringRef Extension) {
  SmallString<256> Result(Path);
  sys::path::replace_extension(Result, Extension);
  return Result.str().str();
}

static StringRef extensionOf(Stage Which) {
  return Which == Stage::LLVM    ? "ll"
         : Which == Stage::SPIRV ? "spv"
         : Which == Stage::MSL   ? "metal"
                                 : nameOf(Which);
}

/// With -c the stage goes beside the object. Otherwise it takes the place of the output.
static Error addEmitFlags(CommandLine &Line, Strings &Flags) {
  const std::vector<Input> Sources = Line.kernelSources();
  if (Sources.size() > 1)
    return createStringError("--ox-emit takes one source file at a time, but there are %zu", Sources.size());
  const StringRef Extension = extensionOf(Line.Ox.emit());
  const StringRef Source = Sources[0].Path;
  const std::string Output = Line.output();
  std::string Path = Source == "-" ? "-" : withExtension(sys::path::filename(Source), Extension);

  if (Line.has(OPT_c)) {
    if (!Output.empty() && Output != "-" && !StringRef(Output).starts_with("/dev/"))
      Path = withExtension(Output, Extension);
    if (Path == Output)
      return createStringError("the object and --ox-emit would both be written to '" + Path +
                               "'; leave out -c to get no object");
  } else {
    if (!Output.empty())
      Path = Output;
    Line.remove(OPT_o);
    Line.remove(OPT_S);
    Line.FinalPhase = phases::Compile;
    append_values(Flags, "-fsyntax-only", "-Qunused-arguments");
  }
  if (sys::fs::equivalent(Path, Source))
    return createStringError("--ox-emit would overwrite the source file '" + Source + "'");
  Flags.push_back(pluginFlag("emit-to=" + Path));
  return Error::success();
}

/// Moves the arguments to a response file that has no name, and so leaves nothing to clean up.
static Error shorten(Strings &Command) {
  const int File = memfd_create("oxcc-arguments", 0);
  if (File < 0)
    return createStringError("the command line is too long: " + errnoAsErrorCode().message());
  raw_fd_ostream Out(File, /*shouldClose=*/false);
  for (const std::string &Argument : drop_begin(Command)) {
    sys::printArg(Out, Argument, /*Quote=*/true);
    Out << '\n';
  }
  Command = {Command[0], "@/proc/self/fd/" + std::to_string(File)};
  return Error::success();
}

/// Clang would put a random digit for each '%' of the temporary folder's path, so it gets another path to it.
static void renameTemporaryFolder() {
  SmallString<256> Path;
  sys::path::system_temp_directory(/*erasedOnReboot=*/true, Path);
  if (const int Folder = Path.str().contains('%') ? open(Path.c_str(), O_PATH | O_DIRECTORY) : -1;
      Folder >= 0)
    setenv("TMPDIR", ("/proc/self/fd/" + std::to_string(Folder)).c_str(), /*replace=*/1);
}

static Expected<Strings> addedFlags(const Installation &Home, CommandLine &Line) {
  Strings Flags;
  if (!Line.kernelSources().empty()) {
    if (Error Failure = kernelFlags(Home, Line.Ox).moveInto(Flags))
      return Failure;
    if (needsDefaultStandard(Line))
      Flags.emplace_back(KernelStandard);
    if (Line.Ox.emit() != Stage::None && Line.FinalPhase != phases::Preprocess)
      if (Error Failure = addEmitFlags(Line, Flags))
        return Failure;
  }
  // The runtime is an archive, so it adds nothing to a program that does not use it. -Xlinker keeps a
  // preceding -x from applying to it.
  if (Line.links() && !Line.has(OPT_r) && !Line.has(OPT_emit_static_lib) && !Line.has(OPT_nostdlib) &&
      !Line.has(OPT_nodefaultlibs))
    for (const std::string &Library : Home.libraries())
      append_values(Flags, "-Xlinker", Library);
  return Flags;
}

Error compile(const Installation &Home, CommandLine Line) {
  Strings Command(1), Flags;
  if (Error Failure = Installation::clang().moveInto(Command[0]))
    return Failure;
  if (!Line.Truncated)
    if (Error Failure = addedFlags(Home, Line).moveInto(Flags))
      return Failure;

  append_range(Command, Line.clangArguments());
  if (!Flags.empty()) {
    Command.emplace_back("--start-no-unused-arguments");
    append_range(Command, Flags);
    Command.emplace_back("--end-no-unused-arguments");
  }
  if (!sys::commandLineFitsWithinSystemLimits(Command[0],
                                              SmallVector<StringRef>(Command.begin(), Command.end())))
    if (Error Failure = shorten(Command))
      return Failure;
  tuneAllocator();
  renameTemporaryFolder();
  return replaceProcess(Command);
}

} // namespace ox::driver
