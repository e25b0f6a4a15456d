// What the emulator tells the checker that a program links: the address or the race checker.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace hopvec::simt {

enum class Access : std::uint8_t { Read, Write, AtomicRead, AtomicWrite };

namespace checker {

void set_addressable(std::span<std::byte> memory, bool addressable);
/// An access that the emulator makes for the running thread, whose code is at `site`.
void access(const void* address, std::size_t bytes, Access kind, const void* site);
/// Of global memory, as far as the checker knows.
bool was_written_in_launch(const void* address, std::size_t bytes);

void begin_launch();
void begin_block();
void block_barrier();
void warp_barrier(int warp, unsigned lanes);
/// All the warp's live lanes have met, or exited.
void warp_converged(int warp);

void leave_stack(std::span<std::byte> next);
/// Returns the stack that was left, if the checker needs to be told of it later.
std::span<std::byte> enter_stack();

}  // namespace checker
}  // namespace hopvec::simt
