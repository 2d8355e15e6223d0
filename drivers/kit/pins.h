/* Assertions that hold under our declarations and under Microsoft's. */
#pragma once

#define SIZE(Type, Bytes) _Static_assert(sizeof(Type) == (Bytes), #Type)
#define FIELD(Type, Field, Offset, Bytes)                                                                              \
    _Static_assert(__builtin_offsetof(Type, Field) == (Offset) && sizeof(((Type *)0)->Field) == (Bytes),               \
                   #Type "." #Field)
#define VALUE(Name, Value) _Static_assert((ULONG)(Name) == (Value), #Name)
