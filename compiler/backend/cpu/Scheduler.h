// What Schedule.cpp and Control.cpp share while they build a block's function.
#ifndef OX_BACKEND_CPU_SCHEDULER_H
#define OX_BACKEND_CPU_SCHEDULER_H

#include "backend/cpu/Stages.h"
#include "backend/cpu/ThreadLoop.h"
#include "llvm/ADT/SetVector.h"

namespace ox::cpu {

/// A stage's place in the schedule. Stages are known by number; one more stands for the kernel's end.
struct Step {
  llvm::SetVector<llvm::BasicBlock *> Blocks;
  llvm::SmallSetVector<unsigned, 4> Exits;
  bool PerWarp = false;
  bool AsksThreads = false; ///< Uniform branches do not decide which exit is taken.
  llvm::BasicBlock *Release = nullptr, *Loop = nullptr;
};

/// Where a carried value is between stages.
struct Home {
  ThreadArray Array;
  llvm::AllocaInst *Current = nullptr,
                   *AtRelease = nullptr; ///< For a uniform one, which each warp computes anew.
};

class Scheduler {
public:
  Scheduler(Frame &Block, const StagedKernel &Staged, bool ReportsOrder)
      : Block(Block), F(Block.Run), Staged(Staged), Uniform(*Staged.Uniform), ReportsOrder(ReportsOrder),
        Builder(F.getContext()), End(Staged.Stages.size()), Steps(End + 1) {}
  void run();

private:
  // Schedule.cpp
  void survey(unsigned Number);
  void createVariables();
  void createRelease(unsigned Number);
  void createThreadLoop(unsigned Number);
  void createThread(unsigned Number, const ThreadPosition &Thread);
  void moveCarried(unsigned Index, llvm::Value *Thread, bool Save);

  // Control.cpp
  llvm::BasicBlock *createControl(unsigned Number);
  llvm::BasicBlock *createVote(unsigned Number);
  llvm::BasicBlock *createArrival(unsigned From, unsigned To);
  void createNextWarp();
  void createSearch();
  void reportDivergence(llvm::Value *Thread, llvm::Value *Stop, llvm::Value *Other, llvm::Value *OtherStop);
  void dispatch(llvm::Value *Number, llvm::ArrayRef<unsigned> Choices,
                llvm::function_ref<llvm::BasicBlock *(unsigned)> TargetOf);

  llvm::BasicBlock *newBlock(const llvm::Twine &Name) {
    return llvm::BasicBlock::Create(F.getContext(), Name, &F);
  }
  llvm::BasicBlock *startBlock(const llvm::Twine &Name);
  llvm::Value *read(llvm::AllocaInst *Variable) {
    return Builder.CreateLoad(Variable->getAllocatedType(), Variable);
  }
  void write(llvm::AllocaInst *Variable, unsigned Number) {
    Builder.CreateStore(Builder.getInt32(Number), Variable);
  }
  llvm::Value *firstOfWarp() { return Builder.CreateNUWMul(read(Warp), Builder.getInt32(abi::warp_size)); }

  Frame &Block;
  llvm::Function &F;
  const StagedKernel &Staged;
  const Uniformity &Uniform;
  bool ReportsOrder;
  llvm::IRBuilder<> Builder;
  unsigned End;
  std::vector<Step> Steps;
  llvm::DenseMap<const llvm::BasicBlock *, unsigned> StageAt;
  std::vector<Home> Homes;

  llvm::AllocaInst *Failed = nullptr, *Exit = nullptr;
  /// The OR and the AND of the exits that threads took, which are equal if those are. `Stops` has each.
  llvm::AllocaInst *AnyExit = nullptr, *EveryExit = nullptr;
  ThreadArray Stops;
  /// The warp that runs, the stage that each warp starts with, and where warp 0 and this one stopped.
  llvm::AllocaInst *Warp = nullptr, *Released = nullptr, *FirstStop = nullptr, *WarpStop = nullptr;
  llvm::BasicBlock *Return = nullptr, *NextWarp = nullptr, *Search = nullptr;
};

} // namespace ox::cpu

#endif
