! What was written before a failed construct is not lost.
program failure
  integer :: absent
  open(10, file='written.txt')
  write(10, '(a)') 'to a file'
  print '(a)', 'to the output'
  !$omp target map(present, tofrom: absent)
  absent = 1
  !$omp end target
end
