"""A decoder from transformers, with random weights, under torch.compile. It needs a GPU."""

import torch
from transformers import LlamaConfig, LlamaForCausalLM

torch.manual_seed(0)
config = LlamaConfig(
    vocab_size=4096,
    hidden_size=512,
    intermediate_size=1024,
    num_hidden_layers=4,
    num_attention_heads=8,
    num_key_value_heads=4,
)
model = torch.compile(LlamaForCausalLM(config).to("cuda", torch.bfloat16).eval())
tokens = torch.randint(3, 4096, (2, 64)).cuda()
with torch.no_grad():
    print(f"checksum {model(tokens, labels=tokens, use_cache=False).loss.item():.1f}")
