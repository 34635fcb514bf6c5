! On a GPU this loop is refused, since flang would have its iterations run in any order.
program ordered
  integer :: order(16), taken, i
  taken = 0
  !$omp target parallel do ordered num_threads(4) map(tofrom: order, taken)
  do i = 1, 16
    !$omp ordered
    taken = taken + 1
    order(taken) = i
    !$omp end ordered
  end do
end
