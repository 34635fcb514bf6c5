! On the CPU device, teams run at the same time and their reductions do not race.
program cpu_teams
    use omp_lib
    implicit none

    call check_regions_run_on_a_device()
    if (min(omp_get_num_procs(), omp_get_max_threads()) < 2) then
        print *, "skipped: teams cannot overlap on one core"
        stop 77
    end if
    call teams_overlap()
    call reductions_do_not_race()
    call tasks_know_their_team()
    call taskloops_keep_their_steps()
    call ordered_regions_take_turns()
    call teams_fit_the_machine()

contains
    include "check.inc"

    subroutine teams_overlap()
        integer :: arrived, seen, met
        real(8) :: deadline

        arrived = 0
        met = 0
        !$omp target teams num_teams(2) map(tofrom: arrived, met) private(seen, deadline)
        !$omp atomic
        arrived = arrived + 1
        deadline = omp_get_wtime() + 30
        do
            !$omp atomic read
            seen = arrived
            if (seen == 2 .or. omp_get_wtime() > deadline) exit
        end do
        !$omp atomic
        met = met + seen / 2
        !$omp end target teams
        call check(met == 2, "two teams run at once")
    end subroutine

    subroutine reductions_do_not_race()
        integer, parameter :: teams = 100000
        integer :: total, i

        total = 0
        !$omp target teams distribute num_teams(teams) map(tofrom: total) reduction(+: total)
        do i = 1, teams
            total = total + 1
        end do
        call check(total == teams, "a reduction over many teams")
    end subroutine

    subroutine tasks_know_their_team()
        integer :: runs(0:2), i

        runs = 0
        !$omp target teams num_teams(3) map(tofrom: runs)
        !$omp parallel
        !$omp master
        do i = 1, 50
            !$omp task shared(runs)
            !$omp atomic
            runs(omp_get_team_num()) = runs(omp_get_team_num()) + 1
            !$omp end task
        end do
        !$omp end master
        !$omp end parallel
        !$omp end target teams
        call check(all(runs == 50), "tasks know their team")
    end subroutine

    subroutine taskloops_keep_their_steps()
        integer :: up(30), down(30), i

        up = 0
        down = 0
        !$omp target map(tofrom: up, down)
        !$omp parallel num_threads(2)
        !$omp single
        !$omp taskloop
        do i = 1, 30, 3
            up(i) = up(i) + 1
        end do
        !$omp taskloop
        do i = 30, 2, -2
            down(i) = down(i) + 1
        end do
        !$omp end single
        !$omp end parallel
        !$omp end target
        call check(all(up(1::3) == 1) .and. sum(up) == 10, "a taskloop with a step")
        call check(all(down(2::2) == 1) .and. sum(down) == 15, "a taskloop that counts down")
    end subroutine

    subroutine ordered_regions_take_turns()
        integer :: order(40), taken, i

        taken = 0
        !$omp target map(tofrom: order, taken)
        !$omp parallel do ordered num_threads(4)
        do i = 1, 40
            !$omp ordered
            taken = taken + 1
            order(taken) = i
            !$omp end ordered
        end do
        !$omp end target
        call check(all(order == [(i, i = 1, 40)]), "ordered regions")
    end subroutine

    subroutine teams_fit_the_machine()
        integer :: threads(2), i

        !$omp target teams distribute parallel do num_teams(2) num_threads(1024) map(from: threads)
        do i = 1, 2
            threads(i) = omp_get_num_threads()
        end do
        call check(all(threads == omp_get_max_threads() / 2), "teams share the cores, and get no more")
    end subroutine
end program
