// Converts plainly spelled numbers quickly. The text must be a line from LineReader, as these read into its padding.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>

namespace graphloop::io {

/// Passes over a run of digits, eight at a time, and returns its length. They are appended to `value`, which wraps
/// round if it gets more than 19.
inline std::ptrdiff_t scan_digits(const char*& next, std::uint64_t& value) {
  static_assert(std::endian::native == std::endian::little);
  constexpr std::uint64_t each_byte = 0x0101'0101'0101'0101;
  static constexpr std::array<std::uint32_t, 9> scales{1,       10,        100,        1'000,      10'000,
                                                       100'000, 1'000'000, 10'000'000, 100'000'000};
  const char* const first = next;
  for (int count = 8; count == 8; next += count) {
    std::uint64_t digits = 0;
    std::memcpy(&digits, next, sizeof(digits));
    digits ^= '0' * each_byte;
    const std::uint64_t above_nine = (digits | (digits + (0x80 - 10) * each_byte)) & 0x80 * each_byte;
    count = std::countr_zero(above_nine) / 8;
    // The shifts drop what follows the digits, and each product then joins neighbouring groups of them.
    digits = digits << (32 - 4 * count) << (32 - 4 * count);
    digits = (digits * 10 + (digits >> 8)) & 0x00FF'00FF'00FF'00FF;
    digits = (digits * 100 + (digits >> 16)) & 0x0000'FFFF'0000'FFFF;
    digits = (digits * 10'000 + (digits >> 32)) & 0xFFFF'FFFF;
    value = value * scales[static_cast<std::size_t>(count)] + digits;
  }
  return next - first;
}

inline constexpr int most_scanned_digits = 19;

/// A conversion returns this when it gives up. Returning a std::optional would make it take half as long again.
inline constexpr double undecided = std::numeric_limits<double>::quiet_NaN();

/// A power of ten lies in [significand, significand + 1) * 2^exponent, and the significand's top bit is set.
struct PowerOfTen {
  std::uint64_t significand;
  int exponent;
};

/// The table of powers ends here, because this is the largest power of five that fits in 64 bits.
inline constexpr int largest_power_of_ten = 27;

inline constexpr auto powers_of_ten = [] {
  std::array<PowerOfTen, 2 * largest_power_of_ten + 1> powers{};
  PowerOfTen* const middle = &powers[largest_power_of_ten];
  std::uint64_t fives = 1;
  for (int power = 0; power <= largest_power_of_ten; ++power, fives *= 5) {
    const int shift = std::countl_zero(fives);
    middle[-power] = {static_cast<std::uint64_t>((__uint128_t{1} << (127 - shift)) / fives), shift - 127 - power};
    middle[power] = {fives << shift, power - shift};
  }
  return powers;
}();

/// The double nearest to digits * 10^power, unless that is too near a tie to tell from one product. This is the first
/// step of Eisel and Lemire's method.
inline double nearest_double(std::uint64_t digits, std::int64_t power) {
  if (power == 0 || digits == 0) return static_cast<double>(digits);
  if (power < -largest_power_of_ten || power > largest_power_of_ten) return undecided;
  const auto [significand, exponent] = powers_of_ten[static_cast<std::size_t>(power + largest_power_of_ten)];
  const int shift = std::countl_zero(digits);
  // The exact product lies in [low, low + 2), so if both ends round to the same double, the product does too.
  const auto low = static_cast<std::int64_t>(__uint128_t{digits << shift} * significand >> 66);
  const auto rounded = static_cast<double>(low);
  if (rounded != static_cast<double>(low + 2)) return undecided;
  const int biased_exponent = 1023 + 66 + exponent - shift;
  return rounded * std::bit_cast<double>(static_cast<std::uint64_t>(biased_exponent) << 52);
}

/// Returns the number in the rest of a line, exactly as std::from_chars would, but faster. Returns `undecided` for text
/// that is not a plain decimal number, for long or extreme numbers, and for about one in 200 of the rest.
inline double scan_real(const char* next, const char* end) {
  const bool negative = *next == '-';
  next += negative;
  std::uint64_t digits = 0;
  std::ptrdiff_t count = scan_digits(next, digits);
  std::int64_t power = 0;
  if (*next == '.') {
    power = -scan_digits(++next, digits);
    count -= power;
  }
  if (*next == 'e' || *next == 'E') {
    const int sign = *++next == '-' ? -1 : 1;
    next += *next == '-' || *next == '+';
    std::uint64_t exponent = 0;
    if (const std::ptrdiff_t length = scan_digits(next, exponent); length == 0 || length > 3) return undecided;
    power += sign * static_cast<std::int64_t>(exponent);
  }
  if (next != end || count == 0 || count > most_scanned_digits) return undecided;
  // A branch on the sign would often be mispredicted.
  return nearest_double(digits, power) * (1 - 2 * int{negative});
}

}  // namespace graphloop::io
