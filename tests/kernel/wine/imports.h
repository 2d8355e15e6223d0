#pragma once

/*
 * Wine's kernel lacks high-resolution timers, tokens and ETW, and checks no pool. Where this library has a routine of
 * the kernel's, the driver's import is pointed at it. The library also stays loaded from now on, for its threads.
 */
void take_over_imports(const char *driver_name);
