#pragma once

#include <ucontext.h>

#include <exception>
#include <functional>
#include <memory>

namespace lakebed::test {

// A function with a stack of its own, which runs only while it is told to. Unlike threads, fibers switch in the same
// order on every run, and in well under a microsecond.
class Fiber {
 public:
  explicit Fiber(std::function<void()> body);
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  ~Fiber();

  bool finished() const { return finished_; }
  // Runs it until it yields or ends, and throws what it throws.
  void Resume();
  // From within: returns from `Resume`.
  void Yield();

 private:
  // The C++ runtime's record of the exceptions in flight, which it keeps for each thread.
  struct Exceptions {
    void* caught = nullptr;
    unsigned int uncaught = 0;
  };

  static void Enter();
  void SwapExceptions();

  std::function<void()> body_;
  std::unique_ptr<char[]> stack_;
  ucontext_t context_ = {};
  ucontext_t caller_ = {};
  const void* caller_stack_ = nullptr;
  size_t caller_stack_size_ = 0;
  Exceptions exceptions_;
  std::exception_ptr failure_;
  bool finished_ = false;
};

}  // namespace lakebed::test
