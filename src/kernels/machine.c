/* Choosing a kernel set from the CPU's features. */
#include "kernels/machine.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "kernels/parallel.h"
#include "kernels/sets.h"

#ifdef WITHOUT_AVX512_BF16 /* the Makefile defines it for a compiler that lacks these instructions */
#define AVX512_SET &kernels_avx512
#else
#define AVX512_SET (__builtin_cpu_supports("avx512bf16") ? &kernels_avx512_bf16 : &kernels_avx512)
#endif

const Kernels *kernels_available(int index) {
    const Kernels *sets[4] = {&kernels_generic};
    int count = 1;
#if defined(__x86_64__)
    /* These built-ins also check that the system saves the wide registers. F16C came before AVX2. */
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        sets[count++] = &kernels_avx2;
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl"))
        sets[count++] = AVX512_SET;
#elif defined(__aarch64__)
    sets[count++] = &kernels_neon;
#endif
    return index < count ? sets[index] : NULL;
}

const char *kernels_name(const Kernels *kernels) {
    return kernels->name;
}

bool kernels_have(const Kernels *kernels, Precision precision) {
    return kernels->native[precision];
}

const char *precision_name(Precision precision) {
    static const char *const names[PRECISION_COUNT] = {"fp32", "bf16"};
    return names[precision];
}

/* With bf16 instructions, this is AMD's Zen 4, on which docs/benchmarks.md times them. Having the
 * instructions says nothing of their speed, so another CPU joins only once it has been measured. */
static bool is_family_25(void) {
#ifdef __x86_64__
    unsigned signature, unused;
    if (__builtin_cpu_is("amd") && __get_cpuid(1, &signature, &unused, &unused, &unused))
        return (signature >> 8 & 0xf) + (signature >> 20 & 0xff) == 25;
#endif
    return false;
}

Status machine_default(int threads, Machine *machine, Error *error) {
    const char *forced = getenv("SCRAWL_ISA");
    char names[64] = "";
    *machine = (Machine){.threads = threads > 0 ? threads : parallel_default_threads()};
    for (int i = 0; kernels_available(i); i++) {
        const Kernels *set = kernels_available(i);
        if (!forced || !*forced || strcmp(forced, set->name) == 0)
            machine->kernels = set;
        size_t used = strlen(names);
        snprintf(names + used, sizeof names - used, "%s%s", i ? ", " : "", set->name);
    }
    if (!machine->kernels)
        return FAIL(error, SCRAWL_BAD_USAGE,
                    "SCRAWL_ISA is '%s', which this CPU cannot run; unset it, or choose one of: %s", forced,
                    names);
    if (kernels_have(machine->kernels, PRECISION_BF16) && is_family_25())
        machine->fastest = PRECISION_BF16;
    return SCRAWL_OK;
}

void machine_describe_cpu(char *text, size_t size) {
#ifdef __x86_64__
    unsigned words[13] = {0}; /* 48 characters, and a NUL after them */
    for (size_t i = 0; i < 3; i++)
        __get_cpuid(0x80000002U + i, &words[4 * i], &words[4 * i + 1], &words[4 * i + 2], &words[4 * i + 3]);
    const char *brand = (const char *)words + strspn((const char *)words, " ");
    int length = (int)strlen(brand);
    while (length && brand[length - 1] == ' ')
        length--;
    if (length) {
        snprintf(text, size, "%.*s", length, brand);
        return;
    }
#endif
    struct utsname system;
    snprintf(text, size, "%s", uname(&system) == 0 ? system.machine : "unknown");
}
