/* The one way that work is spread over threads. */
#ifndef KERNELS_PARALLEL_H
#define KERNELS_PARALLEL_H

#include <stddef.h>

/* `worker` is below the thread count and unique among running tasks: an index for scratch memory. */
typedef void Task(void *context, int task, int worker);

/* Runs tasks 0 to count - 1, handing each to the next thread that comes free, so a slow core takes
 * fewer. A result must therefore depend on the task alone, never on the worker, and no task may wait for
 * another to start. Fewer than `threads` run where the system refuses more, and one in the child of a fork.
 * Tasks run with denormals flushed to zero, which are otherwise many times slower on some CPUs; each
 * thread gets its own floating-point mode back. */
void parallel_for(int threads, int count, Task *task, void *context);

/* Into how many tasks to cut `items` that cost about `cost` element-wise operations each: one if
 * waking a thread would take longer, and at most TASKS_PER_THREAD for each thread. */
enum { TASKS_PER_THREAD = 4 };
int parallel_task_count(int threads, size_t items, size_t cost);

/* The cores that affinity, a container's quota and OMP_NUM_THREADS leave; 1 without OpenMP. */
int parallel_default_threads(void);

#endif
