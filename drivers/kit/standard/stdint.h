/* For the core under the WDK, whose C library has no such header. The compiler's own clashes with that library. */
#pragma once

typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned int uint32_t;
typedef unsigned long long uint64_t;
typedef long long int64_t;

#define UINT64_C(value) value##ULL
#define UINT8_MAX 0xff
#define INT32_MAX 0x7fffffff
#define UINT32_MAX 0xffffffffU
#define UINT64_MAX 0xffffffffffffffffULL
#ifndef SIZE_MAX
#define SIZE_MAX UINT64_MAX
#endif
