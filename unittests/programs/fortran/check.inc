! Included after `contains`. The program's exit status says whether every check held.
subroutine check(condition, what)
    logical, intent(in) :: condition
    character(*), intent(in) :: what
    if (.not. condition) error stop "failed: " // what
end subroutine

subroutine check_regions_run_on_a_device()
    logical :: on_host
    on_host = .true.
    !$omp target map(tofrom: on_host)
    on_host = omp_is_initial_device()
    !$omp end target
    call check(.not. on_host, "regions run on a device")
end subroutine
