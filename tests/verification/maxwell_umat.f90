! A Maxwell solid as users write UMATs: it adds to the incoming stress. PROPS are the 21 upper
! entries of the stiffness by rows and the relaxation time. It asks for a cutback on strain
! increments above 0.002, and whenever its name or the time it is given is wrong.
! allow(procedure-not-in-module)
subroutine umat(stress, statev, ddsdde, sse, spd, scd, rpl, ddsddt, drplde, drpldt, stran, dstran, &
                time, dtime, temp, dtemp, predef, dpred, cmname, ndi, nshr, ntens, nstatv, props, &
                nprops, coords, drot, pnewdt, celent, dfgrd0, dfgrd1, noel, npt, layer, kspt, &
                jstep, kinc)
  use, intrinsic :: iso_fortran_env, only: real64
  implicit none (type, external)
  integer, intent(in) :: ndi, nshr, ntens, nstatv, nprops, noel, npt, layer, kspt, jstep(4), kinc
  character(len=80), intent(in) :: cmname
  real(real64), intent(in) :: stran(ntens), dstran(ntens), time(2), dtime, temp, dtemp, predef(1)
  real(real64), intent(in) :: dpred(1), props(nprops), coords(3), drot(3, 3), celent
  real(real64), intent(in) :: dfgrd0(3, 3), dfgrd1(3, 3)
  real(real64), intent(inout) :: stress(ntens), statev(nstatv), ddsdde(ntens, ntens), sse, spd, scd
  real(real64), intent(inout) :: rpl, ddsddt(ntens), drplde(ntens), drpldt, pnewdt
  real(real64) :: kept
  integer :: i, j, k

  if (cmname /= "MAXWELL" .or. abs(time(2) - statev(1)) > 1e-9_real64 &
      .or. maxval(abs(dstran)) > 0.002_real64) then
    pnewdt = 0.5_real64
    return
  end if
  kept = 1 / (1 + dtime / props(22))
  k = 0
  do i = 1, ntens
    do j = i, ntens
      k = k + 1
      ddsdde(i, j) = kept * props(k)
      ddsdde(j, i) = ddsdde(i, j)
    end do
  end do
  stress = kept * stress + matmul(ddsdde, dstran)
  statev(1) = statev(1) + dtime
end subroutine umat
