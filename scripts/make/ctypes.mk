# make test-ctypes    run src/examples/from_python.py against the shared library; needs python3

.PHONY: test-ctypes
test-ctypes: libraries
	@SCRAWL_LIBRARY=$(BUILD)/$(SHARED_LINK) python3 src/examples/from_python.py data/fables.txt \
		layers=1 heads=2 width=32 context=16 steps=100 threads=1 > $(BUILD)/ctypes.out
	@# A blind guess costs over 4 nats. The line of the loss is followed by 200 characters.
	@grep '^loss [0-2]\.' $(BUILD)/ctypes.out && test "$$(wc -c < $(BUILD)/ctypes.out)" -gt 200
