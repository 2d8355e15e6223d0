/* Structured exception handling on Linux, for faults only. The driver's sources are compiled with this included. */
#pragma once

#include <setjmp.h>
#include <stdbool.h>

sigjmp_buf *SimEnterTry(void);
/* Whether the block faulted. */
bool SimLeaveTry(void);

#define __try if (sigsetjmp(*SimEnterTry(), 1) == 0)
/* clang-format off */
#define __except(Filter) if (SimLeaveTry())
/* clang-format on */
