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
dnl With -fipa-modref, GCC 12.2 can overlook that a function reads a member of its argument, and
dnl drop the caller's store to that member. A check of the configuration was lost in that way.
AC_COMPILE_IFELSE([AC_LANG_SOURCE([[#if !defined __GNUC__ || defined __clang__
  #error not GCC
  #endif]])], [AC_SUBST([GCC_OPTIONS], ['--param=ggc-min-heapsize=786432 -fno-ipa-modref'])])

dnl PINFOLD_NEED(WHAT, HEADER, CONDITION, REMEDY). All that is missing is named at once.
missing=
AC_DEFUN([PINFOLD_NEED], [AC_MSG_CHECKING([for $1])
  AC_PREPROC_IFELSE([AC_LANG_SOURCE([[#include <$2>
    #if !($3)
    #error too old
    #endif]])], [AC_MSG_RESULT([yes])], [AC_MSG_RESULT([no]); missing="$missing
  $1: $4"])])

dnl PINFOLD_NEED_LIBRARY(WHAT, MODULE, HEADER, CONDITION, DEBIAN PACKAGE, RPM PACKAGE). pkg-config
dnl says where a library is, but many builds have no file for it, so the header decides. Its other
dnl flags are left out, since spdlog and toml++ are compiled in.
AC_DEFUN([PINFOLD_NEED_LIBRARY], [
  for flag in $($PKG_CONFIG --cflags $2 2>/dev/null); do
    AS_CASE([$flag], [-I*], [CPPFLAGS="$CPPFLAGS -isystem ${flag@%:@-I}"],
      [-DSPDLOG_FMT_EXTERNAL], [CPPFLAGS="$CPPFLAGS $flag"])
  done
  PINFOLD_NEED([$1], [$3], [$4], [install $5 (Debian, Ubuntu) or $6 (RHEL)])])

dnl PINFOLD_LINK(VARIABLE, MODULE, LIBRARY)
AC_DEFUN([PINFOLD_LINK], [AC_SUBST([$1], ["$($PKG_CONFIG --libs-only-L $2 2>/dev/null) -l$3"])])

PKG_PROG_PKG_CONFIG
plain_CPPFLAGS=$CPPFLAGS
CPPFLAGS="-std=gnu++2a $CPPFLAGS"
PINFOLD_NEED([a C++20 compiler with the library of GCC 11 or later], [version],
  [__cplusplus >= 202002L && __cpp_lib_to_chars],
  [install g++-12 (Debian, Ubuntu) or gcc-toolset-12 (RHEL), and name it in CXX])
AS_IF([test -n "$missing"], [AC_MSG_ERROR([Pinfold needs:$missing])])
PINFOLD_NEED([glibc 2.28 or later], [features.h], [__GLIBC__ * 100 + __GLIBC_MINOR__ >= 228],
  [this system is too old; Pinfold runs on RHEL 8, Debian 11, Ubuntu 20.04 and later ones])
PINFOLD_NEED([the headers of Linux 4.18 or later], [linux/version.h],
  [LINUX_VERSION_CODE >= KERNEL_VERSION(4, 18, 0)],
  [install linux-libc-dev (Debian, Ubuntu) or kernel-headers (RHEL)])
PINFOLD_NEED_LIBRARY([Boost 1.74 or later], [boost], [boost/version.hpp], [BOOST_VERSION >= 107400],
  [libboost-dev], [boost-devel])
PINFOLD_NEED_LIBRARY([hwloc 2.1 or later], [hwloc], [hwloc.h], [HWLOC_API_VERSION >= 0x20100],
  [libhwloc-dev], [hwloc-devel])
PINFOLD_NEED_LIBRARY([nlohmann-json 3.9 or later], [nlohmann_json], [nlohmann/json.hpp],
  [NLOHMANN_JSON_VERSION_MAJOR * 100 + NLOHMANN_JSON_VERSION_MINOR >= 309],
  [nlohmann-json3-dev], [json-devel])
PINFOLD_NEED_LIBRARY([PAM], [pam], [security/pam_modutil.h], [1], [libpam0g-dev], [pam-devel])
PINFOLD_NEED_LIBRARY([simdjson], [simdjson], [simdjson.h], [1], [libsimdjson-dev], [simdjson-devel])
PINFOLD_NEED_LIBRARY([spdlog 1.8 or later], [spdlog], [spdlog/version.h], [SPDLOG_VERSION >= 10800],
  [libspdlog-dev], [spdlog-devel])
PINFOLD_NEED_LIBRARY([libsystemd], [libsystemd], [systemd/sd-bus.h], [1],
  [libsystemd-dev], [systemd-devel])
PINFOLD_NEED_LIBRARY([toml++ 3.3 or later], [tomlplusplus], [toml++/toml.h],
  [TOML_LIB_MAJOR * 100 + TOML_LIB_MINOR >= 303], [libtomlplusplus-dev], [tomlplusplus-devel])
PINFOLD_NEED_LIBRARY([zlib], [zlib], [zlib.h], [1], [zlib1g-dev], [zlib-devel])
AS_IF([test -n "$missing"], [AC_MSG_ERROR([Pinfold needs what is missing or too old here:$missing
On Debian, "scripts/install-packages build" installs them. For a library in another prefix, set
CPPFLAGS and LDFLAGS. The portable tarball and the RPM need none of them (docs/installing.md).])])
AC_SUBST([LIBRARY_CPPFLAGS], ["${CPPFLAGS@%:@"-std=gnu++2a $plain_CPPFLAGS"}"])
CPPFLAGS=$plain_CPPFLAGS

PINFOLD_LINK([HWLOC_LIBS], [hwloc], [hwloc])
PINFOLD_LINK([SIMDJSON_LIBS], [simdjson], [simdjson])
PINFOLD_LINK([SYSTEMD_LIBS], [libsystemd], [systemd])
PINFOLD_LINK([ZLIB_LIBS], [zlib], [z])
dnl These are part of libc itself from glibc 2.34 on.
AC_SEARCH_LIBS([pthread_create], [pthread])
AC_SEARCH_LIBS([dlopen], [dl])

dnl Man pages are made from each program's --help.
AM_CONDITIONAL([CAN_RUN_PROGRAMS], [test "x$cross_compiling" != xyes])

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
  AS_IF([test "x$ac_cv_header_slurm_spank_h" = xyes], [
    PINFOLD_NEED([Slurm 22.05 or later], [slurm/slurm.h], [SLURM_VERSION_NUMBER >= (22 << 16)],
      [name a later one with --with-slurm=PREFIX, or build with --without-slurm])
    AS_IF([test -z "$missing"], [have_slurm=yes],
      [test "x$with_slurm" != xcheck], [AC_MSG_ERROR([the Slurm plugin needs:$missing])],
      [AC_MSG_WARN([the Slurm plugin is not built, since it needs:$missing])])])
  CPPFLAGS=$plain_CPPFLAGS])
AM_CONDITIONAL([HAVE_SLURM], [test "x$have_slurm" = xyes])

dnl Only the tests and benchmarks need these.
PKG_CHECK_MODULES([GTEST], [gtest_main gmock], [], [:])
PKG_CHECK_MODULES([BENCHMARK], [benchmark], [], [:])

AC_CONFIG_FILES([Makefile execd_plugin/pinfold.pc])
AC_OUTPUT
