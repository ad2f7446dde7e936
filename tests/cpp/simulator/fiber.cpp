#include "simulator/fiber.hpp"

#include <cxxabi.h>

#include <utility>
#include <vector>

// AddressSanitizer must be told when the stack changes. Without it these are null.
extern "C" {
// NOLINTBEGIN(readability-identifier-naming)
[[gnu::weak]] void __sanitizer_start_switch_fiber(void** fake_stack, const void* bottom, size_t size);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void* fake_stack, const void** old_bottom, size_t* old_size);
// NOLINTEND(readability-identifier-naming)
}

namespace lakebed::test {
namespace {

constexpr size_t kStackBytes = 1 << 20;

// Kept for the next fibers, since mapping fresh memory would cost more than a whole schedule.
std::vector<std::unique_ptr<char[]>> spare_stacks;
Fiber* entering = nullptr;

void StartSwitch(void** fake_stack, const void* bottom, size_t size) {
  if (__sanitizer_start_switch_fiber != nullptr) __sanitizer_start_switch_fiber(fake_stack, bottom, size);
}

void FinishSwitch(void* fake_stack, const void** old_bottom, size_t* old_size) {
  if (__sanitizer_finish_switch_fiber != nullptr) __sanitizer_finish_switch_fiber(fake_stack, old_bottom, old_size);
}

}  // namespace

Fiber::Fiber(std::function<void()> body) : body_(std::move(body)) {
  if (spare_stacks.empty()) spare_stacks.push_back(std::make_unique_for_overwrite<char[]>(kStackBytes));
  stack_ = std::move(spare_stacks.back());
  spare_stacks.pop_back();
  getcontext(&context_);
  context_.uc_stack = {.ss_sp = stack_.get(), .ss_size = kStackBytes};
  makecontext(&context_, Enter, 0);
}

Fiber::~Fiber() { spare_stacks.push_back(std::move(stack_)); }

void Fiber::Enter() {
  Fiber& fiber = *entering;
  FinishSwitch(nullptr, &fiber.caller_stack_, &fiber.caller_stack_size_);
  try {
    fiber.body_();
  } catch (...) {
    fiber.failure_ = std::current_exception();
  }
  fiber.finished_ = true;
  StartSwitch(nullptr, fiber.caller_stack_, fiber.caller_stack_size_);
  setcontext(&fiber.caller_);
}

void Fiber::Resume() {
  entering = this;
  SwapExceptions();
  void* fake_stack = nullptr;
  StartSwitch(&fake_stack, stack_.get(), kStackBytes);
  swapcontext(&caller_, &context_);
  FinishSwitch(fake_stack, nullptr, nullptr);
  SwapExceptions();
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void Fiber::Yield() {
  void* fake_stack = nullptr;
  StartSwitch(&fake_stack, caller_stack_, caller_stack_size_);
  swapcontext(&context_, &caller_);
  FinishSwitch(fake_stack, &caller_stack_, &caller_stack_size_);
}

void Fiber::SwapExceptions() { std::swap(exceptions_, *reinterpret_cast<Exceptions*>(abi::__cxa_get_globals())); }

}  // namespace lakebed::test
