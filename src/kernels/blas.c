/* Our own threads split each product, so OpenBLAS must start none. Its three builds differ:
 *
 *   pthread  its pool would fight ours for the cores, so it is set to one thread
 *   OpenMP   it follows the calling thread's OpenMP thread count, which is 1 during a call
 *   serial   it is not safe to call from two threads, so calls take turns */
#include "kernels/blas.h"

#include <cblas.h>
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#ifdef _OPENMP
#include <omp.h>
#endif

#include "base/sizes.h"
#include "kernels/parallel.h"

#ifdef __APPLE__
#define OPENBLAS_FILE "@rpath/libopenblas.0.dylib"
#else
#define OPENBLAS_FILE "libopenblas.so.0"
#endif

static pthread_once_t loading = PTHREAD_ONCE_INIT;
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static struct {
    __typeof__(cblas_sgemm) *sgemm; /* NULL if it could not be loaded */
    bool serial;
    char description[256]; /* or the reason why not */
} openblas;

/* As it is loaded, the pthread build starts a thread for each CPU that it sees. So it sees one. */
static void *open_library(void) {
#ifdef __linux__
    cpu_set_t own, one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    if (sched_getaffinity(0, sizeof own, &own) == 0 && sched_setaffinity(0, sizeof one, &one) == 0) {
        void *library = dlopen(OPENBLAS_FILE, RTLD_NOW | RTLD_LOCAL);
        sched_setaffinity(0, sizeof own, &own);
        return library;
    }
#endif
    return dlopen(OPENBLAS_FILE, RTLD_NOW | RTLD_LOCAL);
}

#define FUNCTION(name) ((__typeof__(name) *)dlsym(library, #name))

static void load(void) {
    static const char *const builds[] = {
        [OPENBLAS_SEQUENTIAL] = "serial", [OPENBLAS_THREAD] = "pthread", [OPENBLAS_OPENMP] = "OpenMP"};
    void *library = open_library();
    if (!library || !(openblas.sgemm = FUNCTION(cblas_sgemm))) {
        snprintf(openblas.description, sizeof openblas.description, "%s", dlerror());
        return;
    }
    int build = FUNCTION(openblas_get_parallel)();
    openblas.serial = build == OPENBLAS_SEQUENTIAL;
    if (build == OPENBLAS_THREAD)
        FUNCTION(openblas_set_num_threads)(1);
    char version[32] = ""; /* the configuration reads "OpenBLAS 0.3.21 ..." */
    sscanf(FUNCTION(openblas_get_config)(), "%*s %31s", version);
    snprintf(openblas.description, sizeof openblas.description, "OpenBLAS %s, %s build, %s kernels", version,
             builds[build], FUNCTION(openblas_get_corename)());
}

/* OpenBLAS maps a buffer for each thread that calls it, and tries for ever if the system refuses. Its OpenMP
 * build also maps one for each core, whatever it sees. One more buffer's room is for its code. */
Status blas_check(int threads, Error *error) {
    enum { BUFFER_MEGABYTES = 128 };
    size_t megabytes = ((size_t)threads + (size_t)parallel_default_threads() + 1) * BUFFER_MEGABYTES;
    void *room = mmap(NULL, megabytes << 20, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (room == MAP_FAILED)
        return FAIL(error, SCRAWL_NO_MEMORY,
                    "OpenBLAS needs %zu MB of address space; raise ulimit -v, or use `products=own`",
                    megabytes);
    munmap(room, megabytes << 20);
    pthread_once(&loading, load);
    if (!openblas.sgemm)
        return FAIL(error, SCRAWL_BAD_USAGE, "cannot load OpenBLAS (%s); install it, or use `products=own`",
                    openblas.description);
    return SCRAWL_OK;
}

/* A matrix one element wide has both steps 1, and BLAS wants a leading dimension of its full length. */
static int leading_dimension(Matrix matrix, int rows, int cols) {
    return matrix.col_step == 1 ? MAX((int)matrix.row_step, cols) : MAX((int)matrix.col_step, rows);
}

void blas_multiply(const Product *p) {
    if (p->addend && p->addend != p->c)
        for (size_t row = 0; row < (size_t)p->m; row++)
            memcpy(p->c + row * p->c_step, p->addend + row * p->c_step, p->n * sizeof(float));
#ifdef _OPENMP
    int callers_threads = omp_get_max_threads();
    omp_set_num_threads(1);
#endif
    pthread_once(&loading, load);
    if (openblas.serial)
        pthread_mutex_lock(&turn);
    openblas.sgemm(CblasRowMajor, p->a.col_step == 1 ? CblasNoTrans : CblasTrans,
                   p->b.col_step == 1 ? CblasNoTrans : CblasTrans, p->m, p->n, p->k, p->scale, p->a.data,
                   leading_dimension(p->a, p->m, p->k), p->b.data, leading_dimension(p->b, p->k, p->n),
                   p->addend ? 1 : 0, p->c, (int)p->c_step);
    if (openblas.serial)
        pthread_mutex_unlock(&turn);
#ifdef _OPENMP
    omp_set_num_threads(callers_threads);
#endif
}

void machine_describe_blas(char *text, size_t size) {
    snprintf(text, size, "%s",
             blas_check(1, NULL) == SCRAWL_OK ? openblas.description : "OpenBLAS cannot be loaded");
}
