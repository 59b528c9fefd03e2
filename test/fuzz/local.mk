# make fuzz [FUZZ_SECONDS=20] [FUZZ_TARGETS='size journal']
fuzz_targets = test/fuzz/gridengine_targets.cpp test/fuzz/slurm_targets.cpp \
  test/fuzz/stored_targets.cpp test/fuzz/text_targets.cpp

# Only the parsers are built. The linker drops the functions beside them, and what those would need.
fuzz_sources = test/fuzz/main.cpp $(fuzz_targets) \
  $(addprefix execd_plugin/gridengine/,accounting.cpp dialect.cpp job_files.cpp request.cpp) \
  $(addprefix execd_plugin/slurm/,comment.cpp dialect.cpp node_list.cpp reply.cpp) \
  src/helper/reply.cpp src/report/moments.cpp \
  $(addprefix src/base/,directory.cpp fd.cpp id_set.cpp json.cpp result.cpp seal.cpp text.cpp units.cpp) \
  $(addprefix src/cgroup/,foreign.cpp locate_root.cpp root.cpp) \
  $(addprefix src/device/,fdinfo.cpp usage.cpp) \
  $(addprefix src/ledger/,journal.cpp ledger.cpp record.cpp store.cpp) \
  $(addprefix src/proc/,host.cpp mounts.cpp process.cpp) \
  src/report/report.cpp src/report/verdict.cpp \
  $(addprefix src/resource/,job_id.cpp job_settings.cpp origin.cpp request.cpp request_text.cpp \
    requested.cpp resource_json.cpp timeline.cpp usage.cpp) \
  src/scratch/areas.cpp src/scratch/view.cpp \
  src/topology/compact.cpp src/topology/topology.cpp
fuzz_objects = $(fuzz_sources:%.cpp=fuzz/%.fuzz.o)

FUZZ_CXX = clang++
FUZZ_SECONDS = 20
FUZZ_CXXFLAGS = -O1 -gline-tables-only
fuzz_sanitizers = -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all

fuzz/%.fuzz.o: %.cpp
	@$(MKDIR_P) $(@D)
	$(AM_V_GEN)$(FUZZ_CXX) -std=gnu++20 $(AM_CPPFLAGS) -D_GLIBCXX_ASSERTIONS -ffunction-sections \
	  $(fuzz_sanitizers) $(FUZZ_CXXFLAGS) -MMD -MP -c -o $@ $<
fuzz/fuzzer: $(fuzz_objects)
	$(AM_V_GEN)$(FUZZ_CXX) $(fuzz_sanitizers) -Wl,--gc-sections,-z,start-stop-gc -o $@ $^
-include $(fuzz_objects:.o=.d)

.PHONY: fuzz
fuzz:
	$(srcdir)/scripts/install-packages fuzz
	$(MAKE) $(AM_MAKEFLAGS) fuzz/fuzzer
	$(srcdir)/test/fuzz/run fuzz $(FUZZ_SECONDS) $(FUZZ_TARGETS)
CLEANFILES += fuzz/fuzzer $(fuzz_objects) $(fuzz_objects:.o=.d)
