# make setup demo    install what is missing, train on the bundled text, print a sample
# make setup test    install what is missing, run the tests (SUITE=base_arena runs one suite)
# make               build the program and the libraries into build/
# make install       honours PREFIX and DESTDIR, as does `make uninstall`
#
# CC, CPPFLAGS, CFLAGS and LDFLAGS are honoured. OPENMP=0 builds without OpenMP, BUILD=folder keeps a
# variant apart, MPI=1 builds for mpirun, and V=1 shows the commands.
# Each file of scripts/make/ opens with its own targets.

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DELETE_ON_ERROR:

ifeq ($(filter setup,$(MAKECMDGOALS)),)

# The other parts use the variables that these define.
FIRST_PARTS = $(patsubst %,scripts/make/%.mk,compile python test library)
include $(FIRST_PARTS) $(filter-out $(FIRST_PARTS),$(sort $(wildcard scripts/make/*.mk)))

else

# make looks for the libraries as it reads its rules, so the other goals go to a second make that
# starts once they are installed.
OTHER_GOALS = $(filter-out setup,$(MAKECMDGOALS))
.PHONY: setup $(OTHER_GOALS)
setup:
	@scripts/setup
	@$(if $(OTHER_GOALS),$(MAKE) $(OTHER_GOALS))
$(OTHER_GOALS): setup
	@:

endif
