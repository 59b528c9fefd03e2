# What needs nothing of Slurm's is built, and tested, everywhere.
nodist_libcore_la_SOURCES += units/execd_plugin/slurm.cpp
nodist_libheavy_la_SOURCES += units/execd_plugin/slurm/tools.cpp

if HAVE_SLURM
pkglibexec_PROGRAMS += pinfold-slurm
nodist_pinfold_slurm_SOURCES = units/execd_plugin/slurm/helper.cpp
pinfold_slurm_SOURCES = execd_plugin/slurm/helper/main.cpp
pinfold_slurm_LDADD = $(HEAVY_LIBS) $(SLURM_LIBS)
units/execd_plugin/slurm/helper.o: AM_CPPFLAGS += $(SLURM_CPPFLAGS)

# Linked as a program, since libtool would put all of libcore, and the shared libstdc++, into a
# library that every srun and slurmstepd loads.
spankdir = $(pkglibdir)
spank_PROGRAMS = spank_pinfold.so
spank_pinfold_so_SOURCES = execd_plugin/slurm/plugin/spank.cpp
spank_pinfold_so_LDADD = libcore.la
spank_pinfold_so_LDFLAGS = $(LEAN_LINK) -Wc,-shared \
  -Wl,--version-script=$(srcdir)/execd_plugin/slurm/plugin/spank.map
execd_plugin/slurm/plugin/spank.o: AM_CXXFLAGS += -fPIC
execd_plugin/slurm/plugin/spank.o: AM_CPPFLAGS += $(SLURM_CPPFLAGS)

nodist_spankconf_DATA = plugstack.conf
spankconfdir = $(pkgdatadir)
CLEANFILES += plugstack.conf
plugstack.conf: conf/plugstack.conf Makefile
	$(AM_V_GEN)sed 's|/usr/local/lib/pinfold|$(spankdir)|' $< >$@
endif
