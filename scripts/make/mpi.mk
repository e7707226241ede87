# make MPI=1        the program for mpirun and srun; the libraries stay without MPI
# make test-mpi     one, two and three ranks on this machine
# make bench-mpi    two ranks of one thread against one, and what to expect of a cluster, as Markdown

MPI_PACKAGE ?= ompi-c
MPI_PROGRAM = $(BUILD)/scrawl-mpi
MPI_OBJECT = $(BUILD)/src/cli/join_mpi.o
MPI_LIBS = $(call library_flags,--libs $(MPI_PACKAGE))
MPI_RUNNER = $(BUILD)/tests/cluster/run

$(MPI_OBJECT) $(MPI_OBJECT:.o=.tidy): OWN_FLAGS = $(call library_flags,--cflags $(MPI_PACKAGE))
$(MPI_OBJECT): $(BUILD)/mpi-checked
$(BUILD)/mpi-checked: $(BUILD)/flags
	@$(TOOLS) scripts/setup --check $(MPI_PACKAGE) && touch $@

# What MPI=1 builds, under another name, so that a test has both programs.
$(MPI_PROGRAM): $(MPI_OBJECT) $(PROGRAM_PARTS)
	$(call step,link) $(LINK) $^ $(LIBS) $(PROGRAM_LIBS) $(MPI_LIBS) -o $@

$(MPI_RUNNER): $(call objects,tests/cluster/cluster.c) $(TEST_SUPPORT) $(INTERNAL)
	$(call step,link) $(LINK) $(filter %.o,$^) $(TEST_LIBS) -o $@

.PHONY: test-mpi bench-mpi
test-mpi: $(MPI_RUNNER) $(MPI_PROGRAM) $(PROGRAM)
	@$(TEST_ENVIRONMENT) $(MPI_RUNNER)

bench-mpi: $(MPI_PROGRAM)
	@python3 -B scripts/bench_mpi.py $(MPI_PROGRAM) $(BENCH_MPI)
