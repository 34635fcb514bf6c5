! Fortran's kinds of data on a device. Host copies are changed behind the device's back, so a
! transfer that is missing, or one too many, gives a wrong value.
module device_data
    implicit none
    type grid
        integer :: label
        real(8), allocatable :: cells(:, :)
        integer, allocatable :: marks(:)
    end type
    integer :: table(4) = [1, 2, 3, 4], factor = 1
    !$omp declare target(table, factor)
end module

program data
    use device_data
    use iso_c_binding
    use omp_lib
    implicit none

    call check_regions_run_on_a_device()
    call allocatables()
    call pointers()
    call derived_types()
    call sections()
    call common_blocks()
    call module_variables()
    call memory_routines()

contains
    include "check.inc"

    subroutine allocatables()
        integer, allocatable :: a(:, :)
        integer :: bounds(4), i, round

        do round = 1, 2 ! the second allocation has another shape
            allocate (a(-2:round + 3, 5:7), source=round)
            !$omp target enter data map(to: a)
            a = -1
            !$omp target map(from: bounds)
            bounds(1) = lbound(a, 1)
            bounds(2) = ubound(a, 1)
            bounds(3) = lbound(a, 2)
            bounds(4) = ubound(a, 2)
            do i = lbound(a, 1), ubound(a, 1)
                a(i, 6) = a(i, 5) + i
            end do
            !$omp end target
            call check(all(bounds == [-2, round + 3, 5, 7]), "bounds of an allocatable")
            call check(all(a == -1), "present data is not copied back early")
            !$omp target exit data map(from: a)
            call check(all(a(:, 6) == [(round + i, i=-2, round + 3)]), "allocatable written")
            call check(all(a(:, 7) == round), "allocatable kept")
            deallocate (a)
        end do
    end subroutine

    subroutine pointers()
        integer, target :: first(8), second(8), scalar
        integer, pointer :: p(:), s

        first = 1
        second = 2
        scalar = 5
        p => first
        s => scalar
        !$omp target map(tofrom: p, s)
        p(3) = p(3) + s
        s = 6
        !$omp end target
        p => second(3:6)
        !$omp target map(tofrom: p)
        p(1) = p(1) + 10 * size(p)
        !$omp end target
        call check(first(3) == 6 .and. scalar == 6, "writes through pointers")
        call check(all(second == [2, 2, 42, 2, 2, 2, 2, 2]), "a pointer to a section")
        call check(associated(p, second(3:6)), "the host pointer keeps its target")
    end subroutine

    subroutine derived_types()
        type(grid) :: g
        integer :: i

        g%label = 7
        allocate (g%cells(4, 3), source=1.5d0)
        allocate (g%marks(5), source=0)
        !$omp target map(tofrom: g%label, g%cells, g%marks)
        do i = 1, size(g%marks)
            g%marks(i) = i * g%label
        end do
        g%cells(4, 3) = 2 * g%cells(1, 1)
        g%label = 8
        !$omp end target
        call check(g%label == 8 .and. all(g%marks == [7, 14, 21, 28, 35]), "members by name")
        call check(sum(g%cells) == 19.5d0, "a member of rank 2")

        !$omp target map(tofrom: g)
        g%marks(2) = g%label
        !$omp end target
        call check(g%marks(2) == 8, "a whole object brings its allocatable members")
    end subroutine

    subroutine sections()
        integer :: a(10), m(3, 4), i

        a = 1
        m = 1
        !$omp target data map(tofrom: a(3:6), m(:, 2:3))
        a = 2
        !$omp target update to(a(5:6))
        !$omp target map(tofrom: a(3:6), m(:, 2:3))
        do i = 3, 6
            a(i) = a(i) + 10
        end do
        m(3, 3) = 9
        !$omp end target
        !$omp end target data
        call check(all(a == [2, 2, 11, 11, 12, 12, 2, 2, 2, 2]), "a section and its update")
        call check(m(3, 3) == 9 .and. sum(m) == 20, "a section of columns")
        call add_one(a(2:4))
        call check(all(a(1:5) == [2, 3, 12, 12, 12]), "an assumed-shape argument")
    end subroutine

    subroutine add_one(values)
        integer, intent(inout) :: values(:)
        integer :: i
        !$omp target teams distribute parallel do map(tofrom: values)
        do i = 1, size(values)
            values(i) = values(i) + 1
        end do
    end subroutine

    subroutine common_blocks()
        integer :: count, weights(3)
        common /totals/ count, weights

        count = 1
        weights = [2, 3, 4]
        !$omp target data map(tofrom: /totals/)
        count = 100
        !$omp target map(tofrom: count, weights)
        count = count + weights(3)
        weights(1) = 0
        !$omp end target
        !$omp end target data
        call check(count == 5 .and. all(weights == [0, 3, 4]), "a common block")
    end subroutine

    subroutine module_variables()
        integer :: seen

        table = 100
        factor = 10
        !$omp target update to(factor)
        !$omp target map(from: seen)
        seen = factor * table(2)
        table(4) = 9
        !$omp end target
        !$omp target update from(table)
        call check(seen == 20 .and. all(table == [1, 2, 3, 9]), "declare target variables")
    end subroutine

    subroutine memory_routines()
        integer, target :: a(4), copy(4)
        type(c_ptr) :: address
        integer :: device, status, seen

        a = [5, 6, 7, 8]
        device = omp_get_default_device()
        call check(omp_target_is_present(c_loc(a), device) == 0, "absent before mapping")
        !$omp target data map(to: a)
        call check(omp_target_is_present(c_loc(a), device) /= 0, "present once mapped")
        !$omp target data use_device_addr(a)
        address = c_loc(a)
        !$omp end target data
        call check(.not. c_associated(address, c_loc(a)), "use_device_addr")
        a = 0
        status = omp_target_memcpy(c_loc(copy), address, c_sizeof(a), 0_c_size_t, 0_c_size_t, &
                                   omp_get_initial_device(), device)
        !$omp end target data
        call check(status == 0 .and. all(copy == [5, 6, 7, 8]), "omp_target_memcpy")

        device = omp_get_num_devices() - 1
        !$omp target device(device) map(from: seen)
        seen = omp_get_device_num()
        !$omp end target
        call check(seen == device, "omp_get_device_num")
    end subroutine
end program
