nodist_libcore_la_SOURCES += units/execd_plugin/pam.cpp
nodist_libheavy_la_SOURCES += units/execd_plugin/pam/tools.cpp

# Linked as a program, so that it lies beside its helper and has no libtool archive. It needs no
# library but libc and libm, and takes PAM's functions from the program that loads it.
pamdir = $(pkglibdir)
pam_PROGRAMS = pam_pinfold.so
pam_pinfold_so_SOURCES = execd_plugin/pam/module_main.cpp
pam_pinfold_so_CXXFLAGS = $(AM_CXXFLAGS) -fPIC
pam_pinfold_so_LDADD = libcore.la
pam_pinfold_so_LDFLAGS = $(AM_LDFLAGS) -Wc,-static-libstdc++ -Wc,-static-libgcc -Wc,-shared \
  -Wl,-z,nodelete,--version-script=$(srcdir)/execd_plugin/pam/module.map
