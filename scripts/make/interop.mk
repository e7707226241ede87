# make interop    check exports and stored files against transformers, llama.cpp and safetensors
#
# llama.cpp comes from conda-forge, through micromamba or CONDA=mamba. LLAMA_CPP=folder uses a copy
# that you keep yourself, with its programs in folder/bin.

OWN_LLAMA_CPP = build/llama.cpp
LLAMA_CPP ?= $(OWN_LLAMA_CPP)
CONDA ?= micromamba

$(OWN_LLAMA_CPP)/bin/llama-completion:
	@command -v $(CONDA) >/dev/null || \
		{ echo "make interop needs $(CONDA) to install llama.cpp; or name a copy: LLAMA_CPP=folder" >&2; exit 1; }
	$(CONDA) create --yes --quiet --prefix $(abspath $(OWN_LLAMA_CPP)) --override-channels --channel conda-forge \
		'llama.cpp=9222=cpu*'

.PHONY: interop
interop: $(PROGRAM) $(call python_packages,interop) $(LLAMA_CPP)/bin/llama-completion
	$(PYTHON) scripts/interop.py $(PROGRAM) $(LLAMA_CPP)/bin
