/* Failures on demand. The linker's --wrap sends the library's calls here, so the product has no hook. */
#ifndef CRASHES_FAULTS_H
#define CRASHES_FAULTS_H

#include <stdbool.h>

typedef enum {
    FAULT_NONE,
    FAULT_ALLOCATION, /* one allocation of ours or Jansson's fails */
    FAULT_WRITE,      /* one call that changes the disk fails */
    FAULT_FULL_DISK,  /* a write is cut short, and every later such call fails */
    FAULT_KILL        /* the process dies before such a call, or in the middle of a write */
} Fault;

/* Lets `skipped` calls of the fault's kind pass, and strikes at the next. */
void fault_arm(Fault fault, long skipped);

/* Returns whether it struck. */
bool fault_disarm(void);

/* The calls since the last fault_arm that a power cut could undo: w(rite), s(ync) and r(ename). */
const char *fault_trace(void);

#endif
