#include <algorithm>
#include <cstring>
#include <vector>

#include "graphdepth/core/random.hpp"
#include "graphdepth/util/caching_allocator.hpp"
#include "graphdepth/util/system.hpp"
#include "io/scratch.hpp"

namespace graphdepth::testing {

TEST_CASE("Blocks are aligned and never overlap, in any order of use") {
  const auto allocator = std::make_shared<CachingAllocator>(system::allocate_pages, 1 << 16);
  struct Block {
    std::shared_ptr<void> memory;
    Index bytes;
    unsigned char mark;
  };
  std::vector<Block> blocks(40);
  Random random(1);
  for (int iteration = 0; iteration < 2000; ++iteration) {
    Block& block = blocks[random.below(std::ssize(blocks))];
    const auto* const bytes = static_cast<const unsigned char*>(block.memory.get());
    REQUIRE(std::count(bytes, bytes + block.bytes, block.mark) == block.bytes);
    block.bytes = random.below(iteration % 50 == 0 ? 100'000 : 3000);
    block.memory = allocator->allocate(block.bytes);
    block.mark = static_cast<unsigned char>(iteration);
    REQUIRE(reinterpret_cast<std::uintptr_t>(block.memory.get()) % Memory::alignment == 0);
    std::memset(block.memory.get(), block.mark, block.bytes);
  }
  blocks.clear();
  CHECK(allocator->usage().in_use == 0);
  allocator->release_unused();
  CHECK(allocator->usage().reserved == 0);
}

TEST_CASE("A loop that repeats its requests stops asking the system for memory") {
  const auto allocator = std::make_shared<CachingAllocator>(system::allocate_pages, 1 << 12);
  const auto step = [&] {
    std::vector<std::shared_ptr<void>> held(7);
    for (Random random(2); Index iteration : {0, 1, 2, 3, 4, 5, 6, 2, 0, 5})
      held[iteration] = allocator->allocate(random.below(9000));
    return allocator->usage().segments_made;
  };
  const Index first = step();
  CHECK(first > 1);
  CHECK(step() == first);
}

TEST_CASE("Running out of memory says how much was asked for") {
  const auto allocator = std::make_shared<CachingAllocator>([](Index) { return std::shared_ptr<void>(); });
  CHECK_THROWS_AS(allocator->allocate(1), OutOfMemory);
  check_refused([&] { allocator->allocate(1 << 20); }, {"1048576 bytes"});
}

}  // namespace graphdepth::testing
