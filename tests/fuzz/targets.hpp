#pragma once

namespace gcache::test {

// The first byte of a fuzz input chooses the reader. Checksums would stop nearly every change at
// the door, so the parts behind them are targets of their own, and `sealed` gets right ones put on.
enum class Target : char { file, sealed, index, entry, entry_file, observations, ptx };

}  // namespace gcache::test
