option(FERRY_REQUIRE_GPU_PLUGINS "Fail, instead of skipping a GPU plugin that cannot be built" OFF)

function(ferry_skip_plugin name reason)
    if(FERRY_REQUIRE_GPU_PLUGINS)
        message(FATAL_ERROR "Cannot build the ${name} plugin: ${reason}")
    endif()
    message(STATUS "Skipping the ${name} plugin: ${reason}")
endfunction()

add_subdirectory(common)
add_subdirectory(host)
add_subdirectory(cuda)
add_subdirectory(amdgpu)
