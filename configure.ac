AC_INIT([Pinfold], [0.1.0], [], [pinfold])
AC_CONFIG_SRCDIR([src/base/result.h])
AC_CONFIG_AUX_DIR([autotools])
AC_CONFIG_MACRO_DIRS([autotools])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Werror -Wno-portability])
AM_SILENT_RULES([yes])

dnl A launch spends its time in the kernel and on page faults, and each job holds a supervisor in
dnl memory, so small code is the cheap code.
: "${CXXFLAGS=-g -Os}"
AC_PROG_CC
AC_PROG_CXX
AM_PROG_AR
LT_INIT([disable-static])
AC_LANG([C++])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AS_IF([test "x$enable_werror" = xyes], [AC_SUBST([WERROR], [-Werror])])

dnl GCC spends a tenth of its time on collecting its own garbage, unless it may use more memory.
AC_COMPILE_IFELSE([AC_LANG_SOURCE([[#if !defined __GNUC__ || defined __clang__
  #error not GCC
  #endif]])], [AC_SUBST([FASTER_GCC], [--param=ggc-min-heapsize=786432])])

dnl PINFOLD_NEED(VARIABLE, PKG-CONFIG MODULE, DEBIAN PACKAGE)
AC_DEFUN([PINFOLD_NEED], [PKG_CHECK_MODULES([$1], [$2], [],
  [AC_MSG_ERROR([$2 is missing: install $3, or run scripts/install-packages])])])
PKG_PROG_PKG_CONFIG
PINFOLD_NEED([HWLOC], [hwloc >= 2.4], [libhwloc-dev])
PINFOLD_NEED([JSON], [nlohmann_json >= 3.11], [nlohmann-json3-dev])
PINFOLD_NEED([SIMDJSON], [simdjson], [libsimdjson-dev])
PINFOLD_NEED([SPDLOG], [spdlog], [libspdlog-dev])
PINFOLD_NEED([SYSTEMD], [libsystemd], [libsystemd-dev])
PINFOLD_NEED([TOML], [tomlplusplus >= 3.3], [libtomlplusplus-dev])
PINFOLD_NEED([ZLIB], [zlib], [zlib1g-dev])

dnl Boost ships no pkg-config file. Boost.Process has a library to link from 1.86 on.
AC_PREPROC_IFELSE([AC_LANG_SOURCE([[#include <boost/process/v2/pid.hpp>]])], [],
  [AC_MSG_ERROR([Boost 1.81 is missing: install libboost-filesystem1.81-dev])])
AC_SUBST([BOOST_LIBS], [-lboost_filesystem])
AC_CHECK_LIB([boost_process], [main], [BOOST_LIBS="-lboost_process $BOOST_LIBS"])

AC_ARG_WITH([slurm], [AS_HELP_STRING([--with-slurm@<:@=PREFIX@:>@],
  [build spank_pinfold.so (default: if Slurm's headers are found)])], [], [with_slurm=check])
SLURM_LIBS=-lslurm
AS_CASE([$with_slurm], [/*], [SLURM_CPPFLAGS="-isystem $with_slurm/include"
  for dir in lib lib64; do SLURM_LIBS="-L$with_slurm/$dir -R$with_slurm/$dir $SLURM_LIBS"; done])
AC_SUBST([SLURM_CPPFLAGS])
AC_SUBST([SLURM_LIBS])
AS_IF([test "x$with_slurm" != xno], [plain_CPPFLAGS=$CPPFLAGS
  CPPFLAGS="$CPPFLAGS $SLURM_CPPFLAGS"
  AC_CHECK_HEADER([slurm/spank.h], [], [AS_IF([test "x$with_slurm" != xcheck],
    [AC_MSG_ERROR([slurm/spank.h is missing: install libslurm-dev, or give Slurm's prefix])])],
    [#include <stdint.h>])
  CPPFLAGS=$plain_CPPFLAGS])
AM_CONDITIONAL([HAVE_SLURM], [test "x$ac_cv_header_slurm_spank_h" = xyes])

dnl Discarded code still makes the linker ask for libm, which every launch would then load. So
dnl ldexp is taken from libc, and the calls in from_chars(long double) are renamed to nothing.
AC_MSG_CHECKING([whether lean programs can do without libm])
WITHOUT_LIBM=-Wl,--push-state,--no-as-needed,-lc,--pop-state,--wrap=fegetround,--wrap=fesetround
plain_LDFLAGS=$LDFLAGS
LDFLAGS="$LDFLAGS -std=gnu++20 -static-libstdc++ -Wl,--gc-sections $WITHOUT_LIBM"
AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <charconv>
  char text@<:@8@:>@; double real;]], [[std::from_chars(text, text + 8, real);]])],
  [AC_MSG_RESULT([yes])], [AC_MSG_RESULT([no]); WITHOUT_LIBM=])
LDFLAGS=$plain_LDFLAGS
AC_SUBST([WITHOUT_LIBM])

dnl Only the tests and benchmarks need these.
PKG_CHECK_MODULES([GTEST], [gtest_main gmock], [], [:])
PKG_CHECK_MODULES([BENCHMARK], [benchmark], [], [:])

AC_CONFIG_FILES([Makefile execd_plugin/pinfold.pc])
AC_OUTPUT
