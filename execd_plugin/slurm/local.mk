# What needs nothing of Slurm's is built, installed and tested everywhere.
nodist_libcore_la_SOURCES += units/execd_plugin/slurm.cpp
nodist_libheavy_la_SOURCES += units/execd_plugin/slurm/master.cpp \
  units/execd_plugin/slurm/publish.cpp units/execd_plugin/slurm/tools.cpp

pkglibexec_PROGRAMS += pinfold-slurm
nodist_pinfold_slurm_SOURCES = units/execd_plugin/slurm/helper.cpp
pinfold_slurm_SOURCES = execd_plugin/slurm/helper/main.cpp
pinfold_slurm_LDADD = $(HEAVY_LIBS)
# It runs four times for each job, so it does not load libstdc++.
pinfold_slurm_LDFLAGS = $(LEAN_LINK)

spankdir = $(pkglibdir)
nodist_spankconf_DATA = plugstack.conf
spankconfdir = $(pkgdatadir)
CLEANFILES += plugstack.conf
plugstack.conf: conf/plugstack.conf Makefile
	$(AM_V_GEN)sed 's|/usr/local/lib/pinfold|$(spankdir)|' $< >$@

# The rest is installed as source, with the command that builds it on a node.
spanksourcedir = $(pkgdatadir)/slurm
spanksource_DATA = $(wildcard $(srcdir)/execd_plugin/slurm/plugin/*)
path_between = $(shell realpath -sm --relative-to='$1' '$2')
bin_SCRIPTS += pinfold-build-slurm-plugin
CLEANFILES += pinfold-build-slurm-plugin
pinfold-build-slurm-plugin: execd_plugin/slurm/build-plugin Makefile
	$(AM_V_GEN)sed -e 's/@[P]ACKAGE_VERSION@/$(VERSION)/' \
	  -e 's|@BIN_TO_SOURCES@|$(call path_between,$(bindir),$(spanksourcedir))|' \
	  -e 's|@BIN_TO_PLUGINS@|$(call path_between,$(bindir),$(spankdir))|' \
	  -e 's|@BIN_TO_HELPERS@|$(call path_between,$(bindir),$(pkglibexecdir))|' $< >$@ && chmod +x $@

if HAVE_SLURM
pkglibexec_PROGRAMS += pinfold-slurm-rpc
pinfold_slurm_rpc_SOURCES = execd_plugin/slurm/plugin/rpc.c
pinfold_slurm_rpc_CPPFLAGS = -D_GNU_SOURCE $(SLURM_CPPFLAGS)
pinfold_slurm_rpc_LDADD = $(SLURM_LIBS)

# Linked as a program, so that it lies beside the helper and has no libtool archive.
spank_PROGRAMS = spank_pinfold.so
spank_pinfold_so_SOURCES = \
  execd_plugin/slurm/plugin/call.c \
  execd_plugin/slurm/plugin/environment.c \
  execd_plugin/slurm/plugin/private_view.c \
  execd_plugin/slurm/plugin/settings.c \
  execd_plugin/slurm/plugin/spank.c \
  execd_plugin/slurm/plugin/stepd_thread.c \
  execd_plugin/slurm/plugin/terminal.c
spank_pinfold_so_CPPFLAGS = -D_GNU_SOURCE $(SLURM_CPPFLAGS) \
  -DPINFOLD_HELPER_DIR='"$(pkglibexecdir)"' \
  -DPINFOLD_PLUGIN_TO_HELPERS='"$(call path_between,$(spankdir),$(pkglibexecdir))"'
spank_pinfold_so_CFLAGS = $(AM_CFLAGS) -fPIC -pthread -fstack-protector-strong
spank_pinfold_so_LDADD = -ldl
spank_pinfold_so_LDFLAGS = $(AM_LDFLAGS) -Wc,-shared \
  -Wl,--version-script=$(srcdir)/execd_plugin/slurm/plugin/spank.map
$(spank_pinfold_so_OBJECTS): Makefile
endif
