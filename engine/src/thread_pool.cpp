#include "hepboost/thread_pool.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#ifdef __linux__
#include <sched.h>
#endif

namespace hepboost {
namespace {

int usable_cores() {
#ifdef __linux__
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
#endif
    return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

/// Tasks follow each other within microseconds, which is sooner than a sleeping thread wakes; so spin first.
template <class T>
void wait_for_change(const std::atomic<T>& value, T old) {
    constexpr int spins = 4000;
    for (int spin = 0; spin < spins; ++spin) {
        if (value.load(std::memory_order_acquire) != old) return;
#ifdef __x86_64__
        __builtin_ia32_pause();
#endif
    }
    value.wait(old, std::memory_order_acquire);
}

} // namespace

// The caller waits for tasks, never for threads, so a thread that gets no core holds nobody up.
struct ThreadPool::State {
    static constexpr int stop = -1;

    int size = 1;
    std::vector<std::thread> threads;
    const std::function<void(std::size_t, int)>* work = nullptr;
    int tasks = 0;
    alignas(64) std::atomic<int> unclaimed = 0;
    alignas(64) std::atomic<int> unfinished = 0;
    std::mutex error_mutex;
    std::exception_ptr error;

    void take_tasks(int worker) {
        for (int left = unclaimed.load(std::memory_order_acquire); left > 0;) {
            if (!unclaimed.compare_exchange_weak(left, left - 1, std::memory_order_acquire)) continue;
            try {
                (*work)(tasks - left, worker);
            } catch (...) {
                const std::scoped_lock lock(error_mutex);
                if (!error) error = std::current_exception();
            }
            if (unfinished.fetch_sub(1, std::memory_order_acq_rel) == 1) unfinished.notify_one();
            left = unclaimed.load(std::memory_order_acquire);
        }
    }

    void serve(int worker) {
        while (unclaimed.load(std::memory_order_acquire) != stop) {
            take_tasks(worker);
            wait_for_change(unclaimed, 0);
        }
    }
};

ThreadPool::ThreadPool(int threads) : state_(std::make_unique<State>()) {
    state_->size = threads > 0 ? threads : usable_cores();
}

ThreadPool::~ThreadPool() {
    state_->unclaimed = State::stop;
    state_->unclaimed.notify_all();
    for (auto& thread : state_->threads)
        thread.join();
}

int ThreadPool::size() const { return state_->size; }

void ThreadPool::run(std::size_t tasks, const std::function<void(std::size_t, int)>& work) {
    State& state = *state_;
    if (state.size == 1 || tasks <= 1) {
        for (std::size_t task = 0; task < tasks; ++task)
            work(task, 0);
        return;
    }
    while (state.threads.size() + 1 < std::min<std::size_t>(state.size, tasks))
        state.threads.emplace_back(&State::serve, &state, static_cast<int>(state.threads.size()) + 1);

    state.work = &work;
    state.tasks = static_cast<int>(tasks);
    state.unfinished.store(state.tasks, std::memory_order_relaxed);
    state.unclaimed = state.tasks;
    state.unclaimed.notify_all();
    state.take_tasks(0);
    while (const int left = state.unfinished.load(std::memory_order_acquire))
        wait_for_change(state.unfinished, left);
    if (state.error) std::rethrow_exception(std::exchange(state.error, nullptr));
}

void ThreadPool::for_blocks(std::size_t count, const std::function<void(std::size_t, std::size_t, std::size_t)>& work) {
    run(blocks(count),
        [&](std::size_t block, int) { work(block, block * block_size, std::min(count, (block + 1) * block_size)); });
}

} // namespace hepboost
