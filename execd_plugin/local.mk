# The lists through which the core meets the adapters' settings, checks and helper commands.
libcore_la_SOURCES += execd_plugin/settings.cpp
pinfold_tools_SOURCES += execd_plugin/tools.cpp

include execd_plugin/capi/local.mk
include execd_plugin/gridengine/local.mk
include execd_plugin/pam/local.mk
include execd_plugin/slurm/local.mk
