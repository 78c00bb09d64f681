#include "cuda/device.hpp"
#include "fixture.hpp"
#include "launch/realign.hpp"
#include <ox/hardware/tensor_map.hpp>
#include <ox/make_tensor.hpp>

namespace ox::test {
namespace {

namespace cuda = detail::cuda;

struct Cuda : OnCuda {};

TEST_F(Cuda, ALaunchOnOneStreamIsOneSubmission) {
  auto in = zeros(64), out = zeros(64);
  const auto ready = prepare<accumulate>(ctx, cover(64));
  ready.launch(s, in, mut(out));
  const cuda::current_context current(driver.table, static_cast<cuda::context_handle>(ctx.native()));
  driver.calls.clear();
  ready.launch(s, out, mut(in));
  EXPECT_THAT(driver.calls, ElementsAre(testing::StrEq("cuLaunchKernelEx")));
}

TEST_F(Cuda, StreamsWaitOnlyForConflicts) {
  const std::array streams{s, ctx.new_stream()};
  const auto in = zeros(8);
  auto out = zeros(800);
  for (std::size_t part = 0; part < 100; ++part)
    launch<accumulate>(streams[part % 2], cover(8), in, mut(out.sub(8 * part, 8)));
  // The second stream waits for the zeroing, and for nothing else.
  EXPECT_EQ(driver.count("cuStreamWaitEvent"), 1U);
  EXPECT_EQ(driver.count("cuStreamSynchronize"), 0U);
  EXPECT_FALSE(s.done() || s.record().done());
}

TEST_F(Cuda, RestoresTheCallersContext) {
  for (auto *const callers : {cuda::context_handle(), fake_driver::foreign_context()}) {
    driver.table.cuCtxSetCurrent(callers);
    auto out = zeros(4);
    launch<fill>(ctx.new_stream(), cover(4), 1, mut(out));
    EXPECT_ERROR(zeros(1 << 30), out_of_memory, "out of memory");
    EXPECT_THAT(out.to_host(s), Each(1));
    cuda::context_handle after = nullptr;
    driver.table.cuCtxGetCurrent(&after);
    EXPECT_EQ(after, callers);
  }
}

TEST_F(Cuda, WaitsForPendingFreesBeforeItRunsOutOfMemory) {
  for (int i = 0; i < 3; ++i)
    EXPECT_EQ(zeros(3 << 20).size(), 3U << 20);
  EXPECT_LT(ctx.free_memory(), 5U << 20);
  ctx.trim();
  EXPECT_GT(ctx.free_memory(), 15U << 20);
}

TEST_F(Cuda, AShortProgramDoesNotStartThePool) {
  driver.memory = std::size_t{1} << 30;
  const context large = driver.open();
  const stream on = large.default_stream();
  const auto pool_calls = [&] {
    return driver.count("cuMemAllocFromPoolAsync") + driver.count("cuMemFreeAsync");
  };
  const std::size_t before = driver.memory_in_use;
  for (int i = 0; i < 64; ++i) {
    auto out = buffer<int>::zeroed(on, 1000);
    launch<fill>(on, cover(1000), i, mut(out));
  }
  EXPECT_EQ(pool_calls(), 0U);
  EXPECT_EQ(driver.memory_in_use, before + 64 * 4000);
  // The launches have not run yet.
  large.trim();
  EXPECT_EQ(driver.memory_in_use, before);
  (void)buffer<int>::zeroed(on, 1);
  EXPECT_EQ(pool_calls(), 2U);

  (void)buffer<char>::zeroed(driver.open().default_stream(), (2 << 20) + 1);
  EXPECT_EQ(pool_calls(), 4U);
}

TEST_F(Cuda, TakesTheBestImage) {
  descriptor &k = no_arguments::define("k");
  k.clear_images();
  k.add_image("ptx 80", abi::image_format::ptx, 80);
  k.add_image("ptx 90a", abi::image_format::ptx, 90, 1);
  k.add_image("cubin 80", abi::image_format::cubin, 80);
  k.add_image("cubin 86", abi::image_format::cubin, 86);
  k.add_image("cubin 90", abi::image_format::cubin, 90);
  k.add_image("cubin 90a", abi::image_format::cubin, 90, 1);
  k.add_image("cubin 100a", abi::image_format::cubin, 100, 1);
  const auto image_for = [&](int major, int minor) {
    driver.major = major;
    driver.minor = minor;
    (void)prepare<no_arguments::stub>(driver.open(), cover(1));
    return driver.loaded_images.back();
  };
  EXPECT_EQ(image_for(8, 0), "cubin 80");
  EXPECT_EQ(image_for(8, 9), "cubin 86");
  EXPECT_EQ(image_for(9, 0), "cubin 90a");
  EXPECT_EQ(image_for(10, 3), "ptx 80");
  EXPECT_ERROR(image_for(7, 5), unavailable, "Fake GPU, of compute capability 7.5", "OX_BACKEND=cpu");
  driver.bad_images = {"cubin 90a", "cubin 90"};
  EXPECT_EQ(image_for(9, 0), "ptx 90a");
  driver.bad_images = {"ptx 80"};
  EXPECT_ERROR(image_for(12, 0), driver, "PTX version 8.7", "CUDA 12.4", "up to version 8.4",
               "unsupported .version");
  k.clear_images();
  k.add_image("cubin 90a", abi::image_format::cubin, 90, 1);
  EXPECT_ERROR(image_for(8, 6), unavailable, "no code for Fake GPU (sm_86)", "only cubin for sm_90a");
}

TEST_F(Cuda, TakesPtxForALaunchThatIsNotSmall) {
  using matrix_kernel = kernel<view_2d<const int>>;
  const auto in = zeros(8);
  const auto images_for = [&](std::size_t threads, std::size_t stride, bool narrow) {
    descriptor &k = matrix_kernel::define("k", {"in"});
    k.add_image("ptx", abi::image_format::ptx, 80);
    k.narrow_cubins = narrow ? 1 : 0;
    driver.loaded_images.clear();
    // Captured, since two billion threads would take long to run.
    (void)graph::capture(s, [&] { launch<matrix_kernel::stub>(s, cover(threads), in.as_2d(1, 8, stride)); });
    return driver.loaded_images;
  };
  EXPECT_THAT(images_for(abi::small_launch, abi::small_launch, true), ElementsAre("cubin"));
  EXPECT_THAT(images_for(abi::small_launch + 1, 8, true), ElementsAre("cubin", "ptx"));
  EXPECT_THAT(images_for(1, abi::small_launch + 1, true), ElementsAre("cubin", "ptx"));
  EXPECT_THAT(images_for(1, abi::small_launch + 1, false), ElementsAre("cubin"));
}

TEST_F(Cuda, KernelsOfOneImageShareAModule) {
  accumulate_kernel.images = fill_kernel.images;
  (void)prepare<accumulate>(ctx, cover(1));
  (void)prepare<fill>(ctx, cover(1));
  (void)prepare<fill>(ctx, cover(2));
  EXPECT_EQ(driver.count("cuModuleLoadDataEx"), 1U);
  EXPECT_EQ(driver.count("cuModuleGetFunction"), 2U);
}

TEST_F(Cuda, HonoursTheContract) {
  descriptor &k = no_arguments::define("k");
  k.contract.cooperative = 1;
  k.contract.cluster[0] = 2;
  launch<no_arguments::stub>(s, grid_1d{8, 512});
  EXPECT_THAT(driver.launch_attributes[cuda::launch_cluster], ElementsAre(2, 1, 1));
  EXPECT_THAT(driver.launch_attributes[cuda::launch_cooperative], ElementsAre(1, 0, 0));
  EXPECT_ERROR(launch<no_arguments::stub>(s, grid_1d{10, 512}), launch_refused, "10 blocks", "holds 8");
  k.contract.cluster[0] = 0;
  EXPECT_ERROR(launch<no_arguments::stub>(s, grid_1d{14, 512}), launch_refused, "14 blocks", "holds 12");
  k.contract.min_compute_capability = 100;
  EXPECT_ERROR(launch<no_arguments::stub>(s, grid_1d{2, 1}), launch_refused, "capability 10.0", "has 9.0");
}

TEST_F(Cuda, ReportsResources) {
  const kernel_info info = prepare<fill>(ctx, grid_1d{1, 512}).info();
  EXPECT_EQ(info.registers, 40U);
  EXPECT_EQ(info.blocks_per_multiprocessor, 3U);
  EXPECT_EQ(info.occupancy, 0.75);
  EXPECT_EQ(ctx.device().name, "Fake GPU");
  EXPECT_EQ(ctx.device().compute_capability, 90U);
}

TEST_F(Cuda, CopiesBetweenDevicesAndLaunchesOnOne) {
  const context second = driver.open(1);
  const stream there = second.default_stream();
  auto here = zeros(4), copied = buffer<int>::zeroed(there, 4);
  launch<fill>(s, cover(4), 3, mut(here));
  copy(there, here, mut(copied));
  EXPECT_EQ(driver.count("cuMemcpyPeerAsync"), 1U);
  EXPECT_ERROR(launch<accumulate>(there, cover(4), here, mut(copied)), launch_refused,
               "'in' is on cuda device 0", "stream is on cuda device 1");
  EXPECT_ERROR(prepare<fill>(ctx, cover(4)).launch(there, 1, mut(copied)), launch_refused,
               "prepared for cuda device 0");
  EXPECT_ERROR(here.set_zero(there), invalid_argument, "cannot use a buffer of cuda device 0");
  EXPECT_ERROR(here.to_host(open_cpu().new_stream()), invalid_argument, "stream of cpu device 0");
  EXPECT_ERROR(open_cpu().new_stream().wait(s.record()), invalid_argument, "event::sync");
  here = {};
  launch<accumulate>(there, cover(4), pinned_buffer<int>(ctx, 4), mut(copied));
  EXPECT_THAT(copied.to_host(there), Each(3));
}

TEST_F(Cuda, BorrowsAStreamThatItsOwnerThenDestroys) {
  const cuda::current_context current(driver.table, static_cast<cuda::context_handle>(ctx.native()));
  cuda::stream_handle foreign = nullptr;
  driver.table.cuStreamCreate(&foreign, 0);
  buffer<int> data;
  {
    const stream lent = ctx.borrow_stream(foreign);
    EXPECT_EQ(lent.native(), foreign);
    data = buffer<int>::uninitialized(lent, 4);
    auto alias = buffer<int>::borrow(ctx, data.native(), 4);
    launch<fill>(lent, cover(4), 2, mut(alias));
  }
  EXPECT_EQ(driver.table.cuStreamQuery(foreign), cuda::not_ready);
  EXPECT_ERROR(driver.open(1).borrow_stream(foreign), invalid_argument, "another CUDA context");
  EXPECT_ERROR(ctx.borrow_stream(detail::to_pointer(2)), invalid_argument, "cudaStreamPerThread");
  driver.table.cuStreamDestroy(foreign);
  EXPECT_THAT(data.to_host(s), Each(2));
  int on_host = 0;
  EXPECT_ERROR(buffer<int>::borrow(ctx, &on_host, 1), invalid_argument, "not memory that cuda device 0");
}

TEST_F(Cuda, BorrowsAContext) {
  unsigned ordinal = 9;
  const context second = driver.open(1);
  EXPECT_EQ(cuda::borrow(driver.table, second.native(), ordinal), nullptr);
  EXPECT_EQ(ordinal, 1U);
  const context lent =
      detail::make_context(cuda::borrow(driver.table, fake_driver::foreign_context(), ordinal));
  EXPECT_EQ(lent.native(), fake_driver::foreign_context());
  EXPECT_THAT(buffer<int>::from_host(lent.default_stream(), {4}).to_host(lent.default_stream()),
              ElementsAre(4));
}

TEST_F(Cuda, SaysWhyItIsMissingOrDead) {
  EXPECT_ERROR(cuda::load_driver("libno-such-driver.so"), unavailable, "NVIDIA's driver",
               "libno-such-driver.so");
  EXPECT_ERROR(cuda::load_driver("libm.so.6"), unavailable, "CUDA 12.0 or newer", "cuInit");
  driver.gpus = 0;
  EXPECT_ERROR(driver.open(), unavailable, "cuInit failed: NO_DEVICE");
  driver.failure = cuda::illegal_address;
  driver.failure_sticks = true;
  driver.failing_call = driver.calls.size() + 3;
  EXPECT_ERROR(s.sync(), driver, "failed: FAKE_ERROR", "cannot be used again", "oxcc sanitize");
}

TEST_F(Cuda, TellsErrorsApart) {
  for (const int sticky : {226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911})
    EXPECT_ERROR(driver.table.check(sticky, "call"), driver, "cannot be used again");
  for (const int passing : {1, 2, 209, 701, 720, 912})
    EXPECT_FALSE(cuda::is_sticky(passing));
  EXPECT_ERROR(driver.table.check(cuda::launch_timeout, "call"), driver, "shorter launches");
  EXPECT_ERROR(driver.table.check(cuda::device_unavailable, "call"), unavailable, "compute mode");

  // An earlier fault is not blamed on the image that is loaded next.
  driver.table.cuModuleLoadDataEx = [](auto...) { return cuda::illegal_address; };
  EXPECT_ERROR(prepare<fill>(ctx, cover(1)), driver, "cuModuleLoadDataEx failed", "cannot be used again");
}

/// Launches a kernel that does nothing with its tensor map.
void launch_with_map(const stream &on, const buffer<int> &tensor) {
  using with_map = kernel<tensor_map<const int, swizzle::none, 4>>;
  descriptor &k = with_map::define("with_map", {"map"});
  k.own_parameters[0].offset = 64;
  k.parameter_bytes = 64 + detail::tensor_map_bytes;
  launch<with_map::stub>(on, cover(1), tensor);
}

TEST_F(Cuda, ATensorMapIsOrderedLikeAView) {
  const auto tensor = zeros(8);
  launch_with_map(ctx.new_stream(), tensor);
  EXPECT_EQ(driver.count("cuTensorMapEncodeTiled"), 1U);
  EXPECT_EQ(driver.count("cuStreamWaitEvent"), 1U);
}

/// Only a launch of real code for sm_90a does this by itself.
void realign_odd_rows(const stream &on) {
  constexpr std::size_t rows = 2, cols = 8193;
  const auto odd = buffer<int>::zeroed(on, rows * cols);
  (void)detail::realign(detail::state_of(on),
                        detail::tensor_over(detail::window_of(odd), {2, {rows, cols}}, nullptr));
}

constinit global<int> injected_counter;

/// Makes every kind of driver call, and returns what should be all 9.
std::vector<int> use_everything(const fake_driver &driver) {
  unsigned ordinal = 0;
  const context first = driver.open(), second = driver.open(1);
  const auto foreign = cuda::borrow(driver.table, fake_driver::foreign_context(), ordinal);
  const stream s = first.default_stream(), other = first.new_stream();
  const event start = s.record();

  auto in = buffer<int>::from_host(s, {1, 1}), total = buffer<int>::zeroed(other, 2);
  const auto ready = prepare<accumulate>(first, cover(2).with_dynamic_shared(100000));
  ready.launch(first.borrow_stream(s.native()), in, mut(total));
  (void)buffer<int>::borrow(first, in.native(), 2);
  launch_with_map(s, in);
  realign_odd_rows(s);
  other.wait(s.record());
  graph work = graph::capture(s, [&] { ready.launch(s, in, mut(total)); });
  work.replay(other);
  auto sevens = buffer<int>::uninitialized(s, 2);
  launch<fill>(s, cover(2), 7 + injected_counter.get(s), mut(sevens));
  work.update<accumulate>(0, sevens, mut(total));
  work.replay(s);
  (void)zip(just(0), just(1)).capture_on(s);

  auto far = buffer<int>::uninitialized(second.default_stream(), 2);
  pinned_buffer<int> pinned(second, 2);
  copy(s, total, mut(far));
  copy(second.new_stream(), far, mut(pinned));
  (void)std::tuple(ready.info(), s.done(), start.done(), s.record().milliseconds_since(start),
                   first.free_memory());
  first.trim();
  detail::quietly([&] { (void)prepare<no_arguments::stub>(first, cover(1)); });
  const auto result = pinned.host();
  return {result.begin(), result.end()};
}

struct injection {
  const char *name;
  cuda::result code;
  bool sticks, has_pools;
};

class Injection : public testing::TestWithParam<injection> {};

INSTANTIATE_TEST_SUITE_P(, Injection,
                         testing::Values(injection{"once", 999, false, true},
                                         injection{"out_of_memory", cuda::out_of_memory, false, true},
                                         injection{"for_good", cuda::illegal_address, true, true},
                                         injection{"without_pools", 999, false, false}),
                         [](const auto &run) { return run.param.name; });

TEST_P(Injection, AFailureOfAnyCallLeaksNothing) {
  define_accumulate();
  abi::contract &contract = define_fill().contract;
  contract.cooperative = contract.cluster[0] = 1;
  no_arguments::define("unloadable").clear_images();
  no_arguments::current->add_image("bad", abi::image_format::ptx, 80);

  std::set<std::string_view> failed;
  for (std::size_t call = 1;; ++call) {
    SCOPED_TRACE(call);
    fake_driver driver;
    driver.bad_images = {"bad"};
    driver.has_pools = GetParam().has_pools;
    driver.failure = GetParam().code;
    driver.failure_sticks = GetParam().sticks;
    driver.failing_call = call;
    try {
      // A failure may go unreported only if it did no harm.
      ASSERT_THAT(use_everything(driver), ElementsAre(9, 9));
    } catch (const error &thrown) {
      ASSERT_THAT(thrown.what(), testing::ContainsRegex("FAKE_ERROR|out of memory"));
    }
    if (driver.calls.size() < call)
      break;
    failed.insert(driver.calls[call - 1]);
    ASSERT_FALSE(HasFailure()) << driver.calls[call - 1];
  }

  // The first two word errors, and the third only follows one.
  failed.insert({"cuGetErrorName", "cuGetErrorString", "cuCtxSynchronize"});
#define OX_NAME(name, suffix, parameters) #name,
  const std::set<std::string_view> all{OX_CUDA_ENTRY_POINTS(OX_NAME)};
#undef OX_NAME
  if (GetParam().has_pools)
    EXPECT_EQ(failed, all);
}

} // namespace
} // namespace ox::test
