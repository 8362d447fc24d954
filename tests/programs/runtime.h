// The few C library functions that the fixtures import. They are declared here so that every
// target compiles without system headers, the MSVC one included.
#pragma once

#include <stdarg.h>
#include <stddef.h>

#ifdef _MSC_VER
#define IMPORT __declspec(dllimport)
#elif defined(__cplusplus)
#define IMPORT extern "C"
#else
#define IMPORT
#endif

#define COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))

typedef int (*Comparison)(const void*, const void*);

IMPORT int printf(const char* format, ...);
IMPORT void* calloc(size_t count, size_t size);
IMPORT void free(void* memory);
IMPORT size_t strlen(const char* text);
IMPORT int strcmp(const char* left, const char* right);
IMPORT void qsort(void* items, size_t count, size_t size, Comparison compare);
IMPORT __attribute__((noreturn)) void exit(int status);

#ifdef _MSC_VER
// What a C runtime's start-up code would otherwise supply.
int _fltused;
int main(void);
void start(void) { exit(main()); }
#endif
