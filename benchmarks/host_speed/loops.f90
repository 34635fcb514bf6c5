! Prints the best time of a loop on the CPU device, and of the same loop as a host parallel do.
program loops
    use omp_lib
    implicit none
    real(8), allocatable :: a(:), b(:)
    real(8) :: start, best(0:1) = 1d9
    integer :: i, n, round, on_host
    character(32) :: argument

    call get_command_argument(1, argument)
    read (argument, *) n
    allocate (a(n), source=0d0)
    allocate (b(n), source=2d0)
    !$omp target enter data map(to: a, b)
    do round = 0, 199
        on_host = mod(round / 20, 2)
        start = omp_get_wtime()
        if (on_host == 1) then
            !$omp parallel do
            do i = 1, n
                a(i) = a(i) + 3 * b(i)
            end do
        else
            !$omp target teams distribute parallel do
            do i = 1, n
                a(i) = a(i) + 3 * b(i)
            end do
        end if
        best(on_host) = min(best(on_host), omp_get_wtime() - start)
    end do
    if (any(a /= 600)) error stop "wrong on the host"
    !$omp target exit data map(from: a)
    if (any(a /= 600)) error stop "wrong on the device"
    print '(2f10.1)', best * 1d6
end program
