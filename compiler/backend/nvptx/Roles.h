// Tile kernels on the GPU: producer and consumer warps on sm_90a, and an orderly end after a failed check.
#ifndef OX_BACKEND_NVPTX_ROLES_H
#define OX_BACKEND_NVPTX_ROLES_H

#include "core/Kernel.h"
#include "llvm/ADT/DenseSet.h"

namespace llvm {
class CallInst;
} // namespace llvm

namespace ox {

class PassRunner;

/// How a kernel with roles is launched.
struct Roles {
  unsigned Shared = 0;
  /// Whether a block takes a whole multiprocessor, so that its consumers can have the producers' registers.
  bool Exclusive = false;
  bool AreAlike = false;     ///< All tiles make their loads on the same path.
  bool MayPair = false;      ///< See abi::tile_kernel.
  unsigned FewestStages = 0; ///< Of any incoming channel.
  /// The sites of the checks that the producers make too.
  llvm::DenseSet<uint64_t> Mirrored;

  /// Once the code is optimised. A block of a pair must not fail alone, since the other would wait for it.
  void confirmPairs(llvm::Function &F);
};

/// Splits a Tile kernel for sm_90a into its roles, inside a loop over tiles. Returns nothing, and changes
/// nothing, if there is no work for producers or they could not follow the kernel's path.
std::optional<Roles> assignRoles(llvm::Function &F, const Kernel &K, PassRunner &Passes);

/// For the optimised code of a kernel with roles: lets the last product of a loop's step run on into the
/// next.
void overlapSteps(llvm::Function &F, const Roles &Plan);

/// For a Tile kernel that gets no roles.
void leaveAlone(llvm::Function &F, PassRunner &Passes);

/// The failures that only some of a tile's threads may meet.
llvm::SmallVector<llvm::CallInst *> partialFailures(llvm::Function &F);

/// Removes from the producers' copy of a kernel all that their loads do not depend on, and returns the sites
/// whose checks are all left. Returns nothing if the loads depend on the elements of a tile.
std::optional<llvm::DenseSet<uint64_t>> sliceProducer(llvm::Function &F, const Kernel &K);
/// Whether all tiles take the same path through what is left.
bool followsOnePath(llvm::Function &F);

} // namespace ox

#endif
