# libcore needs no shared library but libc and libm, so a launch loads no other.
nodist_libcore_la_SOURCES += \
  units/src/base.cpp \
  units/src/cgroup.cpp \
  units/src/config.cpp \
  units/src/delivery.cpp \
  units/src/device.cpp \
  units/src/helper.cpp \
  units/src/job.cpp \
  units/src/job/enclosure.cpp \
  units/src/ledger.cpp \
  units/src/placement.cpp \
  units/src/proc.cpp \
  units/src/report.cpp \
  units/src/resource.cpp \
  units/src/sample.cpp \
  units/src/scratch.cpp \
  units/src/topology.cpp

# What a program needs, and libpinfold.so must not have.
nodist_libprogram_la_SOURCES += \
  units/shepherd.cpp \
  units/src/log.cpp \
  units/src/options.cpp \
  units/src/terminal.cpp

# What needs hwloc, sd-bus, simdjson or Boost. Only programs off the launch path link it.
nodist_libheavy_la_SOURCES += \
  units/src/agent/client.cpp \
  units/src/delivery/send.cpp \
  units/src/doctor.cpp \
  units/src/hook.cpp \
  units/src/report/html.cpp \
  units/src/report/read.cpp \
  units/src/report/render.cpp \
  units/src/report/story.cpp \
  units/src/status.cpp \
  units/src/systemd.cpp \
  units/src/topology/hwloc.cpp

bin_PROGRAMS += pinfold pinfold-agent
pkglibexec_PROGRAMS += pinfold-devices pinfold-tools

nodist_pinfold_SOURCES = units/src/cli.cpp
pinfold_SOURCES = src/cli/main.cpp
pinfold_LDADD = $(LEAN_LIBS)
pinfold_LDFLAGS = $(LEAN_LINK)

pinfold_devices_SOURCES = src/cli/devices_main.cpp
pinfold_devices_LDADD = $(LEAN_LIBS)
pinfold_devices_LDFLAGS = $(LEAN_LINK) -pthread

nodist_pinfold_tools_SOURCES = units/src/cli/tools.cpp
pinfold_tools_SOURCES = src/cli/tools/main.cpp
pinfold_tools_LDADD = $(HEAVY_LIBS)

noinst_LTLIBRARIES += libagent.la
nodist_libagent_la_SOURCES = units/src/agent.cpp
pinfold_agent_SOURCES = src/agent/main.cpp
pinfold_agent_LDADD = libagent.la $(HEAVY_LIBS)
pinfold_agent_LDFLAGS = $(AM_LDFLAGS) -pthread

# One generated file knows the prefix, so a new prefix rebuilds that file alone.
nodist_libcore_la_SOURCES += install_paths.cpp
CLEANFILES += install_paths.cpp
install_paths.cpp: Makefile
	$(AM_V_GEN){ printf 'namespace pinfold {\n'; \
	  printf 'extern const char* const %s = "%s";\n' kVersion '$(VERSION)' \
	    kExecPrefix '$(exec_prefix)' kBinDir '$(bindir)' kLibDir '$(libdir)' \
	    kHelperDir '$(pkglibexecdir)' kSysconfDir '$(sysconfdir)' \
	    kLocalStateDir '$(localstatedir)'; echo '}'; } >$@

# The units are installed with the path that the programs are installed at.
systemdunitdir = $(prefix)/lib/systemd/system
nodist_systemdunit_DATA = pinfold-agent.service pinfold-publish.service
CLEANFILES += $(nodist_systemdunit_DATA)
pinfold-%.service: conf/pinfold-%.service Makefile
	$(AM_V_GEN)sed 's|=/usr/bin/|=$(bindir)/|' $< >$@
