/* NVIDIA GPUs, through the CUDA driver API. */
#include "cuda/cuda_plugin.h"

static const struct ferry_plugin plugin = {
    .abi_version = FERRY_PLUGIN_ABI_VERSION,
    .struct_size = sizeof plugin,
    .name = "cuda",
    .probe = cuda_probe,
    .describe = cuda_describe,
    .match_image = cuda_match_image,
    .open_device = cuda_open_device,
    .close_device = cuda_close_device,
    .activate = cuda_activate,
    .load_image = cuda_load_image,
    .run_image_phase = cuda_run_image_phase,
    .unload_image = cuda_unload_image,
    .find_variable = cuda_find_variable,
    .find_kernel = cuda_find_kernel,
    .occupancy = cuda_occupancy,
    .allocate = cuda_allocate,
    .release = cuda_release,
    .lock_host = cuda_lock_host,
    .unlock_host = cuda_unlock_host,
    .is_pinned = cuda_is_pinned,
    .create_queue = cuda_create_queue,
    .destroy_queue = cuda_destroy_queue,
    .copy = cuda_copy,
    .fill = cuda_fill,
    .launch = cuda_launch,
    .mark = cuda_mark,
    .wait = cuda_wait,
    .ticket_time = cuda_ticket_time,
    .native_handles = cuda_native_handles,
    .is_unknown_memory = cuda_is_unknown_memory,
    .driver_file = driver_file,
    .prepare_for_exit = driver_prepare_for_exit,
    .follow = cuda_follow,
};

const struct ferry_plugin *ferry_plugin_entry(const struct ferry_services *services)
{
    plugin_services = services;
    return &plugin;
}
