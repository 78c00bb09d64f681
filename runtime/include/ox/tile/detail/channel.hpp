// The two ends of a ring of stages, in a kernel with producer and consumer warps. This is trusted code. Both
// roles take the same path through the kernel, so the nth stage that one fills is the nth that the other
// takes.
#pragma once

#include <ox/hardware/multiprocessor.hpp>
#include <ox/tile/detail/staging.hpp>

namespace ox::detail::tiles {

/// `Source` fills a stage with the tiles of a step.
template <class Source> class channel : sealed {
public:
  /// It is for a kernel with roles, and must not be used in another.
  [[ox::unsafe]] channel()
      : state_(this_role() == tile_role::alone
                   ? nullptr
                   : static_cast<tile_channel *>(__ox_channel(Source::bytes, false))) {}

  [[nodiscard, ox::unsafe]] u32 offset() const { return state_->memory + state_->stage * Source::bytes; }

  /// A consumer waits for the stage.
  [[ox::unsafe]] void acquire(const Source &source, u32 step) const {
    if (this_role() == tile_role::producer) {
      as_producer(source, step);
      turn();
    } else {
      filled().wait(state_->parity);
    }
  }

  /// One lane arrives for its warp in each block of a pair. Where the helpers fill the stage every lane
  /// arrives: compute-sanitizer orders their writes only after the reads of threads that did so themselves.
  /// The compiler knows this text, which does nothing with operands of zero, and may put it off.
  [[ox::unsafe]] void release(const Source &source) const {
    if (this_role() == tile_role::consumer) {
      const u32 lane = this_thread() % abi::warp_size;
      const bool paired = state_->paired != 0, each = !paired && !source.suits_tma();
      ptx<"{ .reg .b32 ox_emptied; bar.warp.sync -1; @%2 mbarrier.arrive.shared::cta.b64 _, [%0];\n"
          "\tmapa.shared::cluster.u32 ox_emptied, %0, %1;\n"
          "\t@%3 mbarrier.arrive.release.cta.shared::cluster.b64 _, [ox_emptied], %4; }">(
          in_shared(&emptied()), paired ? lane % 2 : 0, each, !each && lane < (paired ? 2 : 1),
          imm<abi::warp_size>);
      turn();
    }
  }

private:
  void turn() const {
    const bool wraps = state_->stage + 1 == state_->stages;
    state_->stage = wraps ? 0 : state_->stage + 1;
    state_->parity ^= wraps ? 1 : 0;
  }

  [[nodiscard]] mbarrier &filled() const { return shared_at<mbarrier>(state_->signals)[2 * state_->stage]; }
  [[nodiscard]] mbarrier &emptied() const { return (&filled())[1]; }

  /// The compiler knows this name. The producers keep what is done in here, and what that depends on.
  void as_producer(const Source &source, u32 step) const {
    if (source.suits_tma() != (this_warp() == 0))
      return;
    wait_for_room();
    if (this_warp() != 0) {
      source.template by_threads<helper_threads>(step, offset());
      async_proxy::fence_shared();
      filled().arrive();
    } else {
      state_->copies = 1;
      if (warp::elect()) {
        // It arrives in place of the helpers.
        filled().arrive_and_expect(Source::tma_bytes);
        source.by_tma(step, offset(), filled(), state_->paired != 0);
        ptx<"mbarrier.arrive.shared::cta.b64 _, [%0], %1;">(in_shared(&filled()), imm<helper_threads - 1>);
      }
    }
  }

  /// A producer that fails a check ends without a report, which is the consumers' to make.
  void wait_for_room() const {
    u32 stopped = 0;
    ptx<"{ .reg .pred ox_over; mov.b32 %0, 0;\n"
        "\tox_poll: mbarrier.try_wait.parity.shared::cta.b64 ox_over, [%1], %2;\n"
        "\t@ox_over bra ox_done;\n"
        "\tld.relaxed.cta.shared.b32 %0, [%3];\n"
        "\tsetp.ne.b32 ox_over, %0, 0;\n"
        "\t@!ox_over bra ox_poll;\n"
        "\tox_done: }">(out(stopped), in_shared(&emptied()), state_->parity ^ 1,
                        in_shared(shared_at<u32>(state_->stop)));
    __ox_bounds(__ox_ballot(stopped != 0), 1);
  }

  tile_channel *state_;
};

} // namespace ox::detail::tiles
