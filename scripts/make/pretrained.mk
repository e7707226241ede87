# make check-pretrained    token ids, logits, training steps and exports of real models, against tokenizers,
#                          transformers, peft and llama.cpp; it downloads 1.2 GB into $(BUILD)/models
# make test-pretrained     logits and training steps of the tiny models in tests/, with no download
# make bench-pretrained    a LoRA step, sampling and ten minutes of fine-tuning, beside peft and llama.cpp
#
# The first and the last print Markdown, and take PEERS: 'logits --models FOLDER' picks, and --help lists.

PRETRAINED_TOOLS = $(PROGRAM) libraries $(call python_packages,interop)
TINY_MODELS = $(addprefix tests/interop/stored/,gpt2 llama qwen2 qwen3)

.PHONY: check-pretrained test-pretrained bench-pretrained
check-pretrained bench-pretrained: %-pretrained: $(PRETRAINED_TOOLS) $(LLAMA_CPP)/bin/llama-completion
	@$(PYTHON) scripts/peers/pretrained_$*.py $(PEERS) --program $(PROGRAM) --llama-cpp $(LLAMA_CPP)/bin

test-pretrained: $(PRETRAINED_TOOLS)
	@$(PYTHON) scripts/peers/pretrained_check.py logits steps --models $(TINY_MODELS) --program $(PROGRAM) --threads 1
