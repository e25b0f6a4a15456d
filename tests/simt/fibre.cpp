#include "tests/simt/fibre.hpp"

#include <boost/context/protected_fixedsize_stack.hpp>
#include <deque>
#include <utility>

#include "tests/simt/checker.hpp"

namespace hopvec::simt {
namespace {

namespace context = boost::context;

constexpr std::size_t kStackBytes = 256 << 10;

std::deque<Fibre>& all_fibres() {
  static auto* fibres = new std::deque<Fibre>(1);
  return *fibres;
}

}  // namespace

Fibre* Fibre::current = &host();
Fibre* Fibre::previous = nullptr;

Fibre& Fibre::host() {
  return all_fibres().front();
}

Fibre& Fibre::create(void (*body)()) {
  context::protected_fixedsize_stack allocator(kStackBytes);
  const context::stack_context stack = allocator.allocate();
  auto* top = static_cast<std::byte*>(stack.sp);
  // Stacks that all began at one offset in a page would evict each other from the cache.
  const std::size_t stagger = all_fibres().size() % 32 * 1280;
  Fibre& fibre = all_fibres().emplace_back();
  fibre.stack_ = {top - stack.size, stack.size};
  fibre.context_ = context::fiber(std::allocator_arg,
                                  context::preallocated(top - stagger, stack.size - stagger, stack),
                                  allocator, [body](context::fiber&& suspended) {
                                    arrive_from(std::move(suspended));
                                    body();
                                    return context::fiber();
                                  });
  return fibre;
}

void Fibre::resume() {
  if (current == this) return;
  previous = std::exchange(current, this);
  checker::leave_stack(stack_);
  arrive_from(std::move(context_).resume());
}

void Fibre::arrive_from(context::fiber&& suspended) {
  previous->context_.swap(suspended);
  const std::span<std::byte> left = checker::enter_stack();
  if (previous->stack_.empty()) previous->stack_ = left;
}

}  // namespace hopvec::simt
