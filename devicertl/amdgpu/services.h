/* What kernels on an AMD GPU need from the host: memory behind malloc, and a way to print.
 *
 * Both arrive as hidden kernel arguments, and only in images that have DEVICE_RUNTIME_MARKER. The
 * code object's metadata lists such an argument only for kernels that may use it, so the plugin
 * can put off creating either until then. There is one of each per device. */
#ifndef FERRY_DEVICERTL_AMDGPU_SERVICES_H
#define FERRY_DEVICERTL_AMDGPU_SERVICES_H

#include <stdint.h>

/* Offsets among the hidden arguments. */
enum {
    CONSOLE_ARGUMENT_OFFSET = 80, /* hidden_hostcall_buffer: a struct console */
    HEAP_ARGUMENT_OFFSET = 96,    /* hidden_heap_v1 */
};

/* The heap is `pages` times HEAP_PAGE_BYTES of device memory, aligned to 16 bytes or more, where
 * `pages` is at least 2. Its first heap_index_bytes(pages) bytes start as zeros, but for the first
 * 32 bits, which hold `pages`. */
enum { HEAP_PAGE_BYTES = 1 << 16 };

static inline uint64_t heap_index_bytes(uint32_t pages)
{
    return 256 + (uint64_t)pages * 520;
}

enum { CONSOLE_WORDS = 1 << 19 };
enum console_failure_state { FAILURE_NONE, FAILURE_BEING_WRITTEN, FAILURE_WRITTEN };

/* Why a kernel is about to trap. Only the first thread to fail is heard. */
struct console_failure {
    uint32_t state; /* enum console_failure_state */
    uint32_t line;  /* 0 unless this is a failed assertion */
    char message[512];
    char file[256];
    char function[256];
};

/* Fine-grained host memory that starts as zeros. console_reader.h is the host's side of it.
 *
 * `words` is a ring of records, one per printf: its length in words, written last; the format;
 * then a word per argument, except that strings are copied. Text ends in NULs up to a whole word.
 * The counters run on without wrapping. */
struct console {
    uint64_t admitted; /* words that kernels have been granted, or are asking for */
    uint64_t reserved; /* where the next record goes */
    uint64_t lost;     /* records that found the ring full */
    struct console_failure failure;
    uint64_t consumed; /* the host has printed and zeroed all words before this one */
    uint64_t lost_reported;
    uint64_t words[CONSOLE_WORDS];
};

#endif
