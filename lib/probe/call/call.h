/* probe/call/call.h: the helper that calls the image's libraries: see caller.h.
 *
 * It is linked to no C library, so that it asks for no version of one, and runs on the image's own.
 * It therefore uses only functions that every such library has under their plain names. */
#pragma once

#include <stddef.h>

/* The functions of NVIDIA's libraries take integers and pointers, and return a status. */
typedef int (*Function)();

/* Writes a record to the report. @format parts its fields with "\037". */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Reports an "error" record, and ends the program. */
void die(const char *format, ...) __attribute__((format(printf, 1, 2), noreturn));

void *open_library(const char *path);           /* Dies if it fails. */
Function find(void *library, const char *name); /* Dies if it fails. */

/* Opens each of @paths, and returns the last. */
void *open_all(char **paths);

/* Calls the driver. On failure, reports the status in a "cuda" record and ends the program. */
#define DRIVER(driver, name, ...) require(find(driver, name)(__VA_ARGS__), name)
void require(int status, const char *call);
enum { CUDA_OUT_OF_MEMORY = 2 };

/* The driver, with a context on the first GPU. */
void *start_gpu(void);

/* The first GPU's architecture: 90 for sm_90. */
int find_arch(void *driver);

/* The verbs. Their arguments end at a NULL. */
void call_device(char **arguments);
void call_memory(char **arguments);
void call_kernel(char **arguments);
void call_runtime(char **paths);
void call_cudnn(char **paths);
void call_convolve(char **paths);
void call_multiply(char **paths);
void call_reduce(char **paths);
void call_nvrtc(char **paths);
