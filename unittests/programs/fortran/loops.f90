! Teams, threads, worksharing and reductions.
module orphans
    implicit none
contains
    subroutine fill_with_squares(values, n)
        !$omp declare target
        integer, intent(in) :: n
        integer, intent(inout) :: values(n)
        integer :: i
        !$omp do
        do i = 1, n
            values(i) = values(i) + i * i
        end do
    end subroutine
end module

program loops
    use omp_lib
    use orphans
    implicit none
    integer, parameter :: n = 301

    call check_regions_run_on_a_device()
    call each_iteration_once()
    call reductions()
    call teams_and_threads()
    call synchronisation()

contains
    include "check.inc"

    subroutine each_iteration_once()
        integer :: a(n), m(7, 43), i, j, trips
        integer(8) :: long

        do trips = 0, n, 43
            a = 0
            !$omp target teams distribute parallel do num_teams(3) map(tofrom: a)
            do i = 1, trips
                a(i) = a(i) + i
            end do
            call check(all(a == [(merge(i, 0, i <= trips), i=1, n)]), "the combined loop")
        end do

        a = 0
        !$omp target teams distribute map(tofrom: a)
        do long = n, 1, -2
            a(long) = a(long) + 1
        end do
        call check(all(a(1::2) == 1) .and. all(a(2::2) == 0), "a 64-bit loop that counts down")

        m = 0
        !$omp target teams distribute parallel do collapse(2) map(tofrom: m)
        do j = 1, 43
            do i = 1, 7
                m(i, j) = m(i, j) + 1
            end do
        end do
        !$omp target teams distribute num_teams(5) map(tofrom: m)
        do j = 1, 43
            !$omp parallel do
            do i = 1, 7
                m(i, j) = m(i, j) + i + 7 * j
            end do
        end do
        call check(all(reshape(m, [n]) == [(i + 8, i=1, n)]), "collapsed and nested loops")

        a = 0
        !$omp target parallel num_threads(3) map(tofrom: a)
        call fill_with_squares(a, n)
        !$omp end target parallel
        call check(all(a == [(i * i, i=1, n)]), "an orphaned loop")
    end subroutine

    subroutine reductions()
        integer :: total, least, i
        real(8) :: peak
        logical :: all_positive

        total = 1000
        peak = -1
        all_positive = .true.
        !$omp target teams distribute parallel do num_teams(4) map(tofrom: total, peak) &
        !$omp reduction(+: total) reduction(max: peak)
        do i = 1, n
            total = total + i
            peak = max(peak, 0.5d0 * mod(i, 100))
        end do
        call check(total == 1000 + n * (n + 1) / 2 .and. peak == 49.5d0, "over teams and threads")

        total = 0
        !$omp target teams distribute num_teams(40) map(tofrom: total, all_positive) &
        !$omp reduction(+: total) reduction(.and.: all_positive)
        do i = 1, n
            total = total + 1
            all_positive = all_positive .and. i /= 200
        end do
        call check(total == n .and. .not. all_positive, "over teams")

        least = huge(least)
        !$omp target parallel do num_threads(5) map(tofrom: least) reduction(min: least)
        do i = 1, n
            least = min(least, abs(i - 150) + 3)
        end do
        call check(least == 3, "over threads")
    end subroutine

    subroutine teams_and_threads()
        integer :: visits(0:4), teams(0:4), threads(0:4), wanted, limit

        ! The clauses' values are known only at run time.
        wanted = 5 + command_argument_count()
        limit = 3 + command_argument_count()
        visits = 0
        !$omp target teams num_teams(wanted) thread_limit(limit) map(tofrom: visits, teams, threads)
        !$omp parallel num_threads(8)
        !$omp atomic
        visits(omp_get_team_num()) = visits(omp_get_team_num()) + 1
        if (omp_get_thread_num() == 0) then
            teams(omp_get_team_num()) = omp_get_num_teams()
            threads(omp_get_team_num()) = omp_get_num_threads()
        end if
        !$omp end parallel
        !$omp end target teams
        call check(all(teams == 5), "num_teams")
        call check(all(threads >= 1 .and. threads <= 3), "thread_limit")
        call check(all(visits == threads), "each thread of each team runs once")
    end subroutine

    subroutine synchronisation()
        integer :: arrived, seen(0:3), singles, threads

        arrived = 0
        singles = 0
        seen = 0
        !$omp target parallel num_threads(4) map(tofrom: arrived, seen, singles, threads)
        !$omp atomic
        arrived = arrived + 1
        !$omp barrier
        seen(omp_get_thread_num()) = arrived
        !$omp single
        singles = singles + 1
        threads = omp_get_num_threads()
        !$omp end single
        !$omp end target parallel
        call check(threads == 4 .and. all(seen == 4), "four threads meet at a barrier")
        call check(singles == 1, "single")
    end subroutine
end program
