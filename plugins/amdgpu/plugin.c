/* AMD GPUs, through the ROCm HSA runtime. */
#include "amdgpu/queue.h"

static const struct ferry_plugin plugin = {
    .abi_version = FERRY_PLUGIN_ABI_VERSION,
    .struct_size = sizeof plugin,
    .name = "amdgpu",
    .probe = topology_probe,
    .describe = amdgpu_describe,
    .match_image = amdgpu_match_image,
    .open_device = amdgpu_open_device,
    .close_device = amdgpu_close_device,
    .activate = amdgpu_activate,
    .load_image = amdgpu_load_image,
    .run_image_phase = amdgpu_run_image_phase,
    .unload_image = amdgpu_unload_image,
    .find_variable = amdgpu_find_variable,
    .find_kernel = amdgpu_find_kernel,
    .occupancy = amdgpu_occupancy,
    .allocate = amdgpu_allocate,
    .release = amdgpu_release,
    .lock_host = amdgpu_lock_host,
    .unlock_host = amdgpu_unlock_host,
    .create_queue = amdgpu_create_queue,
    .destroy_queue = amdgpu_destroy_queue,
    .copy = amdgpu_copy,
    .fill = amdgpu_fill,
    .launch = amdgpu_launch,
    .mark = amdgpu_mark,
    .wait = amdgpu_wait,
    .ticket_time = amdgpu_ticket_time,
    .native_handles = amdgpu_native_handles,
    .is_unknown_memory = amdgpu_is_unknown_memory,
    .driver_file = driver_file,
    .prepare_for_exit = driver_prepare_for_exit,
    .follow = amdgpu_follow,
};

const struct ferry_plugin *ferry_plugin_entry(const struct ferry_services *services)
{
    plugin_services = services;
    return &plugin;
}
