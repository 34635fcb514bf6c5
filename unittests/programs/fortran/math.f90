! Mathematical intrinsics give the host's answers on a device.
module formulas
    implicit none
    integer, parameter :: count = 28
contains
    subroutine evaluate(x, n, r)
        !$omp declare target
        real(8), intent(in) :: x
        integer, intent(in) :: n
        real(8), intent(out) :: r(count)
        real :: single

        single = real(x)
        r(1) = sin(x); r(2) = cos(x); r(3) = tan(x); r(4) = atan2(x, 2d0)
        r(5) = asin(x); r(6) = acos(x); r(7) = atan(x); r(8) = hypot(x, 2d0)
        r(9) = sinh(x); r(10) = cosh(x); r(11) = tanh(x); r(12) = asinh(x)
        r(13) = exp(x); r(14) = log(x); r(15) = log10(x); r(16) = sqrt(x)
        r(17) = x**x; r(18) = x**n; r(19) = x**(-n); r(20) = x**2
        r(21) = erf(x); r(22) = gamma(x); r(23) = sign(abs(x), -1d0); r(24) = floor(10 * x)
        r(25) = mod(10 * x, 4d0); r(26) = exp(single); r(27) = single**n; r(28) = sin(single)
    end subroutine
end module

program math
    use formulas
    use omp_lib
    implicit none
    real(8) :: x, expected(count), found(count)
    integer :: n

    call check_regions_run_on_a_device()
    n = 5 + command_argument_count()
    x = 0.125d0 * n
    call evaluate(x, n, expected)
    !$omp target map(from: found)
    call evaluate(x, n, found)
    !$omp end target
    call check(all(abs(found(:25) / expected(:25) - 1) < 1d-14), "double precision")
    call check(all(abs(found(26:) / expected(26:) - 1) < 1d-6), "single precision")

contains
    include "check.inc"
end program
