#pragma once

#include <cstddef>
#include <functional>
#include <memory>

namespace hepboost {

/// The threads of one job. They start on first use and end with the pool, so nothing outlives a call or a fork.
class ThreadPool {
public:
    /// Zero or less means every core that the process may use.
    explicit ThreadPool(int threads);
    ~ThreadPool();
    ThreadPool(const ThreadPool&) = delete;
    ThreadPool& operator=(const ThreadPool&) = delete;

    [[nodiscard]] int size() const;

    /// Calls `work(task, worker)` for each task below `tasks`, with `worker` below size(); the caller is worker 0.
    /// Rethrows the first exception. Not re-entrant.
    void run(std::size_t tasks, const std::function<void(std::size_t task, int worker)>& work);

    /// Calls `work(block, begin, end)` for consecutive blocks of [0, count). The blocks do not depend on the number
    /// of threads, so neither does a sum that is taken per block and then in block order.
    void for_blocks(std::size_t count, const std::function<void(std::size_t, std::size_t, std::size_t)>& work);

    static constexpr std::size_t block_size = 4096;
    static constexpr std::size_t blocks(std::size_t count) { return (count + block_size - 1) / block_size; }

private:
    struct State;
    std::unique_ptr<State> state_;
};

} // namespace hepboost
