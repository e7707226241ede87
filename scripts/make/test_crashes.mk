# make test-crashes    kill training at 200 random moments, and fail each write and each allocation of a
#                      small run; CK_RUN_CASE=kills, writes, allocations or imports runs one part.
#                      Needs a linker with --wrap.

CRASH_RUNNER = $(BUILD)/tests/crashes/run
WRAPPED_CALLS = malloc calloc realloc aligned_alloc strdup strndup json_loadb openat write fsync ftruncate renameat unlinkat mkdir

$(CRASH_RUNNER): $(call objects,tests/crashes/crashes.c) $(TEST_SUPPORT) $(INTERNAL)
	$(call step,link) $(LINK) $(filter %.o,$^) $(TEST_LIBS) $(WRAPPED_CALLS:%=-Wl,--wrap=%) -o $@

# Thousands of small runs go faster in memory.
.PHONY: test-crashes
test-crashes: $(CRASH_RUNNER) $(PROGRAM)
	@TMPDIR=$${TMPDIR:-$(wildcard /dev/shm)} $(TEST_ENVIRONMENT) $(EMULATOR) $(CRASH_RUNNER)
