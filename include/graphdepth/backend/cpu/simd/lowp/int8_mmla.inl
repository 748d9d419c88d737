// Arm's smmla, which multiplies two rows by two columns, over two words of `Int8`'s operands.
namespace lowp {

struct Int8Mmla : Int8 {
  template <int vectors>
  GRAPHDEPTH_ELEMENT static void multiply_tile(Value (&sums)[tile_rows][vectors], const Real* const* rows,
                                               const Real* b, Index b_step, Index k_size, Prefetch& prefetch) {
    transpose_halves(sums);
    for (Index k = 0; k < k_size; k += 2, b += 2 * b_step, prefetch.next += 2 * prefetch.step) {
      __builtin_prefetch(prefetch.next, 0, 2);
      Halves left[tile_rows / 2];
      GRAPHDEPTH_UNROLL
      for (Index i = 0; i < tile_rows; i += 2) left[i / 2] = Halves{two_words(rows[i] + k), two_words(rows[i + 1] + k)};
      GRAPHDEPTH_UNROLL
      for (int v = 0; v < vectors; ++v) {
        // One volatile block for each vector, or the compiler loads them all first and runs out of registers.
        Value first = load(b + v * lanes);
        Value low;
        asm volatile(
            ".arch_extension i8mm\n\t"
            "zip1 %7.4s, %6.4s, %8.4s\n\tzip2 %6.4s, %6.4s, %8.4s\n\t"
            "smmla %0.4s, %9.16b, %7.16b\n\tsmmla %2.4s, %10.16b, %7.16b\n\tsmmla %4.4s, %11.16b, %7.16b\n\t"
            "smmla %1.4s, %9.16b, %6.16b\n\tsmmla %3.4s, %10.16b, %6.16b\n\tsmmla %5.4s, %11.16b, %6.16b"
            : "+&w"(sums[0][v]), "+&w"(sums[1][v]), "+&w"(sums[2][v]), "+&w"(sums[3][v]), "+&w"(sums[4][v]),
              "+&w"(sums[5][v]), "+&w"(first), "=&w"(low)
            : "w"(load(b + b_step + v * lanes)), "w"(left[0]), "w"(left[1]), "w"(left[2]));
      }
    }
    transpose_halves(sums);
  }

 private:
  using Halves = std::uint64_t __attribute__((vector_size(16)));

  GRAPHDEPTH_ELEMENT static std::uint64_t two_words(const Real* from) {
    std::uint64_t words = 0;
    __builtin_memcpy(&words, from, sizeof words);
    return words;
  }

  /// Turns each two rows of four sums into two blocks of 2x2, or back.
  template <int vectors>
  GRAPHDEPTH_ELEMENT static void transpose_halves(Value (&sums)[tile_rows][vectors]) {
    GRAPHDEPTH_UNROLL
    for (Index i = 0; i < tile_rows; i += 2) {
      GRAPHDEPTH_UNROLL
      for (int v = 0; v < vectors; ++v) {
        const Value upper = sums[i][v];
        sums[i][v] = __builtin_shufflevector(upper, sums[i + 1][v], 0, 1, 4, 5);
        sums[i + 1][v] = __builtin_shufflevector(upper, sums[i + 1][v], 2, 3, 6, 7);
      }
    }
  }
};

}  // namespace lowp
