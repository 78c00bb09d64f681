// Puts a solution into the user's terms.
#ifndef OX_CHECK_PROVE_WITNESS_H
#define OX_CHECK_PROVE_WITNESS_H

#include "check/prove/execution/Execution.h"
#include "check/prove/solver/Solver.h"
#include "core/Diagnostics.h"

namespace ox::prove {

/// Something that two threads must never do, and that could not be ruled out.
class Witness {
public:
  /// `Condition` is about both threads; `Own` has the parts about each alone, before they were given a side.
  /// Data may decide who gets there, but a witness is not definite if `Crux` depends on data.
  Witness(Execution &Run, Solver &Z3, Pair &Threads, Term Condition, std::array<Term, 2> Own, Term Crux);

  /// Whether there is a launch in which it happens. The rest of this class needs that, but for `doubt`.
  bool isDefinite() const { return Definite; }

  Integer valueOf(unsigned Side, Term T) const { return Found->valueOf(Threads(Side, T)); }
  /// "thread 3", or "thread (3, 1) of block 2".
  std::string thread(unsigned Side) const;
  /// ", when stride = 32", or nothing outside loops.
  std::string iteration(unsigned Side, const llvm::BasicBlock *Where) const;
  /// Adds a note with the arguments and sizes that it takes, if they matter.
  void noteLaunch(llvm::SmallVectorImpl<Note> &Notes, const llvm::DILocation *At) const;

  /// Why there is neither a proof nor a witness.
  Note doubt(const llvm::DILocation *At) const;

private:
  std::string position(unsigned Side, detail::coordinate Which) const;
  std::string describe(const Symbol &Unknown) const;

  Execution &Run;
  Pair &Threads;
  Term Condition;
  std::optional<Model> Found;
  Term Obstacle;
  bool Definite = false;
};

} // namespace ox::prove

#endif
