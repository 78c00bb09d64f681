// Fuzzers for the readers of our own formats. The sanitizers judge them. Each round of --gtest_repeat goes on
// with new inputs.
#include "fixture.hpp"
#include "operations/choices.hpp"
#include <filesystem>
#include <fstream>
#include <ox/detail/tile_argument.hpp>
#include <random>
#include <unistd.h>

namespace ox::test {
namespace {

u32 below(std::size_t end) {
  static std::mt19937 draw; // NOLINT(*-msc32-c, *-msc51-cpp, bugprone-random-generator-seed)
  return static_cast<u32>(draw() % end);
}

/// A Tile kernel z = f(x) of 8 x 8 floats, with a rule, a tensor map and a number.
struct sample_kernel {
  static constexpr u32 tensor_bytes = sizeof(abi::view<1>) + sizeof(detail::tensor_geometry);

  sample_kernel() {
    using enum abi::parameter_kind;
    k.add_parameter({"z", nullptr, output, 0, tensor_bytes, 1, 4, 4});
    k.add_parameter({"x", nullptr, input, 0, tensor_bytes, 1, 4, 4});
    k.add_parameter({"n", nullptr, integer, 0, 4, 0, 0, 0});
    k.parameter_bytes = maps[0].offset;
    k.add_parameter({"x", nullptr, tile_map, 0, 128, 0, 0, 0});
    k.add_image("cubin", abi::image_format::cubin, 90, 1);
    k.add_image("ptx", abi::image_format::ptx, 80);
    k.add_site(abi::site_kind::condition, 1, "n > 0");
    k.tiles = &tiles;
    good_parameters = k.own_parameters;
  }

  /// Every number, but for the lengths of tables and images.
  std::vector<void *> numbers() {
    std::vector<void *> all{
        &k.version,       &k.parameter_bytes,           &k.static_shared,        &k.cpu_checks_races,
        &k.narrow_cubins, &tiles.dynamic_shared_sm_90a, &tiles.producer_threads, &tiles.may_pair};
    const auto add = [&](void *first, const void *end) {
      for (auto *word = static_cast<u32 *>(first); word != end; ++word)
        all.push_back(word);
    };
    add(&k.contract, &k.contract + 1);
    add(tensors, std::end(tensors));
    add(rules, std::end(rules));
    add(maps, std::end(maps));
    for (abi::parameter &p : k.own_parameters)
      add(&p.kind, &p + 1);
    for (const abi::image *image : std::span(k.images, k.image_count))
      add(&const_cast<abi::image *>(image)->format, image + 1);
    return all;
  }

  void launch(const stream &on, const detail::strided &z, const detail::strided &x) const {
    // As in a compiled stub, the offsets are in the code.
    const auto stub = [&] {
      if (auto *block = static_cast<std::byte *>(__ox_stub(&k))) {
        std::memset(block, 0, abi::max_parameter_bytes);
        std::memcpy(block + good_parameters[0].offset, &z.elements.shape.address, sizeof(u64));
        std::memcpy(block + good_parameters[1].offset, &x.elements.shape.address, sizeof(u64));
      }
    };
    const detail::binding bindings[] = {{&z.elements, true}, {&x.elements, false}, {}};
    const detail::strided *const given[] = {&z, &x, nullptr};
    detail::launch_tiles(on, {detail::callback(&stub), bindings, 3}, given);
    on.sync();
  }

  descriptor &k = new_descriptor("sample");
  abi::tensor tensors[2] = {{0, 2, {4, 4}}, {1, 2, {}}};
  abi::extent_rule rules[1] = {{0, 1, 1, 1, 0}};
  abi::tile_map maps[1] = {{1, 320, 8}};
  abi::tile_kernel tiles{tensors, rules, maps, 2, 1, 1, 1024, 128, 1};
  std::vector<abi::parameter> good_parameters;
};

SUITE_ON_BOTH(Descriptor);

TEST_P(Descriptor, AnyNumbersAreRunOrRefused) {
  const auto z = detail::allocate_tensor(s, detail::to_axes(8, 8), 4),
             x = detail::allocate_tensor(s, detail::to_axes(8, 8), 4);
  sample_kernel().launch(s, z, x);
  constexpr u32 edges[] = {0, 1, 2, 3, 4, 5, 6, 7, 16, 128, 1025, 32760, 32764, 1U << 31, ~0U - 7, ~0U};
  std::map<std::string, int> outcomes;
  for (int round = 0; round < 1500; ++round) {
    sample_kernel sample;
    if (below(4) == 0)
      sample.k.precondition = [](const void *, const abi::geometry *, abi::observer, void *) { return 0U; };
    const std::vector<void *> numbers = sample.numbers();
    for (u32 left = 1 + below(3); left != 0; --left) {
      const u32 value = below(2) == 0 ? edges[below(std::size(edges))] : below(512);
      std::memcpy(numbers[below(numbers.size())], &value, sizeof value);
    }
    try {
      sample.launch(s, z, x);
      ++outcomes["ran"];
    } catch (const error &refusal) {
      for (const char *reason : {"is damaged", "format version", "refused"})
        outcomes[reason] += std::strstr(refusal.what(), reason) ? 1 : 0;
    }
  }
  EXPECT_THAT(outcomes, testing::AllOf(testing::SizeIs(4), Each(testing::Pair(testing::_, testing::Gt(0)))));
}

TEST_P(Descriptor, DamageIsNamed) {
  fill_kernel.own_parameters[1].rank = 4;
  auto out = zeros(1);
  EXPECT_ERROR(launch<fill>(s, cover(1), 1, mut(out)), unavailable, "kernel 'fill' is damaged",
               "the parameter 'out'");
}

class TuningFile : public testing::Test {
protected:
  ~TuningFile() override { std::filesystem::remove(path); }

  [[nodiscard]] std::string contents() const {
    std::ifstream file(path);
    return {std::istreambuf_iterator<char>(file), {}};
  }

  detail::choices read(const std::string &text) {
    std::ofstream(path) << text;
    testing::internal::CaptureStderr();
    detail::choices found = detail::choice_file(path).read();
    warning = testing::internal::GetCapturedStderr();
    return found;
  }

  std::string write_known() const { // NOLINT(modernize-use-nodiscard)
    std::filesystem::remove(path);
    for (const auto &[question, answer] : known)
      detail::choice_file(path).add(question, answer);
    return contents();
  }

  const std::string path = testing::TempDir() + "ox-choices-" + std::to_string(getpid());
  const detail::choices known{{"cpu, a\tadd 8\t256, 512", "512"}, {"cuda, ü\t\t1 x 2", "1 x 2"}};
  std::string warning;
};

TEST_F(TuningFile, AnyBytesGiveTheChoicesOrAWarning) {
  const std::string good = write_known();
  for (int round = 0; round < 1500; ++round) {
    std::string text = good;
    for (u32 left = 1 + below(3); left != 0; --left) {
      const u32 at = below(text.size() + 1), length = below(4) == 0 ? below(200) : below(2);
      const std::string pieces[] = {"", "\n", "\t", {static_cast<char>(below(256))}, good.substr(below(40))};
      text.replace(at, length, pieces[below(std::size(pieces))]);
    }
    const detail::choices found = read(text);
    ASSERT_TRUE(found == known || (found.empty() && (text.empty() || !warning.empty()))) << text;
  }
}

TEST_F(TuningFile, SurvivesAnEditorForWindows) {
  std::string text = "\xEF\xBB\xBF";
  for (const char c : write_known())
    text += c == '\n' ? "\r\n" : std::string(1, c);
  EXPECT_EQ(read(text), known);
  EXPECT_EQ(warning, "");
}

TEST_F(TuningFile, OneOfTheFirstReleaseIsRead) {
  const detail::choices stored{
      {"cpu, Größe, 2 multiprocessors\ttwo\\tlines\\n\t256, 512", "256"},
      {"cuda, NVIDIA H100 80GB HBM3, 132 multiprocessors\tgemm 4096\t128 x 128, 128 x 256", "128 x 256"}};
  EXPECT_EQ(detail::choice_file(OX_STORED "/release_0_1_choices.txt").read(), stored);
}

TEST_F(TuningFile, ALaterVersionIsNamed) {
  EXPECT_THAT(read("oxcc-autotune 12\nanything"), testing::IsEmpty());
  EXPECT_THAT(warning, testing::HasSubstr("it is of format version 12, but this runtime reads version 1"));
}

} // namespace
} // namespace ox::test
