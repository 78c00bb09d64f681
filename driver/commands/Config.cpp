#include "Compile.h"
#include "Standard.h"
#include "commands/Commands.h"
#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace ox::driver {

Expected<int> configCommand(const Installation &Home, ArrayRef<std::string> Arguments) {
  OxOptions Ox;
  Strings Queries;
  for (const std::string &Argument : Arguments) {
    if (!OxOptions::claims(Argument))
      Queries.push_back(Argument);
    else if (Error Failure = Ox.add(Argument))
      return Failure;
  }

  // The driver names the file for a stage, and has no part in a command that calls Clang itself.
  if (Ox.emit() != Stage::None)
    return createStringError("--ox-emit works only when oxcc compiles, as in 'oxcc --ox-emit=ptx FILE'");

  const StringRef Choices = "the choices are --cflags, --libs, --cxx, --toolchain, --version";
  if (Queries.empty())
    return createStringError("say what to print; " + Choices);
  Strings Answers;
  for (const std::string &Query : Queries) {
    if (Query == "--cflags") {
      Expected<Strings> Flags = kernelFlags(Home, Ox);
      if (!Flags)
        return Flags.takeError();
      Flags->emplace_back(KernelStandard);
      Answers.push_back(shellWords(*Flags));
    } else if (Query == "--libs") {
      Answers.push_back(shellWords(Home.libraries()));
    } else if (Query == "--cxx") {
      if (Error Failure = Installation::clang().moveInto(Answers.emplace_back()))
        return Failure;
    } else if (Query == "--toolchain") {
      Answers.push_back(Home.toolchainFile());
    } else if (Query == "--version") {
      Answers.emplace_back(OX_VERSION);
    } else {
      return createStringError("unknown option '" + Query + "'; " + Choices);
    }
  }
  outs() << join(Answers, " ") << '\n';
  return 0;
}

} // namespace ox::driver
