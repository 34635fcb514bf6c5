! With an argument it maps its array on every step. Without, the array stays on the device.
program arrays
  implicit none
  real(8), allocatable :: field(:, :, :, :, :)
  integer :: step

  allocate (field(4, 4, 4, 4, 4))
  field = 1
  if (command_argument_count() > 0) then
    do step = 1, 10
      call advance(field)
    end do
  else
    !$omp target data map(tofrom: field)
    do step = 1, 10
      call advance(field)
    end do
    !$omp end target data
  end if
  if (field(1, 1, 1, 1, 1) /= 11) stop 1
  deallocate (field)

contains

  subroutine advance(values)
    real(8) :: values(:, :, :, :, :)
    !$omp target map(tofrom: values)
    values(1, 1, 1, 1, 1) = values(1, 1, 1, 1, 1) + 1
    !$omp end target
  end subroutine
end program
