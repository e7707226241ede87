#include "kernels/parallel.h"

#include <math.h>
#include <stdatomic.h>

#ifdef _OPENMP
#include <omp.h>
#endif

#include "base/cgroup.h"
#include "base/sizes.h"

#if defined(__x86_64__)
#include <xmmintrin.h>
enum { FLUSH_DENORMALS = 0x8040 }; /* MXCSR: flush to zero, and denormals are zero */

static uint64_t float_mode(void) {
    return _mm_getcsr();
}

static void set_float_mode(uint64_t mode) {
    _mm_setcsr((unsigned)mode);
}
#elif defined(__aarch64__)
enum { FLUSH_DENORMALS = 1 << 24 }; /* FPCR.FZ */

static uint64_t float_mode(void) {
    uint64_t mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}

static void set_float_mode(uint64_t mode) {
    __asm__ volatile("msr fpcr, %0" : : "r"(mode));
}
#else
enum { FLUSH_DENORMALS = 0 };

static uint64_t float_mode(void) {
    return 0;
}

static void set_float_mode(uint64_t mode) {
    (void)mode;
}
#endif

static void take_tasks(atomic_int *next, int count, Task *task, void *context, int worker) {
    uint64_t mode = float_mode(), flushing = mode | FLUSH_DENORMALS;
    if (mode != flushing)
        set_float_mode(flushing);
    for (int i; (i = atomic_fetch_add_explicit(next, 1, memory_order_relaxed)) < count;)
        task(context, i, worker);
    if (mode != flushing)
        set_float_mode(mode);
}

void parallel_for(int threads, int count, Task *task, void *context) {
    atomic_int next = 0;
    if (threads > 1 && count > 1) {
#ifdef _OPENMP
        /* Always the whole team: libgomp ends and restarts threads when the team's size changes. */
#pragma omp parallel num_threads(threads)
        take_tasks(&next, count, task, context, omp_get_thread_num());
        return;
#endif
    }
    take_tasks(&next, count, task, context, 0);
}

int parallel_task_count(int threads, size_t items, size_t cost) {
    enum { WORTH_A_TASK = 16384 };
    size_t most = threads > 1 ? MIN(items, (size_t)threads * TASKS_PER_THREAD) : 1;
    size_t worthwhile = size_multiply(items, cost) / WORTH_A_TASK;
    return (int)MAX(1, MIN(most, worthwhile));
}

int parallel_default_threads(void) {
#ifdef _OPENMP
    /* Threads beyond a quota are put to sleep while the others wait for them, so round it down. */
    double cores = fmin(MIN(omp_get_max_threads(), omp_get_num_procs()), cgroup_cpu_cores(""));
    return (int)fmax(1, cores);
#else
    return 1;
#endif
}
