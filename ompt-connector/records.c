/* Reading a completed buffer. It is an array of records, and a cursor is the address of one. */
#include "ompt-connector/trace.h"

static _Atomic size_t record_bytes; /* 0 until chosen */

static size_t choose_size(size_t bytes)
{
    size_t chosen = 0;
    return atomic_compare_exchange_strong(&record_bytes, &chosen, bytes) ? bytes : chosen;
}

void records_settle_size(void)
{
    choose_size(sizeof(ompt_record_ompt_t));
}

int records_choose_details(void)
{
    return choose_size(sizeof(struct ferry_ompt_record)) == sizeof(struct ferry_ompt_record);
}

size_t records_size(void)
{
    return atomic_load_explicit(&record_bytes, memory_order_relaxed);
}

static bool is_in_buffer(const ompt_buffer_t *buffer, ompt_buffer_cursor_t cursor)
{
    return buffer && cursor >= (uintptr_t)buffer;
}

int records_advance_cursor(ompt_device_t *handle, ompt_buffer_t *buffer, size_t bytes,
                           ompt_buffer_cursor_t current, ompt_buffer_cursor_t *next)
{
    (void)handle;
    size_t size = records_size();
    if (!is_in_buffer(buffer, current) || !next || current - (uintptr_t)buffer + 2 * size > bytes)
        return 0;
    *next = current + size;
    return 1;
}

ompt_record_t records_get_type(ompt_buffer_t *buffer, ompt_buffer_cursor_t current)
{
    return is_in_buffer(buffer, current) ? ompt_record_ompt : ompt_record_invalid;
}

ompt_record_ompt_t *records_get_ompt(ompt_buffer_t *buffer, ompt_buffer_cursor_t current)
{
    return is_in_buffer(buffer, current) ? (ompt_record_ompt_t *)current : NULL;
}

void *records_get_native(ompt_buffer_t *buffer, ompt_buffer_cursor_t current, ompt_id_t *host_op_id)
{
    (void)buffer, (void)current;
    if (host_op_id)
        *host_op_id = ompt_id_none;
    return NULL;
}

ompt_record_abstract_t *records_get_abstract(void *native_record)
{
    (void)native_record;
    return NULL;
}
