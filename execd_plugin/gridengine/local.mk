nodist_libcore_la_SOURCES += units/execd_plugin/gridengine.cpp
nodist_libheavy_la_SOURCES += units/execd_plugin/gridengine/tools.cpp

bin_PROGRAMS += pinfold-shepherd pinfold-load-sensor
nodist_pinfold_shepherd_SOURCES = units/execd_plugin/gridengine/shepherd.cpp
pinfold_shepherd_SOURCES = execd_plugin/gridengine/shepherd/main.cpp
pinfold_shepherd_LDADD = $(LEAN_LIBS)
pinfold_shepherd_LDFLAGS = $(LEAN_LINK)
pinfold_load_sensor_SOURCES = execd_plugin/gridengine/tools/sensor_main.cpp
pinfold_load_sensor_LDADD = $(HEAVY_LIBS)
