#include "check/prove/Prover.h"
#include "check/Provenance.h"
#include "check/prove/Barriers.h"
#include "check/prove/Races.h"
#include "check/prove/RedundantChecks.h"
#include "core/Location.h"
#include "core/Markers.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Support/Timer.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include <set>

using namespace llvm;

namespace ox {

using namespace prove;

/// No optimisation: it could remove the very access that races.
static void normaliseLoops(Function &F, PassRunner &Passes) {
  EliminateUnreachableBlocks(F);
  ReversePostOrderTraversal<const Function *> Order(&F);
  if (containsIrreducibleCFG<const BasicBlock *>(Order, LoopInfo(DominatorTree(F))))
    Passes.run(F, MakeReducible);
  Passes.run(F, "loop-simplify,lcssa");
}

/// The time for a proof grows with the cube of the depth.
static bool refusesNesting(const Kernel &K, Reporter &Diags) {
  constexpr unsigned DeepestLoop = 48;
  const LoopInfo Nest((DominatorTree(*K.Entry)));
  if (all_of(*K.Entry, [&](const BasicBlock &Block) { return Nest.getLoopDepth(&Block) <= DeepestLoop; }))
    return false;
  Diags.report(K.Location, {Diag::Unsupported,
                            formatv("loops or backward jumps nested more than {0} deep", DeepestLoop).str()});
  return true;
}

static std::string placeOf(const DILocation *At) {
  At = userFrame(At);
  return At ? (At->getFilename() + ":" + Twine(At->getLine())).str() : "an unknown place";
}

static void listUnsafe(const Kernel &K, raw_ostream &Out) {
  std::set<std::string> Listed;
  for (Instruction &I : instructions(*K.Entry)) {
    const auto IsShared = [&](const Access &Each) {
      return any_of(trace(*Each.Pointer, I.getDataLayout()), [&](const Source &From) {
        return !From.isPrivate() || !From.contains(Each.fixedLength(), K);
      });
    };
    const auto *Call = dyn_cast<CallInst>(&I);
    const bool IsForeign =
        Call && (Call->isInlineAsm() ||
                 (markerOf(Call) == Marker::None && Call->mayHaveSideEffects() && !isa<IntrinsicInst>(Call)));
    const StringRef What = isCollective(markerOf(&I))        ? "barrier or warp operation"
                           : any_of(accessesOf(I), IsShared) ? "memory access"
                           : IsForeign                       ? "PTX or external call"
                                                             : "";
    const std::string Line =
        ("  trusted: [[unsafe]] " + What + " at " + placeOf(I.getDebugLoc()) + "\n").str();
    if (!What.empty() && isUnsafe(I) && Listed.insert(Line).second)
      Out << Line;
  }
  if (Listed.empty())
    Out << "  trusted: nothing\n";
}

std::string proveKernel(Kernel &K, PassRunner &Passes, Reporter &Diags) {
  const double Start = TimeRecord::getCurrentTime().getProcessTime();
  const unsigned Errors = Diags.errorCount();
  normaliseLoops(*K.Entry, Passes);
  if (refusesNesting(K, Diags))
    return "";
  Terms Table;
  Execution Run(K, Table);
  const auto GivesUp = [&] {
    if (Table.isExhausted())
      Diags.report(K.Location, {Diag::TooIntricate, K.Name, Terms::MostSteps});
    return Table.isExhausted();
  };
  if (GivesUp())
    return "";
  Solver Z3;
  const unsigned Barriers = proveBarriers(Run, Z3, Diags);
  // Intervals mean nothing while threads disagree on their barriers.
  RaceProof Proof = Diags.errorCount() == Errors ? proveRaces(Run, Z3, Diags) : RaceProof();
  if (GivesUp())
    return "";
  const double Proved = TimeRecord::getCurrentTime().getProcessTime();

  std::string Report;
  raw_string_ostream Out(Report);
  Out << "kernel '" << K.Name << "' at " << placeOf(K.Location) << ": "
      << (Diags.errorCount() == Errors ? "proved" : "refused")
      << formatv(" in {0:f1} ms\n", (Proved - Start) * 1e3);
  if (Diags.errorCount() != Errors)
    return Report;

  const size_t Checks = callsTo(*K.Entry, Marker::check).size();
  const SmallVector<CallInst *> Redundant = findRedundantChecks(Run, Z3);
  for (const Region &Memory : K.Regions) {
    if (Memory.Access == detail::access::own)
      Out << "  '" << Memory.Name << "': each element has one owner\n";
    else if (const unsigned Accesses = Proof.Accesses.lookup(&Memory))
      Out << "  '" << Memory.Name << "': no race among " << Accesses << " access(es)\n";
  }
  Out << "  barriers and warp operations: " << Barriers << ", none divergent\n";
  Out << "  checks: " << Redundant.size() << " of " << Checks << " removed"
      << formatv(" in {0:f1} ms\n", (TimeRecord::getCurrentTime().getProcessTime() - Proved) * 1e3);
  for (OverflowCheck &Each : Proof.Needed) {
    Out << "  checked at run time: the index at " << placeOf(Each.element().getDebugLoc())
        << " does not overflow\n";
    Each.insert();
  }
  for (CallInst *Check : Redundant)
    Check->eraseFromParent();
  listUnsafe(K, Out);
  return Report;
}

} // namespace ox
