/* Our own threads split each product, so OpenBLAS must start none. Its three builds differ:
 *
 *   pthread  its pool would fight ours for the cores, so it is set to one thread, once
 *   OpenMP   it follows the calling thread's OpenMP thread count, which is 1 during a call
 *   serial   it is not safe to call from two threads, so calls take turns */
#include "kernels/blas.h"

#include <cblas.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#ifdef _OPENMP
#include <omp.h>
#endif

#include "base/sizes.h"

static pthread_mutex_t blas_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t thread_setting = PTHREAD_ONCE_INIT;

static void use_one_thread(void) {
    openblas_set_num_threads(1);
}

/* A matrix one element wide has both steps 1, and BLAS wants a leading dimension of its full length. */
static int leading_dimension(Matrix matrix, int rows, int cols) {
    return matrix.col_step == 1 ? MAX((int)matrix.row_step, cols) : MAX((int)matrix.col_step, rows);
}

static void call_sgemm(const Product *p) {
    pthread_once(&thread_setting, use_one_thread);
    bool serial = openblas_get_parallel() == OPENBLAS_SEQUENTIAL;
    if (serial)
        pthread_mutex_lock(&blas_lock);
    cblas_sgemm(CblasRowMajor, p->a.col_step == 1 ? CblasNoTrans : CblasTrans,
                p->b.col_step == 1 ? CblasNoTrans : CblasTrans, p->m, p->n, p->k, p->scale, p->a.data,
                leading_dimension(p->a, p->m, p->k), p->b.data, leading_dimension(p->b, p->k, p->n),
                p->addend ? 1 : 0, p->c, (int)p->c_step);
    if (serial)
        pthread_mutex_unlock(&blas_lock);
}

void blas_multiply(const Product *product) {
    if (product->addend && product->addend != product->c)
        for (size_t row = 0; row < (size_t)product->m; row++)
            memcpy(product->c + row * product->c_step, product->addend + row * product->c_step,
                   product->n * sizeof(float));
#ifdef _OPENMP
    int callers_threads = omp_get_max_threads();
    omp_set_num_threads(1);
    call_sgemm(product);
    omp_set_num_threads(callers_threads);
#else
    call_sgemm(product);
#endif
}

void machine_describe_blas(char *text, size_t size) {
    static const char *const builds[] = {
        [OPENBLAS_SEQUENTIAL] = "serial", [OPENBLAS_THREAD] = "pthread", [OPENBLAS_OPENMP] = "OpenMP"};
    /* The configuration reads "OpenBLAS 0.3.21 ..." and is built in a static buffer. */
    char version[32] = "";
    pthread_mutex_lock(&blas_lock);
    sscanf(openblas_get_config(), "%*s %31s", version);
    pthread_mutex_unlock(&blas_lock);
    snprintf(text, size, "OpenBLAS %s, %s build, %s kernels", version, builds[openblas_get_parallel()],
             openblas_get_corename());
}
