"""A small Llama with random weights generates text."""

import torch
from transformers import LlamaConfig, LlamaForCausalLM

torch.manual_seed(0)
config = LlamaConfig(
    vocab_size=512,
    hidden_size=256,
    intermediate_size=512,
    num_hidden_layers=2,
    num_attention_heads=4,
    num_key_value_heads=2,
    pad_token_id=0,
)
model = LlamaForCausalLM(config).to("cuda", torch.bfloat16).eval()
prompt = torch.randint(3, 512, (2, 16)).cuda()
# cuDNN's attention compiles again for each new length, so a few tokens are enough.
tokens = model.generate(
    prompt, attention_mask=torch.ones_like(prompt), max_new_tokens=3, do_sample=False
)
print(tokens[:, 16:].tolist())
