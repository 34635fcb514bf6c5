! Regions that map Fortran descriptors. It is driven like the programs that include harness.h.
program descriptors
  use omp_lib
  implicit none
  integer, parameter :: repeats = 20000
  character(len=64) :: workload, argument
  real(8), allocatable :: a(:), b(:, :)
  real(8) :: scale = 1, start
  integer :: i

  if (command_argument_count() == 0) then
    print '(a)', 'fortran_fresh_arrays', 'fortran_resident_arrays'
    stop
  end if
  call get_command_argument(1, workload)
  call get_command_argument(2, argument)
  if (argument /= '') read (argument, *) scale
  allocate (a(max(2, int(64 * scale))), b(8, max(2, int(8 * scale))))
  a = 0
  b = 1
  call step()

  if (workload == 'fortran_resident_arrays') then
    !$omp target enter data map(to: a, b)
  end if
  start = omp_get_wtime()
  do i = 1, repeats
    call step()
  end do
  print '(f0.1)', (omp_get_wtime() - start) / repeats * 1d9
  !$omp target exit data map(from: a, b)
  if (a(1) /= repeats + 1) error stop 'wrong result: sum'

contains

  subroutine step()
    !$omp target map(tofrom: a) map(to: b)
    a(1) = a(1) + b(2, 2)
    !$omp end target
  end subroutine
end program
